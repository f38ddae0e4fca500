#include <gtest/gtest.h>

#include <random>
#include <set>
#include <utility>

#include "plan/plan.hpp"
#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

constexpr int kBuckets = 24;
using Course = std::function<double(const Task&, int bucket)>;

/// A soak of four HGX nodes, with figures that `course` scales.
Record soaked(const Course& course = [](const Task&, int) { return 1.0; }) {
  sim::Simulator simulator({.nodes = 4});
  Record run{.source = Source::simulated, .suite = Suite::soak, .complete = true, .inventory = simulator.inventory()};
  run.provenance["started"] = "2025-03-01T23:59:30Z";
  const std::vector<Round> cycle = plan::make_plan(run.inventory, {.suite = Suite::soak});
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    std::set<Task> seen;
    for (const Round& round : cycle) {
      for (Task task : round.tasks) {
        const int number = std::exchange(task.round, 0);
        if (!seen.insert(task).second) continue;
        task.round = bucket * static_cast<int>(cycle.size()) + number;
        const double gbps = (task.what.test == Family::p2p ? 370 : 45) * course(task, bucket);
        run.plan.push_back(task);
        run.measurements.push_back({.task = task,
                                    .wrong_bytes = 0,
                                    .gbps = gbps,
                                    .time_us = static_cast<double>(task.what.bytes) / gbps / 1e3,
                                    .transport = "NET/IB/GDRDMA",
                                    .src_nic = run.inventory.ranks[task.src].nic,
                                    .dst_nic = run.inventory.ranks[task.dst].nic});
        if (task.what.test == Family::p2p) run.measurements.back().transport.clear();
      }
    }
  }
  simulator.inspect(run.inventory);
  return run;
}

bool over_nic_of(const Task& task, int rank) {
  return task.what.test == Family::net && (task.src == rank || task.dst == rank);
}

Record stalled(std::vector<Stall> stalls) {
  Record run = soaked();
  run.stalls = std::move(stalls);
  return run;
}

Stall net_stall(int src, int dst, double at_s, bool control = false) {
  return {Family::net, src, dst, control, at_s, 4};
}

TEST(Soak, NoiseAndOneOddFigurePass) {
  for (int seed = 0; seed < kBuckets; seed += 4) {
    std::mt19937 random(seed);
    std::normal_distribution<double> noise(1, 0.03);
    bool slowed = false;
    const Record run = soaked([&](const Task& task, int bucket) {
      return bucket == seed + 3 && task.src == 9 && !std::exchange(slowed, true) ? 0.2 : noise(random);
    });
    EXPECT_THAT(told(run), IsEmpty());
    EXPECT_EQ(verdict_of(run).decision, Decision::pass);
  }
}

TEST(Soak, ANicThatIsSlowThroughoutOneBucketWarns) {
  const Record run =
      soaked([](const Task& task, int bucket) { return bucket == 7 && over_nic_of(task, 11) ? 0.2 : 1; });
  ASSERT_THAT(told(run), ElementsAre("warn slow-nic node0002 3"));
  EXPECT_THAT(verdict_of(run).findings[0].summary, HasSubstr("at times"));
}

TEST(Soak, ANicThatIsAlwaysSlowFailsWithoutARetest) {
  const Record run = soaked([](const Task& task, int) { return over_nic_of(task, 11) ? 0.5 : 1; });
  EXPECT_THAT(told(run), ElementsAre("fail slow-nic node0002 3"));
  EXPECT_THAT(verdict_of(run).gaps, IsEmpty());
}

TEST(Sag, IsPutOnThePart) {
  const auto fading = [](int bucket) { return 1 - 0.007 * bucket; };
  EXPECT_THAT(told(soaked([&](const Task& task, int bucket) { return over_nic_of(task, 11) ? fading(bucket) : 1; }), "",
                   Severity::fail),
              ElementsAre("fail sag node0002 3"));
  EXPECT_THAT(told(soaked([&](const Task&, int bucket) { return fading(bucket); })), ElementsAre("fail sag"));
  EXPECT_THAT(told(soaked([&](const Task&, int bucket) { return 1 / fading(bucket); })), IsEmpty());
}

TEST(Stalls, APairIsNamedWithEachTime) {
  const Record run = stalled({net_stall(8, 16, 40), net_stall(17, 9, 41), net_stall(8, 16, 100)});
  EXPECT_THAT(told(run), ElementsAre("fail stall node0002 node0003 0 0"));
  const Verdict verdict = verdict_of(run);
  EXPECT_THAT(verdict.findings.at(0).summary, HasSubstr("2 times"));
  EXPECT_THAT(verdict.findings.at(0).evidence, ElementsAre(HasSubstr("2025-03-02 00:00:10"), HasSubstr("1 min 40 s")));
  EXPECT_THAT(verdict.exclude, IsEmpty());
}

TEST(Stalls, TwoPartnersPointAtTheNode) {
  EXPECT_THAT(told(stalled({net_stall(8, 16, 40), net_stall(9, 0, 41, true)})), ElementsAre("fail stall node0002 0"));
  EXPECT_THAT(told(stalled({net_stall(8, 16, 40), net_stall(24, 8, 90)})), ElementsAre("fail stall node0002 0"));
}

TEST(Stalls, WhateverIsSeenOfOneNodesOutageNamesThatNode) {
  constexpr int kCut = 16;
  std::vector<Stall> possible{net_stall(kCut, 0, 40, true)};
  for (const int partner : {0, 8, 24}) {
    possible.push_back(net_stall(kCut, partner, 40));
    possible.push_back(net_stall(partner, kCut, 40));
  }
  Record run = soaked();
  for (unsigned seen = 1; seen < 1U << possible.size(); ++seen) {
    run.stalls.clear();
    std::set<int> ends;
    for (std::size_t i = 0; i < possible.size(); ++i) {
      if ((seen >> i & 1U) == 0) continue;
      run.stalls.push_back(possible[i]);
      ends.insert({possible[i].src, possible[i].dst});
    }
    EXPECT_THAT(told(run), ElementsAre(HasSubstr(ends.size() > 2 ? "fail stall node0003 0" : "node0003"))) << seen;
  }
}

TEST(Stalls, AllNodesAtOnceAreTheClusterUnlessAllWaitForTheFirst) {
  EXPECT_THAT(told(stalled({net_stall(0, 8, 40), net_stall(16, 24, 40)})), ElementsAre("fail stall"));
  EXPECT_THAT(told(stalled({net_stall(0, 8, 40), net_stall(16, 0, 40, true), net_stall(24, 0, 40, true)})),
              ElementsAre("fail stall node0001 0"));
}

TEST(Stalls, InsideANodeCountUnlessItIsCrowded) {
  Record run = stalled({{Family::p2p, 9, 10, false, 5, 2}});
  EXPECT_THAT(told(run), ElementsAre("fail stall node0002 node0002 1 2"));
  run.source = Source::cpu;
  for (Rank& rank : run.inventory.ranks) rank.cpus = "0-1";
  EXPECT_THAT(told(run), IsEmpty());
}

TEST(Stalls, OnlyWarnOutsideASoak) {
  Record run = accepted(2);
  run.stalls = {{Family::host, 9, 9, false, 5, 2}};
  EXPECT_THAT(told(run), ElementsAre("warn stall node0002 1"));
}

TEST(Losses, FailTheNodeOnceAndLeaveNoGap) {
  Record run = accepted(3);
  EXPECT_THAT(told(run), IsEmpty());
  run.losses = {{9, 17, "was killed"}, {10, 17, "was killed"}};
  for (Measurement& row : run.measurements) {
    if (row.task.src / 8 == 1 || row.task.dst / 8 == 1) row = {.task = row.task, .status = Status::skipped};
  }
  EXPECT_THAT(told(run), ElementsAre("fail rank-lost node0002 1 2"));
  const Verdict verdict = verdict_of(run);
  EXPECT_EQ(verdict.findings.at(0).summary, "node0002 lost rank 9 (GPU 1) in round 17.");
  EXPECT_THAT(verdict.exclude, ElementsAre("node0002"));
  EXPECT_THAT(verdict.gaps, IsEmpty());
}

TEST(Losses, AnUnusableGpuIsToldOnce) {
  Record run = soaked();
  run.inventory.ranks[9].fault = run.inventory.ranks[10].fault = "cannot be opened";
  EXPECT_THAT(told(run), ElementsAre("fail gpu-unusable node0002 1 2"));
  run.inventory.nodes[1].pci_gpus = 6;
  EXPECT_THAT(told(run), ElementsAre("fail gpu-missing node0002"));

  run = soaked();
  run.inventory.ranks[0].fault = "an illegal address";
  run.measurements.front().status = Status::error;
  run.measurements.front().fault_rank = 0;
  EXPECT_THAT(told(run), ElementsAre("fail error node0001 0"));
}

TEST(Soak, SaysWhenACounterRose) {
  Record run = soaked();
  run.inventory.ranks[9].ecc_errors = {0, 1};
  run.counter_history = {{1, 1, "", "ecc_errors", 20, 1}};
  EXPECT_THAT(verdict_of(run).findings.at(0).evidence, ElementsAre(HasSubstr("2025-03-01 23:59:50")));
  // Neither the set-up counts, nor the time before a resumed job.
  run.provenance["measuring_since"] = "2025-03-02T08:00:00.250000Z";
  EXPECT_THAT(verdict_of(run).findings.at(0).evidence, ElementsAre(HasSubstr("2025-03-02 08:00:20")));
  run.provenance["measured_before_s"] = "15";
  EXPECT_THAT(verdict_of(run).findings.at(0).evidence, ElementsAre(HasSubstr("2025-03-02 08:00:05")));
  run.provenance["measured_before_s"] = "25";
  EXPECT_THAT(verdict_of(run).findings.at(0).evidence, ElementsAre(testing::Not(HasSubstr("UTC"))));
}

}  // namespace
}  // namespace fabricvet::judge
