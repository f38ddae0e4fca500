#include "campaign/soak.hpp"

#include <gtest/gtest.h>

#include <set>

#include "model/error.hpp"
#include "plan/soak.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::campaign {
namespace {

/// It asks for a stop after so many rounds, long before the first bucket of an hour's soak ends.
class SoakedCluster : public Executor {
 public:
  std::vector<Measurement> execute(const Round& round) override {
    const int number = round.tasks.front().round;
    numbers.insert(number);
    std::vector<Measurement> rows;
    for (const Task& task : round.tasks) {
      rows.push_back({.task = task, .sm_mhz = 1900 - number % 7, .throttle = 1 << number % 2, .wrong_bytes = 0});
      rows.back().samples_us = {100, 100, 100};
      derive_figures(rows.back());
    }
    if (number == corrupt_in) {
      rows.front().status = Status::corrupt;
      rows.front().wrong_bytes = 3;
    }
    return rows;
  }
  void inspect(Inventory& inventory) override { inventory.ranks[1].pcie_replays.after = 5; }
  bool stop_requested() override { return numbers.size() >= stop_after; }

  std::size_t stop_after = 300;
  int corrupt_in = -1;
  std::set<int> numbers;
};

void soak_for(double seconds, Run& run, Executor& executor) {
  const plan::Request request{.suite = Suite::soak, .backend = Source::cpu, .soak_s = seconds};
  Conductor conductor(run, request, executor);
  soak(run, request, conductor, executor, [&](const Progress& progress) {
    EXPECT_EQ(run.plan.size(), run.measurements.size());
    EXPECT_LE(progress.seconds_left, run.soak_s);
  });
}

TEST(Soak, FoldsRoundsIntoOneRowForEachLink) {
  fabricvet::Run run{.source = Source::cpu, .inventory = plan::cluster({2, 2, 2, 2})};
  run.inventory.ranks[1].pcie_replays.before = 2;
  SoakedCluster cluster;
  cluster.corrupt_in = 299;
  soak_for(1e6, run, cluster);
  EXPECT_FALSE(run.complete);
  ASSERT_EQ(run.measurements.size(), 8 + 8 * 3);
  EXPECT_EQ(run.measurements.front().status, Status::corrupt);
  EXPECT_EQ(run.measurements.front().wrong_bytes, 3);
  for (const Measurement& row : run.measurements) {
    EXPECT_LE(row.samples_us.size(), 32);
    EXPECT_EQ(row.time_us, 100);
    EXPECT_EQ(row.sm_mhz, 1894);
    EXPECT_EQ(row.throttle, 3);
  }
  ASSERT_EQ(run.counter_history.size(), 1);
  EXPECT_EQ(run.counter_history.front().value, 5);
}

TEST(Soak, ResumesToTheSameTotal) {
  fabricvet::Run run{.source = Source::cpu, .inventory = plan::cluster({2, 2})};
  SoakedCluster cluster;
  soak_for(1e6, run, cluster);
  run.duration_s = 1e6 - 0.01;
  cluster.stop_after = SIZE_MAX;
  soak_for(2e6, run, cluster);
  EXPECT_TRUE(run.complete);
  EXPECT_EQ(run.soak_s, 1e6);
  EXPECT_GE(run.duration_s, 1e6);
}

TEST(Soak, IsNotSimulated) {
  fabricvet::Run run{.source = Source::simulated, .inventory = plan::cluster({2})};
  SoakedCluster cluster;
  EXPECT_THROW(soak_for(1, run, cluster), UsageError);
}

}  // namespace
}  // namespace fabricvet::campaign
