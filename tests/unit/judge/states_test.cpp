#include "unit/judge/runs.hpp"

namespace fabricvet::judge {

/// Four healthy nodes, which each test then alters.
class States : public testing::Test {
 protected:
  void SetUp() override { ASSERT_THAT(told(run), IsEmpty()); }

  Record run = accepted(4);
  std::vector<Node>& nodes = run.inventory.nodes;
  std::vector<Rank>& ranks = run.inventory.ranks;
  std::vector<Nic>& nics = run.inventory.nics;
};

TEST_F(States, FewerLanesFailWhateverTheSpeed) {
  ranks[11].pcie.width = 8;
  EXPECT_THAT(told(run), ElementsAre("fail pcie-downtrained node0002 3"));
  EXPECT_THAT(verdict_of(run).exclude, ElementsAre("node0002"));
}

TEST_F(States, ASlotThatIsSlowerOnEveryNodeIsDesignButOnOneItWarns) {
  ranks[11].pcie = {4, 16, 5, 16, 4, 16};
  EXPECT_THAT(told(run), ElementsAre("warn pcie-downtrained node0002 3"));
  for (const int rank : {3, 19, 27}) ranks[rank].pcie = ranks[11].pcie;
  EXPECT_THAT(told(run), IsEmpty());
}

TEST_F(States, AnNvlinkThatIsDownFails) {
  ranks[8].nvlinks = 17;
  EXPECT_THAT(told(run), ElementsAre("fail nvlink-down node0002 0"));
}

TEST_F(States, AGpuOffTheBusFailsButASmallerDesignDoesNot) {
  nodes[2].pci_gpus = 7;
  EXPECT_THAT(told(run), ElementsAre("fail gpu-missing node0003"));
  nodes[2].pci_gpus = 4;
  EXPECT_THAT(told(run), IsEmpty());
}

TEST_F(States, APortIsHeldAgainstThoseInItsPlace) {
  nics[9].state = "down";
  nics[18].rate_gbit = 200;
  EXPECT_THAT(told(run), ElementsAre("fail port-down node0002 1", "fail port-rate node0003 2"));
  for (const int nic : {1, 17, 25}) nics[nic].state = "down";
  for (const int nic : {2, 10, 26}) nics[nic].rate_gbit = 200;
  EXPECT_THAT(told(run), ElementsAre("fail port-down", "warn port-rate")) << "they went down after NCCL had used them";
}

TEST_F(States, OnlyARiseOfACounterCounts) {
  ranks[0].ecc_errors = {500, 500};
  ranks[1].pcie_replays = {0, 2};
  nics[2].errors = {-1, 900};
  EXPECT_THAT(told(run), IsEmpty());
  ranks[1].pcie_replays = {0, 20};
  ranks[9].ecc_errors = {0, 1};
  nics[18].link_downs = {3, 4};
  ranks[27].nvlink_recoveries = {0, 1};
  EXPECT_THAT(told(run),
              testing::UnorderedElementsAre("warn rising-errors node0001 1", "fail rising-errors node0002 1",
                                            "fail rising-errors node0003 2", "fail rising-errors node0004 3"));
}

TEST_F(States, CorrectedErrorsCountByTheirRate) {
  ranks[1].pcie_replays = {0, 300};
  ranks[9].nvlink_errors = {0, 50000};
  ranks[9].nvlink_recoveries = {0, 0};
  nics[18].errors = {0, 400};
  run.duration_s = 300;
  EXPECT_THAT(told(run), testing::UnorderedElementsAre("fail rising-errors node0001 1", "fail rising-errors node0002 1",
                                                       "fail rising-errors node0003 2"));
  run.duration_s = 1800;
  EXPECT_THAT(told(run), testing::UnorderedElementsAre("warn rising-errors node0001 1", "warn rising-errors node0002 1",
                                                       "warn rising-errors node0003 2"));
  run.duration_s = 4 * 3600;
  EXPECT_THAT(told(run), IsEmpty());
  ranks[9].nvlink_recoveries = {};
  EXPECT_THAT(told(run), ElementsAre("fail rising-errors node0002 1")) << "they may be of any kind";
  ranks[9].nvlink_recoveries = {0, 0};
}

TEST_F(States, RetransmissionsCountByTrafficAndSpareALossyPortsPartners) {
  for (Nic& nic : nics) {
    nic.sent = {0, 1000 * kGiB};
    nic.retransmits = {0, 500};
  }
  EXPECT_THAT(told(run), IsEmpty());
  nics[1].retransmits.after = 300000;
  for (const int partner : {9, 17, 25}) nics[partner].retransmits.after = 100000;
  EXPECT_THAT(told(run), ElementsAre("warn rising-errors node0001 1"));
}

TEST_F(States, AC2cLinkThatIsDownFails) {
  for (Rank& rank : ranks) rank.c2c_links = rank.c2c_links_up = 5;
  ranks[12].c2c_links_up = 4;
  EXPECT_THAT(told(run), ElementsAre("fail c2c-down node0002 4"));
}

TEST_F(States, DriftNamesTheOddNodeAndPassesOverWhatIsUnknown) {
  nodes[0].driver = "";
  EXPECT_THAT(told(run), IsEmpty());
  nodes[1].driver = "535.1";
  nics[24].firmware = "1.0";
  EXPECT_THAT(told(run), ElementsAre("warn drift node0002", "warn drift node0004"));
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
}

TEST_F(States, SettingsThatCostSpeedWarn) {
  nodes[0].memlock = 64 * kKiB;
  ranks[8].memory_numa = 1;
  EXPECT_THAT(told(run), testing::UnorderedElementsAre("warn memlock node0001", "warn binding node0002 0"));
}

TEST_F(States, AcsAndClocksThatMovedAreOnlyNoted) {
  for (Node& node : nodes) node.acs = "on";
  for (Measurement& row : run.measurements) row.clocks_moved = row.task.what.test == Family::host && row.task.src == 3;
  EXPECT_THAT(told(run, "", Severity::info), testing::UnorderedElementsAre("info acs", "info clocks-moved node0001 3"));
}

TEST(Uplinks, ThatAreAllSlowAlikeWarnUnlessTheCriteriaStateTheRatio) {
  Tampered simulator({.nodes = 12, .nodes_per_leaf = 4}, [](Measurement& row) {
    const Task& task = row.task;
    if (task.what.test == Family::net && task.what.load == Load::together && task.src / 32 != task.dst / 32)
      slow_down(row, 0.3);
  });
  Record run{.source = Source::simulated, .inventory = simulator.inventory()};
  campaign::conduct(run, {}, {}, simulator, [](const campaign::Progress&) {});
  EXPECT_THAT(told(run), ElementsAre("warn oversubscribed"));
  EXPECT_THAT(told(run, "expect: {oversubscription: 2}"), ElementsAre("fail oversubscribed"));
  EXPECT_THAT(told(run, "expect: {oversubscription: 4}"), IsEmpty());
}

TEST_F(States, EachUnmetExpectationFails) {
  EXPECT_THAT(told(run, "expect: {nodes: 4, gpus_per_node: 8, nics_per_node: 8, gpu_model: h100}"), IsEmpty());
  for (const std::string key : {"nodes: 5", "gpus_per_node: 4", "nics_per_node: 9", "gpu_model: A100"})
    EXPECT_THAT(told(run, "expect: {" + key + "}"), ElementsAre("fail unmet-expectation")) << key;
}

TEST_F(States, ALimitThatMatchesNothingCannotPass) {
  EXPECT_EQ(verdict_of(run, "limits: [{test: host, min_gbps: 1}]").decision, Decision::pass);
  EXPECT_EQ(verdict_of(run, "limits: [{test: host, min_gbps: 100}]").decision, Decision::fail);
  const Verdict verdict = verdict_of(run, "limits: [{test: staging, min_gbps: 1}]");
  EXPECT_EQ(verdict.decision, Decision::incomplete);
  EXPECT_THAT(verdict.gaps, ElementsAre(HasSubstr("matches no figure")));
}

TEST_F(States, TheBaselineTellsWhatIsNewGoneAndReplaced) {
  run.baseline = baseline_of(run, "earlier.h5");
  EXPECT_THAT(told(run, "", Severity::info), testing::Not(Contains(HasSubstr("part-"))));
  ranks[2].uuid = "another";
  run.baseline.parts[13].node = "retired";
  EXPECT_THAT(
      told(run, "", Severity::info),
      testing::IsSupersetOf({"warn part-gone retired 5", "info part-new node0002 5", "info part-replaced node0001 2"}));
}

TEST_F(States, TheBaselineCatchesWhatAllPartsHaveLost) {
  run.baseline = baseline_of(run, "earlier.h5");
  for (Measurement& row : run.measurements) {
    if (row.task.what.test == Family::local) slow_down(row, 0.8);
  }
  EXPECT_THAT(told(run), ElementsAre("fail slow-cluster"));
  run.baseline = {};
  EXPECT_THAT(told(run), IsEmpty());
}

TEST_F(States, WhatDidNotRunIsCountedAndCannotPass) {
  EXPECT_EQ(verdict_of(run).coverage.measured, std::ssize(run.plan));
  run.measurements[0].status = Status::skipped;
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
  run.measurements.pop_back();
  const Verdict verdict = verdict_of(run);
  EXPECT_EQ(verdict.coverage.skipped, 1);
  EXPECT_EQ(verdict.coverage.not_run, 1);
  EXPECT_EQ(verdict.decision, Decision::incomplete);
}

}  // namespace fabricvet::judge
