// A seeded sample of each claim. The rates themselves come from bench_detection.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "campaign/campaign.hpp"
#include "claims.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

void expect_right(const Claim& claim, int seed, int largest) {
  const Trial trial = run_trial(claim, seed, largest);
  EXPECT_TRUE(trial.objection.empty()) << claim.name << "\n" << account_of(trial);
}

void expect_holds(const Claim& claim, int trials, int largest = 24) {
  for (int seed = 1; seed <= trials; ++seed) expect_right(claim, seed, largest);
}

TEST(Verdicts, NameASlowPart) {
  for (const Site part : kLinks) expect_holds(slow_part(part), 12);
}

TEST(Verdicts, NameASlowPartThatSeveralGpusShare) {
  for (const Site part : kSharedParts) expect_holds(slow_part(part), 10);
}

TEST(Verdicts, MakeOneFindingOfASlowCableOrSpine) {
  for (const Site part : {Site::cable, Site::spine}) {
    for (const Routing routing : {Routing::adaptive, Routing::ecmp}) expect_holds(slow_in_fabric(part, routing), 5);
  }
}

TEST(Verdicts, NameAMildLossOnAllUplinksOfAHashedLeaf) {
  // Many leaves, filled; two, filled; a leaf that the job does not fill; and one whose GPUs share their ports.
  for (const int seed : {81002, 81048, 81014, 81007}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Verdicts, LetNoCollisionExcuseFlowsOverEveryPath) {
  for (const int seed : {500294, 500691}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Verdicts, ClearNoUplinksByALighterRoundThatCarriedNoMore) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 500058, 64);
}

TEST(Verdicts, TakeNoUnequalLoadOfLeavesForScatter) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 406257, 64);
}

TEST(Verdicts, SpareTheLeafAtTheOtherEndOfSlowUplinks) {
  // The only other leaf; and one whose own flows collide.
  for (const int seed : {500027, 500246}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Verdicts, JudgeNoPortByFlowsOverEveryPathAndNoUplinksByTheirSlowEnds) {
  for (const int seed : {406331, 406003}) expect_right(many_slow_nics(), seed, 64);
}

TEST(Verdicts, SpareALeafWhosePathsFilledUnevenlyOnce) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 200051, 64);
  expect_right(slow_in_fabric(Site::cable, Routing::ecmp), 200059, 64);
}

TEST(Verdicts, TakeNoLuckyFlowForWhatAllOfItsLeafCanGet) {
  const Cluster cluster{.node_type = NodeType::hgx_b200,
                        .nodes = 43,
                        .nodes_per_leaf = 13,
                        .wiring = Cabling::rail,
                        .spines = 4,
                        .oversubscription = 2,
                        .routing = Routing::ecmp,
                        .seed = 1259472440};
  const Verdict verdict = accept(cluster).verdict;
  EXPECT_THAT(verdict.findings, testing::Each(testing::Field(&Finding::severity, Severity::info)))
      << account_of({.cluster = cluster, .verdict = verdict});
}

TEST(Verdicts, BlameNoLibraryForASpineThatOnlyItsFlowsMetAlone) {
  expect_right(slow_in_fabric(Site::spine, Routing::ecmp), 200112, 64);
}

TEST(Verdicts, TakeNoLightLoadForAGoodRoundOfAPartThatIsSlowAtTimes) {
  for (const int seed : {81073, 81100}) expect_right(slow_at_times(Site::pcie), seed, 64);
}

TEST(Verdicts, NameAPartThatDipsAgainAndAgain) {
  for (const int seed : {100003, 100038, 100091}) expect_right(slow_at_times(Site::pcie), seed, 64);
}

TEST(Verdicts, GiveALonePortBesideItsLeafsUplinks) { expect_right(slow_at_times(Site::nic), 100075, 64); }

TEST(Verdicts, BlameNoLightLeafForTheOnlyLeafThatItMeets) {
  for (const int seed : {110005, 110048, 110079})
    expect_right(slow_in_fabric(Site::cable, Routing::adaptive), seed, 64);
}

TEST(Verdicts, BlameNoUplinksForTheCollisionsOfASlowRail) { expect_right(slow_rail(), 81037, 64); }

TEST(Verdicts, SayWhichStepOfTheLadderBroke) {
  for (const Site part : kLadderSteps) expect_holds(slow_part(part), 8);
}

TEST(Verdicts, NameAPartThatIsSlowOneWayOrAtTimes) {
  for (const Site part : kLinks) {
    expect_holds(slow_one_way(part), 6);
    expect_holds(slow_at_times(part), 6);
  }
}

TEST(Verdicts, FailALossOfThirteenPercent) {
  for (const Site part : kLinks) expect_holds(slow_by(part, 0.13), 6);
}

TEST(Verdicts, StateAResolutionThatHolds) {
  for (const Site part : kLinks) {
    const Calibration result = calibrate(part, 0.03, 1, 20, 12);
    EXPECT_GT(result.failed, 0.89) << name_of(part);
    EXPECT_LT(result.failed_at_half, 0.5) << name_of(part);
  }
}

TEST(Verdicts, StateAResolutionThatHoldsForLinksFasterThanTheirPaths) {
  for (const int seed : {120103, 120180, 120215}) EXPECT_EQ(calibrate(Site::pcie, 0.05, seed, 1, 64).failed, 1) << seed;
}

TEST(Verdicts, StateAResolutionThatHoldsForHashedUplinks) {
  EXPECT_GT(calibrate(Site::uplink, 0.01, 1, 10, 16, Routing::ecmp).failed, 0.89);
}

TEST(Verdicts, NameAVisibleFault) {
  for (const Site part : kLinks) expect_holds(visible_fault(part), 4);
}

TEST(Verdicts, PinCorruption) {
  for (const Site part : kLinks) expect_holds(broken_part(part, Effect::corrupt), 4);
}

TEST(Verdicts, PinHangs) {
  for (const Site part : kLinks) expect_holds(broken_part(part, Effect::hang), 4);
}

TEST(Verdicts, PutAHangOfNcclAloneOnTheSoftware) { expect_holds(broken_part(Site::nccl, Effect::hang), 10); }

/// The faults begin with the first round in which NCCL crosses nodes.
class FailingLate : public Simulator {
 public:
  FailingLate(const Cluster& sound, const Cluster& faulty) : Simulator(sound), faulty_(faulty) {}

  std::vector<Measurement> execute(const Round& round) override {
    const Task& task = round.tasks.front();
    begun_ = begun_ || (task.round >= 0 && task.what.test == fabricvet::Test::net && task.what.engine == Engine::nccl);
    return begun_ ? faulty_.execute(round) : Simulator::execute(round);
  }

 private:
  Simulator faulty_;
  bool begun_ = false;
};

TEST(Verdicts, NameAPortThatDiesAfterVerbsHavePassedIt) {
  for (const Site part : {Site::nic, Site::gpudirect}) {
    for (const int nodes : {3, 4, 9}) {
      FailingLate cluster({.nodes = nodes},
                          {.nodes = nodes, .faults = {{.part = part, .node = 1, .gpu = 1, .effect = Effect::hang}}});
      fabricvet::Run run{.source = Source::simulated, .suite = Suite::acceptance, .inventory = cluster.inventory()};
      const Verdict verdict = campaign::conduct(run, {.suite = Suite::acceptance, .backend = Source::cuda}, {}, cluster,
                                                [](const campaign::Progress&) {});
      EXPECT_THAT(verdict.exclude, testing::ElementsAre("node0002"));
      EXPECT_THAT(verdict.findings, testing::ElementsAre(testing::Field(&Finding::code, "hang")));
    }
  }
}

Verdict verdict_on(int nodes, int nodes_per_leaf, std::vector<Fault> faults) {
  return accept({.nodes = nodes, .nodes_per_leaf = nodes_per_leaf, .faults = std::move(faults)}).verdict;
}

TEST(Verdicts, FailNoPairWhoseRetestsWereSound) {
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const Fault rare{.part = Site::nic, .node = 0, .gpu = 3, .factor = 0.5, .share = 0.1};
    for (const Finding& finding : accept({.nodes = 4, .seed = seed, .faults = {rare}}).verdict.findings)
      EXPECT_FALSE(finding.severity == Severity::fail && finding.part != PartKind::nic) << seed << finding.summary;
  }
}

TEST(Verdicts, SayThatALoneNodeHasNoPeer) {
  const auto says_so = testing::Contains(testing::HasSubstr("all of the node's GPUs share"));
  EXPECT_THAT(verdict_on(1, 16, {{.part = Site::nvswitch, .node = 0, .factor = 0.84}}).not_covered, says_so);
  EXPECT_THAT(verdict_on(2, 16, {}).not_covered, testing::Not(says_so));
}

TEST(Verdicts, NameSlowNodesThatAreHalfTheCluster) {
  const std::vector<std::string> both{"node0001", "node0002"};
  for (const Site part : {Site::nic, Site::nvlink}) {
    const double factor = part == Site::nic ? 0.8 : 0.6;
    const Verdict verdict =
        verdict_on(4, 16, {{.part = part, .node = 0, .factor = factor}, {.part = part, .node = 1, .factor = factor}});
    EXPECT_EQ(verdict.exclude, both);
    EXPECT_EQ(verdict.findings.size(), 2U);
  }
}

TEST(Verdicts, NameTwoDeadNodesThatAreEachOthersPartner) {
  const auto dead = [](int node) { return Fault{.part = Site::nic, .node = node, .effect = Effect::hang}; };
  EXPECT_EQ(verdict_on(16, 16, {dead(0), dead(1)}).exclude, (std::vector<std::string>{"node0001", "node0002"}));
}

TEST(Verdicts, SpareANodeThatIsAloneBeyondASlowUplink) {
  const Verdict verdict = verdict_on(5, 4, {{.part = Site::uplink, .leaf = 0, .factor = 0.1}});
  EXPECT_EQ(verdict.decision, Decision::fail);
  EXPECT_TRUE(verdict.exclude.empty());
  ASSERT_EQ(verdict.findings.size(), 1U);
  EXPECT_THAT(verdict.findings[0].summary + verdict.findings[0].alternatives.at(0),
              testing::AllOf(testing::HasSubstr("leaf01"), testing::HasSubstr("leaf02")));
}

std::vector<std::string> alarms_on(const Cluster& cluster) {
  std::vector<std::string> alarms;
  for (const Finding& finding : accept(cluster).verdict.findings) {
    if (finding.severity > Severity::info)
      alarms.push_back(finding.code + " " + (finding.nodes.empty() ? finding.leaf : finding.nodes.front()));
  }
  return alarms;
}

TEST(Verdicts, SpareTheUplinksOfALeafWhosePortsAreAllSlow) {
  const auto slow = [](int node) { return Fault{.part = Site::nic, .node = node, .gpu = 4, .factor = 0.24}; };
  EXPECT_THAT(alarms_on({.nodes = 8, .nodes_per_leaf = 2, .wiring = Cabling::rail, .faults = {slow(2), slow(3)}}),
              testing::UnorderedElementsAre("slow-nic node0003", "slow-nic node0004"));
}

TEST(Verdicts, FollowUpALoneSlowPathWhoseEndHadNoOtherPartner) {
  const Cluster cluster{.node_type = NodeType::hgx_a100,
                        .nodes = 26,
                        .nodes_per_leaf = 3,
                        .wiring = Cabling::rail,
                        .spines = 8,
                        .routing = Routing::ecmp,
                        .seed = 666071272,
                        .faults = {{.part = Site::cable, .leaf = 21, .spine = 4, .factor = 0.322}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf22"));
}

TEST(Verdicts, NameAMildLossBetweenTwoHashedLeaves) {
  Cluster cluster{.nodes = 13, .nodes_per_leaf = 8, .spines = 4, .routing = Routing::ecmp};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
  cluster.faults = {{.part = Site::cable, .leaf = 1, .spine = 3, .factor = 0.5}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre(testing::StartsWith("slow-switch leaf")));
}

TEST(Verdicts, NameACableOfALeafThatTheJobCannotFill) {
  // The first has cables of four and a half ports, and the second of one.
  for (Cluster cluster : {Cluster{.node_type = NodeType::hgx_b200,
                         .nodes = 20,
                         .nodes_per_leaf = 9,
                         .spines = 2,
                         .seed = 2568095023,
                         .faults = {{.part = Site::cable, .leaf = 18, .spine = 1, .factor = 0.237}}},
                          Cluster{.nodes = 14,
                          .nodes_per_leaf = 2,
                          .spines = 8,
                          .oversubscription = 2,
                          .seed = 506822685,
                          .faults = {{.part = Site::cable, .leaf = 12, .spine = 5, .factor = 0.477}}}}) {
    cluster.wiring = Cabling::rail;
    cluster.routing = Routing::ecmp;
    EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch " + leaf_name(cluster.faults[0].leaf)));
    cluster.faults.clear();
    EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
  }
}

TEST(Verdicts, SpareALightLeafThatMeetsAFullOneWithABadCable) {
  const Cluster cluster{.node_type = NodeType::hgx_a100,
                        .nodes = 25,
                        .nodes_per_leaf = 17,
                        .wiring = Cabling::rail,
                        .spines = 2,
                        .routing = Routing::ecmp,
                        .seed = 3074648739,
                        .faults = {{.part = Site::cable, .leaf = 1, .spine = 1, .factor = 0.453}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf02"));
}

TEST(Verdicts, BlameNoPartOfANodeForWhatOnlyFlowsOverEveryPathLack) {
  const Cluster cluster{.nodes = 42,
                        .nodes_per_leaf = 30,
                        .spines = 2,
                        .oversubscription = 2,
                        .routing = Routing::ecmp,
                        .seed = 922656174,
                        .faults = {{.part = Site::cable, .leaf = 1, .spine = 1, .factor = 0.076}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre(testing::StartsWith("slow-switch leaf")));
  EXPECT_EQ(accept(cluster).verdict.decision, Decision::fail);
}

TEST(Verdicts, NameSlowMemoryWhoseNodeHasOnePartnerOnItsLeaf) {
  const Cluster cluster{.node_type = NodeType::pcie_dual_socket,
                        .nodes = 13,
                        .nodes_per_leaf = 2,
                        .spines = 2,
                        .oversubscription = 2,
                        .seed = 3360728272,
                        .faults = {{.part = Site::memory, .node = 2, .gpu = 6, .factor = 0.698}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre(testing::StartsWith("slow-host")));
}

TEST(Verdicts, BlameNoPairForPathsThatFillUnevenly) {
  const Cluster cluster{.nodes = 53,
                        .nodes_per_leaf = 4,
                        .wiring = Cabling::rail,
                        .spines = 4,
                        .routing = Routing::ecmp,
                        .seed = 2695206282};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
}

TEST(Verdicts, SpareTheOnlyLeafThatLoadsABadOne) {
  const Cluster cluster{.nodes = 41,
                        .nodes_per_leaf = 20,
                        .spines = 4,
                        .routing = Routing::ecmp,
                        .seed = 3894399356,
                        .faults = {{.part = Site::cable, .leaf = 0, .spine = 2, .factor = 0.5}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf01"));
}

TEST(Verdicts, SpareRailsWhoseCollectivesCollide) {
  const Cluster cluster{.node_type = NodeType::hgx_h100_4nic,
                        .nodes = 3,
                        .nodes_per_leaf = 2,
                        .spines = 8,
                        .routing = Routing::ecmp,
                        .seed = 3185963106};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
}

TEST(Verdicts, SpareALeafWhoseRoundWithASlowOneWasRepeated) {
  const Cluster cluster{.nodes = 9,
                        .nodes_per_leaf = 7,
                        .wiring = Cabling::rail,
                        .routing = Routing::ecmp,
                        .seed = 4037487201,
                        .faults = {{.part = Site::cable, .leaf = 6, .spine = 0, .factor = 0.5}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf07"));
}

TEST(Verdicts, SpareALeafWhoseSlowPathsAllEndAtOneNode) {
  const Cluster cluster{.node_type = NodeType::cube_mesh_v100,
                        .nodes = 18,
                        .nodes_per_leaf = 5,
                        .wiring = Cabling::rail,
                        .spines = 8,
                        .seed = 3820117520,
                        .faults = {{.part = Site::pcie, .node = 9, .gpu = 7, .factor = 0.688, .share = 0.7}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-pcie node0010"));
}

/// With no ratio in the criteria.
std::vector<std::string> unstated_alarms_on(const Cluster& cluster) {
  Simulator simulator(cluster);
  fabricvet::Run run{.source = Source::simulated, .suite = Suite::acceptance, .inventory = simulator.inventory()};
  const Verdict verdict = campaign::conduct(run, {.suite = Suite::acceptance, .backend = Source::cuda}, {}, simulator,
                                            [](const campaign::Progress&) {});
  std::vector<std::string> alarms;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity > Severity::info)
      alarms.push_back(fmt::format("{} {}{}", name_of(finding.severity), finding.code,
                                   finding.leaf.empty() ? "" : " " + finding.leaf));
  }
  return alarms;
}

TEST(Verdicts, FailUplinksThatOnlyTheFullestRoundsFill) {
  EXPECT_THAT(unstated_alarms_on(
                  {.nodes = 9, .nodes_per_leaf = 3, .faults = {{.part = Site::uplink, .leaf = 1, .factor = 0.5}}}),
              testing::ElementsAre("fail slow-switch leaf02"));
}

TEST(Verdicts, FailSlowUplinksThoughASlowNodeLeavesRoomOnThem) {
  for (const Fault& uplink : {Fault{.part = Site::uplink, .leaf = 1, .factor = 0.8},
                              Fault{.part = Site::cable, .leaf = 1, .spine = 0, .factor = 0.3}}) {
    const Fault slow_node{.part = Site::nic, .node = 12, .factor = 0.4};
    EXPECT_THAT(unstated_alarms_on({.nodes = 16, .nodes_per_leaf = 4, .spines = 4, .faults = {uplink, slow_node}}),
                testing::UnorderedElementsAre("fail slow-switch leaf02", "fail slow-nic"));
  }
}

TEST(Verdicts, TellTheEndsOfALinkApartBehindSlowUplinks) {
  const Cluster cluster = parse_cluster(
      "{node_type: hgx-h100, nodes: 16, nodes_per_leaf: 4, spines: 4, faults: [{part: cable, leaf: leaf02, spine: "
      "spine01, factor: 0.3}, {part: nic, node: node0006, gpu: 1, factor: 0.5, direction: out, share: 0.3}]}",
      "cluster");
  EXPECT_THAT(alarms_on(cluster), testing::UnorderedElementsAre("slow-switch leaf02", "slow-nic node0006"));
}

TEST(Verdicts, OnlyWarnOfAnyCommonLimitOfTheUplinksUntilARatioIsStated) {
  for (const double ratio : {1.2, 1.5, 3.0}) {
    EXPECT_THAT(unstated_alarms_on({.nodes = 16, .nodes_per_leaf = 4, .oversubscription = ratio}),
                testing::ElementsAre("warn oversubscribed"));
  }
}

TEST(Verdicts, FailNoHealthyLeafOfAnOversubscribedFabricBesideABadOne) {
  Cluster cluster{.nodes = 13,
                  .nodes_per_leaf = 4,
                  .oversubscription = 2,
                  .faults = {{.part = Site::uplink, .leaf = 0, .factor = 0.5}}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::Contains(testing::StartsWith("fail")).Times(1));
  cluster.nodes = 10;
  cluster.faults = {{.part = Site::uplink, .leaf = 0, .effect = Effect::corrupt}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::ElementsAre("fail wrong-data leaf01"));
}

TEST(Verdicts, TakeTheSameLossAtManyLeavesForASpine) {
  const Cluster cluster{.node_type = NodeType::pcie_dual_socket,
                        .nodes = 13,
                        .nodes_per_leaf = 8,
                        .wiring = Cabling::rail,
                        .spines = 4,
                        .routing = Routing::ecmp,
                        .seed = 5057,
                        .faults = {{.part = Site::spine, .spine = 0, .factor = 0.7}}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::ElementsAre("fail slow-spine"));
}

TEST(Verdicts, NameEachOfThreeBadCablesAmongManyLeaves) {
  Cluster cluster{.nodes = 32, .nodes_per_leaf = 2, .spines = 4, .routing = Routing::ecmp};
  for (const int leaf : {1, 6, 12})
    cluster.faults.push_back({.part = Site::cable, .leaf = leaf, .spine = leaf % 4, .factor = 0.1});
  EXPECT_THAT(alarms_on(cluster),
              testing::UnorderedElementsAre("slow-switch leaf02", "slow-switch leaf07", "slow-switch leaf13"));
}

TEST(Verdicts, TakeSlowLinksAtHalfTheLeavesForASpine) {
  const Cluster cluster{.node_type = NodeType::hgx_h100_4nic,
                        .nodes = 8,
                        .nodes_per_leaf = 2,
                        .spines = 8,
                        .routing = Routing::ecmp,
                        .seed = 1033,
                        .faults = {{.part = Site::spine, .spine = 0, .factor = 0.7}}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::ElementsAre("fail slow-spine"));
}

TEST(Verdicts, NameABadCableOfAFabricWhoseRatioIsNotStated) {
  const Cluster cluster = parse_cluster(
      "{node_type: hgx-h100-4nic, nodes: 16, nodes_per_leaf: 4, spines: 8, oversubscription: 2, routing: ecmp, seed: "
      "130, faults: [{part: cable, leaf: leaf02, spine: spine06, factor: 0.5}, {part: nic, node: node0012, factor: "
      "0.5}]}",
      "cluster");
  EXPECT_THAT(unstated_alarms_on(cluster),
              testing::UnorderedElementsAre("fail slow-switch leaf02", "fail slow-nic", "warn oversubscribed"));
}

TEST(Verdicts, SpareTheLeafThatALoneNodesSlowNicsBothMeet) { expect_right(many_slow_nics(), 110016, 64); }

TEST(Verdicts, PassHashedFabricsWithFewFlowsOnEachLeaf) {
  for (const auto& [nodes, on_leaf, spines] : {std::tuple(4, 2, 2), {9, 2, 4}, {12, 4, 4}}) {
    for (std::uint64_t seed = 1; seed <= 4; ++seed) {
      const Cluster cluster{.nodes = nodes,
                            .nodes_per_leaf = on_leaf,
                            .wiring = Cabling::rail,
                            .spines = spines,
                            .routing = Routing::ecmp,
                            .seed = seed};
      EXPECT_EQ(accept(cluster).verdict.decision, Decision::pass) << account_of({cluster});
    }
  }
}

TEST(Verdicts, ExcludeNoNodeForAFaultInAHashedFabric) {
  for (const Fault& fault : {Fault{.part = Site::cable, .leaf = 1, .spine = 0, .effect = Effect::hang},
                             Fault{.part = Site::cable, .leaf = 1, .spine = 0, .effect = Effect::corrupt},
                             Fault{.part = Site::spine, .spine = 0, .effect = Effect::corrupt},
                             Fault{.part = Site::uplink, .leaf = 1, .factor = 0.4}}) {
    const Cluster cluster{.nodes = 12, .nodes_per_leaf = 4, .spines = 2, .routing = Routing::ecmp, .faults = {fault}};
    const Verdict verdict = accept(cluster).verdict;
    EXPECT_EQ(verdict.decision, Decision::fail) << account_of({cluster});
    EXPECT_THAT(verdict.exclude, testing::IsEmpty()) << account_of({cluster});
  }
}

TEST(Verdicts, ExcludeNeitherOfTwoNodesForANicThatIsSlowAtTimes) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Fault fault{.part = Site::nic, .node = 1, .gpu = 7, .factor = 0.2, .share = 0.7};
    const Verdict verdict =
        accept({.node_type = NodeType::hgx_h100_4nic, .nodes = 2, .seed = seed, .faults = {fault}}).verdict;
    EXPECT_EQ(verdict.findings.at(0).part, PartKind::pair) << seed;
    EXPECT_THAT(verdict.exclude, testing::IsEmpty()) << seed;
  }
}

TEST(Verdicts, PlaceEveryFindingOfAQuickRunOnAnIntermittentMesh) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const Fault fault{.part = Site::nvlink, .node = 1, .gpu = 0, .factor = 0.2, .share = 0.3};
    const Cluster cluster{.node_type = NodeType::cube_mesh_v100, .nodes = 4, .seed = seed, .faults = {fault}};
    for (const Finding& finding : accept(cluster, Suite::quick).verdict.findings)
      EXPECT_THAT(finding.nodes, testing::Each("node0002")) << seed;
  }
}

TEST(Verdicts, NameTwentyFaultsAtOnce) { expect_holds(twenty_faults(), 4); }
TEST(Verdicts, NameManySlowNics) {
  std::ptrdiff_t planted = 0;
  std::ptrdiff_t failed = 0;
  for (int seed = 1; seed <= 12; ++seed) {
    const Trial trial = run_trial(many_slow_nics(), seed, 32);
    planted += std::ssize(trial.cluster.faults);
    failed += failed_faults(trial);
  }
  EXPECT_GE(100 * failed, 98 * planted);
}

TEST(Verdicts, FailHalfPcieSpeedEverywhereOnce) { expect_holds(half_pcie_everywhere(), 4); }
TEST(Verdicts, FailASlowRailOnce) { expect_holds(slow_rail(), 8); }
TEST(Verdicts, PassHealthyClusters) { expect_holds(healthy(0.01, 0.01), 16); }
TEST(Verdicts, PassNoisyHealthyClusters) { expect_holds(healthy(0.03, 0.02), 16); }

TEST(Verdicts, TakeNoSlowBlockOfAnAlltoallForAHole) {
  const Cluster cluster{.nodes = 43, .faults = {{.part = Site::pcie, .node = 35, .gpu = 7, .factor = 0.24}}};
  for (const Finding& finding : accept(cluster).verdict.findings) EXPECT_NE(finding.code, "sweep-hole");
}

TEST(Verdicts, AccuseNoOtherNodeOfWhatAHungGpuLeavesToItsNeighbour) {
  const Cluster cluster{.node_type = NodeType::hgx_h100_4nic,
                        .nodes = 5,
                        .faults = {{.part = Site::pcie, .node = 2, .gpu = 0, .effect = Effect::hang}}};
  for (const Finding& finding : accept(cluster).verdict.findings)
    EXPECT_TRUE(finding.code == "hang" || finding.severity == Severity::info) << finding.summary;
}

TEST(Verdicts, NeedNoMoreRoundsForALargerCluster) {
  const Outcome small = accept({.nodes = 64});
  const Outcome large = accept({.nodes = 1024});
  EXPECT_EQ(small.verdict.decision, Decision::pass);
  EXPECT_EQ(large.verdict.decision, Decision::pass);
  // Rails of more than 128 nodes have no alltoall, so the count is the same on either side of that.
  EXPECT_EQ(accept({.nodes = 128}).rounds, small.rounds);
  EXPECT_EQ(accept({.nodes = 192}).rounds, large.rounds);
  EXPECT_LE(large.rounds, small.rounds);
}

}  // namespace
}  // namespace fabricvet::sim
