// The whole campaign on simulated fabrics of several leaves, sound and with slow uplinks, cables or spines.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "campaign/campaign.hpp"
#include "expectations.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

TEST(Fabrics, MakeOneFindingOfASlowCableOrSpine) {
  for (const Site part : {Site::cable, Site::spine}) {
    for (const Routing routing : {Routing::adaptive, Routing::ecmp}) expect_holds(slow_in_fabric(part, routing), 5);
  }
}

TEST(Fabrics, NameAMildLossOnAllUplinksOfAHashedLeaf) {
  // Many leaves, filled; two, filled; a leaf that the job does not fill; and one whose GPUs share their ports.
  for (const int seed : {81002, 81048, 81014, 81007}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Fabrics, LetNoCollisionExcuseFlowsOverEveryPath) {
  for (const int seed : {500294, 500691}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Fabrics, ClearNoUplinksByALighterRoundThatCarriedNoMore) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 500058, 64);
}

TEST(Fabrics, TakeNoUnequalLoadOfLeavesForScatter) { expect_right(slow_part(Site::uplink, Routing::ecmp), 406257, 64); }

TEST(Fabrics, SpareTheLeafAtTheOtherEndOfSlowUplinks) {
  // The only other leaf; and one whose own flows collide.
  for (const int seed : {500027, 500246}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Fabrics, SpareALeafWhosePathsFilledUnevenlyOnce) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 200051, 64);
  expect_right(slow_in_fabric(Site::cable, Routing::ecmp), 200059, 64);
}

TEST(Fabrics, TakeNoLuckyFlowForWhatAllOfItsLeafCanGet) {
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

TEST(Fabrics, BlameNoLibraryForASpineThatOnlyItsFlowsMetAlone) {
  expect_right(slow_in_fabric(Site::spine, Routing::ecmp), 200112, 64);
}

TEST(Fabrics, BlameNoLightLeafForTheOnlyLeafThatItMeets) {
  for (const int seed : {110005, 110048, 110079})
    expect_right(slow_in_fabric(Site::cable, Routing::adaptive), seed, 64);
}

TEST(Fabrics, FollowUpALoneSlowPathWhoseEndHadNoOtherPartner) {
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

TEST(Fabrics, NameAMildLossBetweenTwoHashedLeaves) {
  Cluster cluster{.nodes = 13, .nodes_per_leaf = 8, .spines = 4, .routing = Routing::ecmp};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
  cluster.faults = {{.part = Site::cable, .leaf = 1, .spine = 3, .factor = 0.5}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre(testing::StartsWith("slow-switch leaf")));
}

TEST(Fabrics, NameACableOfALeafThatTheJobCannotFill) {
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

TEST(Fabrics, SpareALightLeafThatMeetsAFullOneWithABadCable) {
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

TEST(Fabrics, BlameNoPartOfANodeForWhatOnlyFlowsOverEveryPathLack) {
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

TEST(Fabrics, BlameNoPairForPathsThatFillUnevenly) {
  const Cluster cluster{.nodes = 53,
                        .nodes_per_leaf = 4,
                        .wiring = Cabling::rail,
                        .spines = 4,
                        .routing = Routing::ecmp,
                        .seed = 2695206282};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
}

TEST(Fabrics, SpareTheOnlyLeafThatLoadsABadOne) {
  const Cluster cluster{.nodes = 41,
                        .nodes_per_leaf = 20,
                        .spines = 4,
                        .routing = Routing::ecmp,
                        .seed = 3894399356,
                        .faults = {{.part = Site::cable, .leaf = 0, .spine = 2, .factor = 0.5}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf01"));
}

TEST(Fabrics, SpareRailsWhoseCollectivesCollide) {
  const Cluster cluster{.node_type = NodeType::hgx_h100_4nic,
                        .nodes = 3,
                        .nodes_per_leaf = 2,
                        .spines = 8,
                        .routing = Routing::ecmp,
                        .seed = 3185963106};
  EXPECT_THAT(alarms_on(cluster), testing::IsEmpty());
}

TEST(Fabrics, SpareALeafWhoseRoundWithASlowOneWasRepeated) {
  const Cluster cluster{.nodes = 9,
                        .nodes_per_leaf = 7,
                        .wiring = Cabling::rail,
                        .routing = Routing::ecmp,
                        .seed = 4037487201,
                        .faults = {{.part = Site::cable, .leaf = 6, .spine = 0, .factor = 0.5}}};
  EXPECT_THAT(alarms_on(cluster), testing::ElementsAre("slow-switch leaf07"));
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

TEST(Fabrics, FailUplinksThatOnlyTheFullestRoundsFill) {
  EXPECT_THAT(unstated_alarms_on(
                  {.nodes = 9, .nodes_per_leaf = 3, .faults = {{.part = Site::uplink, .leaf = 1, .factor = 0.5}}}),
              testing::ElementsAre("fail slow-switch leaf02"));
}

TEST(Fabrics, FailSlowUplinksThoughASlowNodeLeavesRoomOnThem) {
  for (const Fault& uplink : {Fault{.part = Site::uplink, .leaf = 1, .factor = 0.8},
                              Fault{.part = Site::cable, .leaf = 1, .spine = 0, .factor = 0.3}}) {
    const Fault slow_node{.part = Site::nic, .node = 12, .factor = 0.4};
    EXPECT_THAT(unstated_alarms_on({.nodes = 16, .nodes_per_leaf = 4, .spines = 4, .faults = {uplink, slow_node}}),
                testing::UnorderedElementsAre("fail slow-switch leaf02", "fail slow-nic"));
  }
}

TEST(Fabrics, OnlyWarnOfAnyCommonLimitOfTheUplinksUntilARatioIsStated) {
  for (const double ratio : {1.2, 1.5, 3.0}) {
    EXPECT_THAT(unstated_alarms_on({.nodes = 16, .nodes_per_leaf = 4, .oversubscription = ratio}),
                testing::ElementsAre("warn oversubscribed"));
  }
}

TEST(Fabrics, FailNoHealthyLeafOfAnOversubscribedFabricBesideABadOne) {
  Cluster cluster{.nodes = 13,
                  .nodes_per_leaf = 4,
                  .oversubscription = 2,
                  .faults = {{.part = Site::uplink, .leaf = 0, .factor = 0.5}}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::Contains(testing::StartsWith("fail")).Times(1));
  cluster.nodes = 10;
  cluster.faults = {{.part = Site::uplink, .leaf = 0, .effect = Effect::corrupt}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::ElementsAre("fail wrong-data leaf01"));
}

TEST(Fabrics, TakeTheSameLossAtManyLeavesForASpine) {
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

TEST(Fabrics, NameEachOfThreeBadCablesAmongManyLeaves) {
  Cluster cluster{.nodes = 32, .nodes_per_leaf = 2, .spines = 4, .routing = Routing::ecmp};
  for (const int leaf : {1, 6, 12})
    cluster.faults.push_back({.part = Site::cable, .leaf = leaf, .spine = leaf % 4, .factor = 0.1});
  EXPECT_THAT(alarms_on(cluster),
              testing::UnorderedElementsAre("slow-switch leaf02", "slow-switch leaf07", "slow-switch leaf13"));
}

TEST(Fabrics, TakeSlowLinksAtHalfTheLeavesForASpine) {
  const Cluster cluster{.node_type = NodeType::hgx_h100_4nic,
                        .nodes = 8,
                        .nodes_per_leaf = 2,
                        .spines = 8,
                        .routing = Routing::ecmp,
                        .seed = 1033,
                        .faults = {{.part = Site::spine, .spine = 0, .factor = 0.7}}};
  EXPECT_THAT(unstated_alarms_on(cluster), testing::ElementsAre("fail slow-spine"));
}

TEST(Fabrics, NameABadCableOfAFabricWhoseRatioIsNotStated) {
  const Cluster cluster = parse_cluster(
      "{node_type: hgx-h100-4nic, nodes: 16, nodes_per_leaf: 4, spines: 8, oversubscription: 2, routing: ecmp, seed: "
      "130, faults: [{part: cable, leaf: leaf02, spine: spine06, factor: 0.5}, {part: nic, node: node0012, factor: "
      "0.5}]}",
      "cluster");
  EXPECT_THAT(unstated_alarms_on(cluster),
              testing::UnorderedElementsAre("fail slow-switch leaf02", "fail slow-nic", "warn oversubscribed"));
}

TEST(Fabrics, PassHashedFabricsWithFewFlowsOnEachLeaf) {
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

TEST(Fabrics, ExcludeNoNodeForAFaultInAHashedFabric) {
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

TEST(Fabrics, SpareALeafThatOneDrawOfTheHashFilledUnevenly) {
  for (const int seed : {600001, 600006}) expect_right(slow_in_fabric(Site::cable, Routing::ecmp), seed, 64);
}

TEST(Fabrics, NameALeafThatIsLowInDrawAfterDraw) {
  // Among peers that scatter widely; beside rounds too light to show it; and twice with one lucky draw.
  for (const int seed : {600361, 600937, 600879, 610243})
    expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Fabrics, AllowOnlyOnceForUnevenPathsBetweenTwoLeaves) {
  for (const int seed : {600182, 600239, 600666}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
}

TEST(Fabrics, TellWhichOfTwoLightLeavesIsSlow) {
  for (const int seed : {600793, 600208}) expect_right(slow_part(Site::uplink, Routing::ecmp), seed, 64);
  expect_right(slow_in_fabric(Site::cable, Routing::ecmp), 600075, 64);
}

TEST(Fabrics, FailNoLeafOnCollidingFlowsThatASlowOneExplains) {
  expect_right(slow_part(Site::uplink, Routing::ecmp), 600576, 64);
}

TEST(Fabrics, PassAQuickRunOnAFewNodesWhoseFlowsCollide) {
  expect_holds(in_quick_suite(healthy_fabric(Routing::ecmp)), 200, 8);
}

}  // namespace
}  // namespace fabricvet::sim
