#include "plan/retest.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

fabricvet::Run finished_run(Inventory inventory, const Request& request = {}) {
  fabricvet::Run run{.inventory = std::move(inventory)};
  run.plan = tasks_of(run.inventory, request);
  for (const Task& task : run.plan) run.measurements.push_back({.task = task, .gbps = 1});
  return run;
}

std::size_t first_row(const fabricvet::Run& run, fabricvet::Test test, Load load) {
  const auto found = std::find_if(run.plan.begin(), run.plan.end(), [&](const Task& task) {
    return task.what.test == test && task.what.load == load && !is_latency(task.what);
  });
  return found - run.plan.begin();
}

TEST(Retest, ANetworkPairIsRepeatedAndEachEndMeetsANewPartner) {
  const fabricvet::Run run = finished_run(cluster(std::vector(12, 2)));
  const Layout layout(run.inventory);
  const std::size_t row = first_row(run, fabricvet::Test::net, Load::alone);
  const Task suspect = run.plan.at(row);
  std::set<std::pair<int, int>> met;
  for (const Task& task : run.plan) {
    if (task.what.test == fabricvet::Test::net) met.emplace(task.src, task.dst);
  }
  std::multiset<std::string> kinds;
  for (const Round& round : retest_rounds(run, {{row, 1, true, true}}, 1)) {
    for (const Task& task : round.tasks) {
      EXPECT_TRUE(task.what == suspect.what);
      EXPECT_EQ(layout.rail_of(task.src), layout.rail_of(task.dst));
      kinds.insert(std::string(task.src == suspect.src ? "src" : "new") + (task.dst == suspect.dst ? " dst" : " new"));
      EXPECT_EQ(met.contains({task.src, task.dst}), task.src == suspect.src && task.dst == suspect.dst);
    }
  }
  EXPECT_EQ(kinds, (std::multiset<std::string>{"src dst", "src new", "new dst"}));
}

TEST(Retest, TwoNodesHaveNoOtherPartner) {
  const fabricvet::Run run = finished_run(cluster({2, 2}));
  const auto rounds = retest_rounds(run, {{first_row(run, fabricvet::Test::net, Load::alone), 1, true, true}}, 1);
  ASSERT_EQ(rounds.size(), 1U);
  EXPECT_EQ(rounds[0].tasks.size(), 1U);
}

TEST(Retest, ALoadedTransferKeepsItsNodesLoadAndIsThenTriedAlone) {
  const fabricvet::Run run = finished_run(cluster({8, 8}), {.suite = Suite::quick});
  const std::size_t row = first_row(run, fabricvet::Test::p2p, Load::together);
  const auto rounds = retest_rounds(run, {{row}}, 1);
  ASSERT_EQ(rounds.size(), 2U);
  EXPECT_EQ(rounds[0].tasks.size(), 8U);
  for (const Task& task : rounds[0].tasks) EXPECT_TRUE(task.what == run.plan.at(row).what);
  ASSERT_EQ(rounds[1].tasks.size(), 1U);
  EXPECT_EQ(rounds[1].tasks[0].what.load, Load::alone);
  EXPECT_EQ(rounds[1].tasks[0].src, run.plan.at(row).src);
}

TEST(Retest, WhatHungIsNotRepeated) {
  fabricvet::Run run = finished_run(cluster({2}));
  const std::size_t row = first_row(run, fabricvet::Test::p2p, Load::alone);
  EXPECT_EQ(retest_rounds(run, {{row}}, 1).size(), 1U);
  run.measurements.at(row).status = Status::timeout;
  EXPECT_TRUE(retest_rounds(run, {{row}}, 1).empty());
}

TEST(Retest, RoundsAreNumberedOnAndHoldNoRankTwice) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    std::vector<int> counts(2 + random() % 12);
    for (int& count : counts) count = static_cast<int>(1 + random() % 4);
    const fabricvet::Run run = finished_run(cluster(counts, static_cast<int>(1 + random() % 5)),
                                            {.suite = trial % 2 == 0 ? Suite::quick : Suite::acceptance});
    std::vector<Suspect> suspects(20);
    for (Suspect& each : suspects)
      each = {random() % run.plan.size(), static_cast<int>(random() % 3), random() % 2 == 0, random() % 2 == 0};
    int number = run.plan.back().round;
    for (const Round& round : retest_rounds(run, suspects, 3)) {
      ASSERT_FALSE(round.tasks.empty());
      ++number;
      std::set<int> senders;
      std::set<int> receivers;
      for (const Task& task : round.tasks) {
        ASSERT_TRUE(task.round == number && task.attempt == 3);
        ASSERT_EQ(task.what.load, round.tasks.front().what.load);
        if (task.what.test != fabricvet::Test::net) continue;
        ASSERT_TRUE(senders.insert(task.src).second &&
                    (task.what.duplex ? receivers : senders).insert(task.dst).second);
      }
    }
    EXPECT_GT(number, run.plan.back().round);
  }
}

}  // namespace
}  // namespace fabricvet::plan
