#include "campaign/campaign.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <climits>
#include <set>

#include "campaign/sizing.hpp"
#include "model/error.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::campaign {
namespace {

Inventory with_gpu_memory(std::int64_t bytes) {
  Inventory inventory = plan::cluster({2});
  inventory.ranks[0].uuid = "roomy";
  inventory.ranks[1].uuid = "tight";
  inventory.ranks[1].free_device_memory = bytes;
  return inventory;
}

class FakeExecutor : public Executor {
 public:
  std::vector<Measurement> execute(const Round& round) override {
    if (rounds.size() == fails_at) throw std::runtime_error("a rank is lost");
    rounds.push_back(round);
    std::vector<Measurement> rows;
    for (const Task& task : round.tasks) {
      const double own = task.src == slow_rank ? gbps / 2 : gbps;
      rows.push_back({.task = task, .wrong_bytes = 0, .gbps = own, .time_us = 5000});
    }
    return rows;
  }

  RoundTime take_time() override { return {.sampling_s = round_s}; }

  void inspect(Inventory& /*inventory*/) override { inspected_after = rounds.size(); }

  std::size_t inspected_after = 0;
  double gbps = 50;
  int slow_rank = INT_MAX;
  double round_s = 0;
  std::size_t fails_at = SIZE_MAX;
  std::vector<Round> rounds;
};

void quietly(const Progress& /*progress*/) {}

std::int64_t largest_net_size(double gbps) {
  Run run{.inventory = plan::cluster({2, 2})};
  FakeExecutor executor;
  executor.gbps = gbps;
  conduct(run, {.tests = {fabricvet::Test::net}}, {}, executor, quietly);
  EXPECT_EQ(executor.rounds.front().tasks.front().round, -1);
  EXPECT_EQ(run.measurements.size(), run.plan.size()) << "scouting is not recorded";
  std::int64_t largest = 0;
  for (const Task& task : run.plan) largest = std::max(largest, task.what.bytes);
  return largest;
}

}  // namespace

TEST(FitMemory, ShrinksDefaultsOnlyWhereTheyDoNotFit) {
  const Sizing roomy = fit_memory(with_gpu_memory(80 * kGiB), {});
  const Sizing tight = fit_memory(with_gpu_memory(100 * kMiB), {});
  EXPECT_EQ(roomy.request.largest_default, kLargestSize);
  EXPECT_LT(tight.request.largest_default, 100 * kMiB);
  EXPECT_LT(tight.footprint.device + tight.footprint.own_device, static_cast<std::uint64_t>(100 * kMiB));
}

TEST(FitMemory, RefusesGivenSizesThatDoNotFitAndNamesTheGpu) {
  EXPECT_THAT([] { fit_memory(with_gpu_memory(kGiB), {.sizes = {kGiB}}); },
              testing::ThrowsMessage<UsageError>(
                  testing::AllOf(testing::HasSubstr("node0 GPU 1"), testing::HasSubstr("--sizes"))));
  EXPECT_THAT(fit_memory(with_gpu_memory(kGiB), {.sizes = {kMiB}}).request.sizes, testing::ElementsAre(kMiB));
}

TEST(FitMemory, NodesOfOneMachineShareItsMemory) {
  Inventory inventory = plan::cluster({1, 1, 1, 1});
  for (Node& node : inventory.nodes) node.free_memory = kGiB;
  const plan::Request request{.backend = Source::cpu, .tests = {fabricvet::Test::net}, .sizes = {256 * kMiB}};
  EXPECT_NO_THROW(fit_memory(inventory, request));
  for (Node& node : inventory.nodes) node.boot_id = "one machine";
  EXPECT_THROW(fit_memory(inventory, request), UsageError);
}

TEST(Conduct, MeasuresEveryPlannedTaskAndReportsEachRound) {
  fabricvet::Run run{.inventory = plan::cluster({3})};
  FakeExecutor executor;
  std::size_t reports = 0;
  conduct(run, {}, {}, executor, [&](const Progress& progress) {
    EXPECT_EQ(progress.done, reports++);
    EXPECT_GT(progress.seconds_left, 0);
  });
  EXPECT_TRUE(run.complete);
  EXPECT_EQ(reports, executor.rounds.size());
  EXPECT_EQ(executor.inspected_after, executor.rounds.size());
  ASSERT_EQ(run.measurements.size(), run.plan.size());
  for (std::size_t i = 0; i < run.plan.size(); ++i) EXPECT_TRUE(run.measurements[i].task == run.plan[i]);
}

TEST(Conduct, WhatTheMachineCannotRunIsSkippedWithAReasonAndNotExecuted) {
  fabricvet::Run run{.inventory = plan::cluster({3})};
  run.inventory.ranks[1].mig = true;
  FakeExecutor executor;
  conduct(run, {}, {}, executor, quietly);
  std::size_t executed = 0;
  for (const Round& round : executor.rounds) executed += round.tasks.size();
  std::size_t skipped = 0;
  for (const Measurement& row : run.measurements)
    skipped += row.status == Status::skipped && !row.reason.empty() ? 1 : 0;
  EXPECT_GT(skipped, 0U);
  EXPECT_EQ(executed + skipped, run.plan.size());
}

TEST(Conduct, LongRetestsEndOnceNoSuspectIsLeft) {
  const auto rounds_taken = [](double round_s) {
    fabricvet::Run run{.source = Source::cuda, .inventory = plan::cluster({8})};
    FakeExecutor executor;
    executor.slow_rank = 2;
    executor.round_s = round_s;
    const plan::Request request{.tests = {fabricvet::Test::host},
                                .only = {.ops = {Op::h2d}, .engines = {Engine::ce}, .loads = {Load::alone}}};
    EXPECT_THAT(conduct(run, request, {}, executor, quietly).exclude, testing::ElementsAre("node0"));
    EXPECT_TRUE(run.complete);
    EXPECT_EQ(run.plan.size(), run.measurements.size());
    return executor.rounds.size();
  };
  EXPECT_LT(rounds_taken(10), rounds_taken(0.1));
}

TEST(Conduct, LongRetestsLoseOnlyTheirRepeats) {
  const auto kinds_retested = [](double round_s) {
    fabricvet::Run run{.source = Source::cuda, .inventory = plan::cluster({8})};
    FakeExecutor executor;
    executor.slow_rank = 2;
    executor.round_s = round_s;
    const plan::Request request{.tests = {fabricvet::Test::host},
                                .only = {.ops = {Op::h2d}, .engines = {Engine::ce}, .loads = {Load::together}}};
    conduct(run, request, {}, executor, quietly);
    std::set<std::pair<Load, int>> kinds;
    for (const Measurement& row : run.measurements) {
      if (row.task.attempt == 1) kinds.emplace(row.task.what.load, row.task.src);
    }
    return kinds;
  };
  EXPECT_THAT(kinds_retested(10), testing::Contains(std::pair(Load::alone, 2)));
  EXPECT_EQ(kinds_retested(10), kinds_retested(0.1));
}

TEST(Conduct, ASlowNetworkGetsSmallerSizes) { EXPECT_LT(largest_net_size(0.01), largest_net_size(50)); }

TEST(Conduct, AThrowLeavesThePlanAndTheRoundsSoFar) {
  fabricvet::Run run{.inventory = plan::cluster({2})};
  FakeExecutor executor;
  executor.fails_at = 2;
  EXPECT_THROW(conduct(run, {}, {}, executor, quietly), std::runtime_error);
  EXPECT_FALSE(run.complete);
  EXPECT_EQ(run.measurements.size(), executor.rounds.at(0).tasks.size() + executor.rounds.at(1).tasks.size());
  EXPECT_GT(run.plan.size(), run.measurements.size());
}

}  // namespace fabricvet::campaign
