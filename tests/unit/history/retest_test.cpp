#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/error.hpp"
#include "rig.hpp"

namespace fabricvet::history {
namespace {

TEST(Retest, AsksForTheFailedNodesAndSoundPartnersOnTheirLeaves) {
  const Retest retest = verdict_on(simulated({.faults = "{part: nic, node: node0007, gpu: 3, factor: 0.5}",
                                              .nodes = 8,
                                              .more = "nodes_per_leaf: 4\n"}))
                            .retest;
  EXPECT_THAT(retest.owed, testing::ElementsAre(testing::Key("node0007")));
  EXPECT_THAT(retest.partners, testing::ElementsAre("node0005", "node0006"));
  EXPECT_TRUE(retest.to_soak.empty());
}

TEST(Retest, RunsOnlyTheTestsThatAreOwed) {
  const fabricvet::Run retest = simulated({.nodes = 3, .retest = &with_slow_nic()});
  for (const Measurement& row : retest.measurements) ASSERT_EQ(row.task.what.test, Kind::net);
  EXPECT_OUTCOME(retest, "pass");
  EXPECT_THROW(simulated({.retest = &healthy()}), UsageError);
  const fabricvet::Run of_others = elsewhere(with_slow_nic());
  EXPECT_THROW(simulated({.retest = &of_others}), UsageError);
}

TEST(Retest, HoldsNodesWithNoSoundPeerToTheEarlierNorms) {
  const char* slow = "{part: pcie, node: node0001, factor: 0.85}";
  ASSERT_EQ(outcome_of(simulated({slow, 1})), "pass");
  const fabricvet::Run first = simulated({slow});
  EXPECT_OUTCOME(simulated({.faults = slow, .nodes = 1, .retest = &first}), "fail slow-pcie@node0001");
  EXPECT_OUTCOME(simulated({.nodes = 1, .retest = &first}), "pass");
}

TEST(Retest, LeavesTheTermsOfTheWholeClusterToTheMerge) {
  const fabricvet::Run first =
      simulated({.faults = kSlowNic, .criteria = "expect: {nodes: 4}\nlimits: [{test: host, op: h2d, min_gbps: 1}]"});
  const fabricvet::Run retest = simulated({.nodes = 3, .retest = &first});
  EXPECT_OUTCOME(retest, "pass");
  const auto has = [](Compliance status) { return testing::Field(&Requirement::status, status); };
  EXPECT_THAT(verdict_on(retest).requirements,
              testing::ElementsAre(has(Compliance::unmeasured), has(Compliance::unmeasured)));
  EXPECT_THAT(verdict_on(merged({first, retest})).requirements,
              testing::ElementsAre(has(Compliance::met), has(Compliance::met)));
}

class RetestOf : public testing::TestWithParam<const char*> {};

TEST_P(RetestOf, TheAdvisedJobClearsAMendedPartAndNoOther) {
  const Job job{.faults = GetParam(), .nodes = 9, .more = "nodes_per_leaf: 3\n"};
  const fabricvet::Run first = simulated(job);
  const Verdict verdict = verdict_on(first);
  ASSERT_EQ(verdict.decision, Decision::fail);
  // The simulator can run only the first so many nodes.
  std::string last = verdict.retest.owed.rbegin()->first;
  for (const std::string& partner : verdict.retest.partners) last = std::max(last, partner);
  Job again = job;
  again.nodes = std::stoi(last.substr(4));
  again.retest = &first;
  const fabricvet::Run unmended = simulated(again);
  EXPECT_EQ(verdict_on(unmended).decision, Decision::fail);
  const fabricvet::Run both = merged({first, unmended});
  EXPECT_EQ(verdict_on(both).exclude, verdict.exclude);
  EXPECT_EQ(verdict_on(both).decision, Decision::fail);
  again.faults.clear();
  again.retest = &both;
  EXPECT_OUTCOME(merged({first, unmended, simulated(again)}), "pass");
}

INSTANTIATE_TEST_SUITE_P(Faults, RetestOf,
                         testing::Values(kSlowNic, "{part: nic, node: node0002, gpu: 1, factor: 0.5, visible: true}",
                                         "{part: nic, node: node0002, gpu: 1, effect: hang}",
                                         "{part: nvlink, node: node0001, gpu: 0, effect: hang}",
                                         "{part: pcie, node: node0001, gpu: 2, factor: 0.5, visible: true}",
                                         "{part: nvlink, node: node0003, gpu: 7, factor: 0.6}",
                                         "{part: nvswitch, node: node0002, factor: 0.6}",
                                         "{part: pcie, node: all, factor: 0.4}",
                                         "{part: uplink, leaf: leaf02, factor: 0.4}"));

}  // namespace
}  // namespace fabricvet::history
