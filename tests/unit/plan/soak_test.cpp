#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

using testing::HasSubstr;

std::set<fabricvet::Test> soaked_tests(const Inventory& inventory, const Request& request) {
  std::set<fabricvet::Test> tests;
  for (const Task& task : tasks_of(inventory, request)) tests.insert(task.what.test);
  return tests;
}

TEST(SoakPlan, LoadsEveryLinkInEachRoundAndMeetsEveryPair) {
  std::set<std::pair<int, int>> pairs;
  for (const Round& round : make_plan(cluster({4, 4, 4, 4}), {.suite = Suite::soak})) {
    std::vector<int> ends(16);
    for (const Task& task : round.tasks) {
      ++ends[task.src];
      ++ends[task.dst];
      if (task.src != task.dst) pairs.insert({task.src, task.dst});
    }
    EXPECT_THAT(ends, testing::Each(4 + 2 + 2));
  }
  EXPECT_EQ(pairs.size(), 16 * (3 + 3));
}

TEST(SoakPlan, FitsTheJobAndTheRequest) {
  using enum fabricvet::Test;
  EXPECT_EQ(soaked_tests(cluster({1}), {.suite = Suite::soak}), (std::set{host, local}));
  EXPECT_EQ(soaked_tests(cluster({2, 2}), {.suite = Suite::soak, .backend = Source::cpu}), (std::set{p2p, net}));
  EXPECT_EQ(soaked_tests(cluster({2, 2}), {.suite = Suite::soak, .tests = {net}}), std::set{net});
  EXPECT_THAT(refusal(cluster({2}), {.suite = Suite::soak, .tests = {net}}), HasSubstr("nothing to soak"));
  EXPECT_THAT(refusal(cluster({2}), {.suite = Suite::soak, .tests = {latency}}), HasSubstr("no test 'latency'"));
  EXPECT_THAT(refusal(cluster({2}), {.suite = Suite::soak, .only = {.engines = {Engine::sm}}}), HasSubstr("--engine"));
}

}  // namespace
}  // namespace fabricvet::plan
