#include <set>

#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

bool over_pcie_of(const Measurement& row, int rank) {
  const Case& what = row.task.what;
  const bool of_gpu = what.test == Family::host || (what.test == Family::net && what.engine == Engine::nccl);
  return of_gpu && (row.task.src == rank || row.task.dst == rank);
}

bool was_retested(const Record& run) { return run.plan.back().attempt > 0; }

void add_row(Record& run, const Case& what, int dst, double gbps) {
  run.plan.push_back({.what = what, .src = 0, .dst = dst});
  run.measurements.push_back(
      {.task = run.plan.back(), .gbps = gbps, .time_us = static_cast<double>(what.bytes) / gbps / 1e3});
}

}  // namespace

TEST(Retests, OneSlowFigureThatNeverRecursIsOnlyNoted) {
  bool slowed = false;
  const Record run = accepted(4, [&](Measurement& row) {
    const bool plain = row.task.what.engine == Engine::ce && row.task.what.load == Load::alone;
    if (over_pcie_of(row, 10) && plain && !std::exchange(slowed, true)) slow_down(row, 0.4);
  });
  EXPECT_TRUE(was_retested(run));
  EXPECT_THAT(told(run, "", Severity::info), ElementsAre("info slow-once"));
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
}

TEST(Retests, DoNotClearAPartThatWasSlowInSeveralRounds) {
  const Record run = accepted(4, [](Measurement& row) {
    if (over_pcie_of(row, 10) && row.task.attempt == 0) slow_down(row, 0.4);
  });
  ASSERT_THAT(told(run), ElementsAre("warn slow-pcie node0002 2"));
  EXPECT_THAT(verdict_of(run).findings[0].summary, HasSubstr("slow at times"));
}

TEST(Retests, OneThatIsSlowConfirmsIt) {
  const Record run = accepted(4, [](Measurement& row) {
    if (over_pcie_of(row, 10)) slow_down(row, 0.4);
  });
  EXPECT_TRUE(was_retested(run));
  EXPECT_THAT(told(run), ElementsAre("fail slow-pcie node0002 2"));
}

TEST(Retests, WrongBytesAreNeverCleared) {
  const Record run = accepted(4, [](Measurement& row) {
    const Task& task = row.task;
    if (task.what.test != Family::p2p || task.src != 8 || task.dst != 9 || task.attempt > 0) return;
    row.status = Status::corrupt;
    row.wrong_bytes = 1;
  });
  EXPECT_TRUE(was_retested(run));
  EXPECT_THAT(told(run), ElementsAre("fail wrong-data node0002 node0002 0 1"));
  EXPECT_THAT(verdict_of(run).exclude, ElementsAre("node0002"));
}

TEST(Retests, ASuspectWithoutOneNeitherFailsNorPasses) {
  const auto slow_node = [](Measurement& row) {
    if (row.task.what.scope == Scope::node && row.task.group == 1 && row.task.what.bytes >= kGiB) slow_down(row, 0.5);
  };
  Record run = accepted(4);
  std::for_each(run.measurements.begin(), run.measurements.end(), slow_node);
  const Verdict verdict = verdict_of(run);
  EXPECT_EQ(verdict.decision, Decision::incomplete);
  EXPECT_THAT(verdict.gaps, ElementsAre(HasSubstr("no retest")));
  EXPECT_THAT(verdict_of(accepted(4, slow_node)).exclude, ElementsAre("node0002"));
}

TEST(Blaming, TwoNodesWithOneSlowLinkExcludeNeither) {
  EXPECT_THAT(told(accepted(2)), IsEmpty());
  const Record run = accepted(2, [](Measurement& row) {
    if (row.task.what.test == Family::net && row.task.src % 8 == 3 && row.task.src != row.task.dst) slow_down(row, 0.4);
  });
  const Verdict verdict = verdict_of(run);
  ASSERT_THAT(told(run), ElementsAre(testing::StartsWith("fail slow-pair")));
  EXPECT_THAT(verdict.findings[0].evidence, Contains(HasSubstr("The cause could also be")));
  EXPECT_THAT(verdict.exclude, IsEmpty());
}

TEST(Blaming, ALossyPortThatIsLuckyOnceIsStillNamedBeforeItsPaths) {
  std::set<Load> lucky;
  const Record run = accepted(
      4,
      [&](Measurement& row) {
        const Case& what = row.task.what;
        if (what.test != Family::net || what.engine != Engine::nccl || is_latency(what) || row.task.dst != 11) return;
        if (!lucky.insert(what.load).second) slow_down(row, 0.915);
      },
      false);
  EXPECT_THAT(told(run), ElementsAre("warn slow-nic node0002 3"));
}

TEST(SharedGpu, SpeedsAreNotJudgedButDataIs) {
  Record run = one_gpu(1, {5, 16, 5, 16, 5, 16});
  run.share_gpu = true;
  run.inventory.ranks[0].nvlinks = 0;
  run.inventory.ranks.push_back(run.inventory.ranks[0]);
  run.inventory.ranks[1].gpu = 1;
  EXPECT_THAT(told(run), IsEmpty());
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
  EXPECT_EQ(verdict_of(run).coverage.unjudged, 1);
  EXPECT_EQ(verdict_of(run, "limits: [{test: host, min_gbps: 0.1}]").decision, Decision::incomplete);
  EXPECT_EQ(verdict_of(run, "expect: {gpus_per_node: 2}").decision, Decision::fail);
  run.measurements[0].wrong_bytes = 3;
  EXPECT_THAT(told(run), ElementsAre("fail wrong-data solo 0"));
}

TEST(Consistency, DirectFarBelowStagedFails) {
  const auto findings_at = [](double direct_gbps) {
    Record run = one_gpu(50, {});
    run.inventory.ranks = {{.model = "H100 PCIe"}, {.gpu = 1, .model = "H100 PCIe"}};
    Case what{.test = Family::p2p, .initiator = Initiator::src, .route = Route::direct, .load = Load::alone};
    what.bytes = 256 * kMiB;
    add_row(run, what, 1, direct_gbps);
    what.route = Route::staged;
    add_row(run, what, 1, 20);
    return told(run);
  };
  EXPECT_THAT(findings_at(16), IsEmpty());
  EXPECT_THAT(findings_at(12), ElementsAre("warn p2p-below-staged solo 0 1"));
  EXPECT_THAT(findings_at(2), ElementsAre("fail p2p-below-staged solo 0 1"));
}

TEST(Consistency, AHoleInASweepWarns) {
  const auto findings_at = [](double small_gbps) {
    Record run = one_gpu(50, {});
    Case what = run.plan[0].what;
    what.bytes = kMiB;
    add_row(run, what, 0, small_gbps);
    return told(run);
  };
  EXPECT_THAT(findings_at(5), IsEmpty());
  EXPECT_THAT(findings_at(0.02), ElementsAre("warn sweep-hole"));
}

TEST(Consistency, HeatWarnsButThePowerCapDoesNot) {
  Record run = one_gpu(50, {});
  run.measurements[0].throttle = 0x4;
  EXPECT_THAT(told(run), IsEmpty());
  run.measurements[0].throttle = 0x40;
  EXPECT_THAT(told(run), ElementsAre("warn throttled solo 0"));
}

}  // namespace fabricvet::judge
