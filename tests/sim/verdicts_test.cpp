// A seeded sample of each claim. The rates themselves come from bench_detection.

#include <gtest/gtest.h>

#include "trial.hpp"

namespace fabricvet::sim {
namespace {

constexpr std::array kNodeParts{Part::pcie, Part::nvlink, Part::nic};

void expect_holds(const Claim& claim, int trials, int largest = 24) {
  for (int seed = 1; seed <= trials; ++seed) {
    const Trial trial = run_trial(claim, seed, largest);
    EXPECT_TRUE(trial.objection.empty()) << claim.name << "\n" << account_of(trial);
  }
}

TEST(Verdicts, NameASlowPart) {
  for (const Part part : kNodeParts) expect_holds(slow_part(part), 12);
}

TEST(Verdicts, NameAVisibleFault) {
  for (const Part part : kNodeParts) expect_holds(visible_fault(part), 4);
}

TEST(Verdicts, PinCorruption) {
  for (const Part part : kNodeParts) expect_holds(broken_part(part, Effect::corrupt), 4);
}

TEST(Verdicts, PinHangs) {
  for (const Part part : kNodeParts) expect_holds(broken_part(part, Effect::hang), 4);
}

TEST(Verdicts, NameTwentyFaultsAtOnce) { expect_holds(twenty_faults(), 4); }
TEST(Verdicts, PutASlowUplinkOnItsSwitch) { expect_holds(slow_uplink(), 8, 48); }
TEST(Verdicts, PutASlowUplinkOnBothOfTwoSwitches) { expect_holds(slow_uplink_of_two(), 4); }
TEST(Verdicts, FailHalfPcieSpeedEverywhereOnce) { expect_holds(half_pcie_everywhere(), 4); }
TEST(Verdicts, FailASlowRailOnce) { expect_holds(slow_rail(), 8); }
TEST(Verdicts, PassHealthyClusters) { expect_holds(healthy(0.01, 0.01), 16); }
TEST(Verdicts, PassNoisyHealthyClusters) { expect_holds(healthy(0.03, 0.02), 16); }

TEST(Verdicts, NeedNoMoreRoundsForALargerCluster) {
  const Outcome small = accept({.nodes = 64});
  const Outcome large = accept({.nodes = 1024});
  EXPECT_EQ(small.verdict.decision, Decision::pass);
  EXPECT_EQ(large.verdict.decision, Decision::pass);
  EXPECT_EQ(large.rounds, small.rounds);
}

}  // namespace
}  // namespace fabricvet::sim
