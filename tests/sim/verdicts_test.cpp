// A seeded sample of each claim. The rates themselves come from bench_detection.

#include <gmock/gmock.h>

#include <algorithm>

#include "campaign/campaign.hpp"
#include "expectations.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

TEST(Verdicts, NameASlowPart) {
  for (const Site part : kLinks) expect_holds(slow_part(part), 12);
}

TEST(Verdicts, NameASlowPartThatSeveralGpusShare) {
  for (const Site part : kSharedParts) expect_holds(slow_part(part), 10);
}

TEST(Verdicts, JudgeNoPortByFlowsOverEveryPathAndNoUplinksByTheirSlowEnds) {
  for (const int seed : {406331, 406003}) expect_right(many_slow_nics(), seed, 64);
}

TEST(Verdicts, TakeNoLightLoadForAGoodRoundOfAPartThatIsSlowAtTimes) {
  for (const int seed : {81073, 81100}) expect_right(slow_at_times(Site::pcie), seed, 64);
}

TEST(Verdicts, NameAPartThatDipsAgainAndAgain) {
  for (const int seed : {100003, 100038, 100091}) expect_right(slow_at_times(Site::pcie), seed, 64);
}

TEST(Verdicts, GiveALonePortBesideItsLeafsUplinks) { expect_right(slow_at_times(Site::nic), 100075, 64); }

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

TEST(Verdicts, SpareTheUplinksOfALeafWhosePortsAreAllSlow) {
  const auto slow = [](int node) { return Fault{.part = Site::nic, .node = node, .gpu = 4, .factor = 0.24}; };
  EXPECT_THAT(alarms_on({.nodes = 8, .nodes_per_leaf = 2, .wiring = Cabling::rail, .faults = {slow(2), slow(3)}}),
              testing::UnorderedElementsAre("slow-nic node0003", "slow-nic node0004"));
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

TEST(Verdicts, TellTheEndsOfALinkApartBehindSlowUplinks) {
  const Cluster cluster = parse_cluster(
      "{node_type: hgx-h100, nodes: 16, nodes_per_leaf: 4, spines: 4, faults: [{part: cable, leaf: leaf02, spine: "
      "spine01, factor: 0.3}, {part: nic, node: node0006, gpu: 1, factor: 0.5, direction: out, share: 0.3}]}",
      "cluster");
  EXPECT_THAT(alarms_on(cluster), testing::UnorderedElementsAre("slow-switch leaf02", "slow-nic node0006"));
}

TEST(Verdicts, SpareTheLeafThatALoneNodesSlowNicsBothMeet) { expect_right(many_slow_nics(), 110016, 64); }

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
