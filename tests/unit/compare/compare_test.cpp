#include "compare/compare.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "campaign/campaign.hpp"
#include "model/units.hpp"
#include "sim/design.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::compare {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Run simulated(const sim::Cluster& cluster, Suite suite = Suite::compare) {
  sim::Simulator simulator(cluster);
  Run run{.source = Source::simulated, .suite = suite, .inventory = simulator.inventory()};
  campaign::conduct(run, {.suite = suite, .backend = Source::cuda}, {}, simulator, [](const campaign::Progress&) {});
  return run;
}

std::vector<std::string_view> codes(const std::vector<Reason>& reasons) {
  std::vector<std::string_view> names;
  names.reserve(reasons.size());
  for (const Reason& reason : reasons) names.push_back(name_of(reason.code));
  return names;
}

/// Two H100 nodes, on the second of which NCCL keeps this share of its speed and records what `mark` writes.
Comparison planted(double share, void (*mark)(Measurement&)) {
  fabricvet::Run run = simulated({.nodes = 2});
  for (Measurement& row : run.measurements) {
    if (row.task.what.engine != Engine::nccl || (row.task.src < 8 && row.task.group != 1)) continue;
    row.gbps *= share;
    row.busbw_gbps *= share;
    row.time_us /= share;
    mark(row);
  }
  return compare(run);
}

void expect_only(const Comparison& comparison, std::string_view code) {
  EXPECT_THAT(codes(comparison.troubles), ElementsAre(code, code)) << "once for pairs, once for collectives";
  for (const Reason& reason : comparison.troubles) EXPECT_THAT(reason.nodes, ElementsAre("node0002"));
}

TEST(Reasons, HealthyNodesOfEveryTypeHaveNoTrouble) {
  for (const sim::NodeType type : all_values<sim::NodeType>()) {
    for (const Suite suite : {Suite::compare, Suite::acceptance}) {
      const Comparison comparison = compare(simulated({.node_type = type, .nodes = 3}, suite));
      SCOPED_TRACE(name_of(type));
      for (const Reason& reason : comparison.troubles) ADD_FAILURE() << reason.text;
      EXPECT_THAT(comparison.lacking, IsEmpty());
      const auto given = codes(comparison.explanations);
      EXPECT_THAT(given, testing::IsSupersetOf({"normal", "latency-bound"}));
      EXPECT_EQ(std::count(given.begin(), given.end(), "above-wire"), sim::design_of(type).nvls_share > 1 ? 1 : 0);
    }
  }
}

TEST(Reasons, SharedMemory) {
  expect_only(planted(0.1, [](Measurement& row) { row.transport = "SHM/direct"; }), "shared-memory");
}

TEST(Reasons, Sockets) {
  expect_only(planted(0.01, [](Measurement& row) { row.transport = "NET/Socket"; }), "sockets");
}

TEST(Reasons, FewChannels) {
  expect_only(planted(0.2, [](Measurement& row) { row.channels = 2; }), "few-channels");
}

TEST(Reasons, OnlyTheChannelsThatASendUsesCount) {
  EXPECT_EQ(channels_used({.task = {.what = {.test = fabricvet::Test::p2p, .bytes = 64 * kMiB}}, .channels = 32}), 4);
  EXPECT_EQ(channels_used({.task = {.what = {.test = fabricvet::Test::p2p, .bytes = 256 * kMiB}}, .channels = 32}), 16);
  EXPECT_EQ(channels_used({.task = {.what = {.test = fabricvet::Test::p2p, .bytes = kGiB}}, .channels = 32}), 32);
}

TEST(Reasons, AGapWithNothingRecordedIsUnexplained) {
  expect_only(planted(0.4, [](Measurement&) {}), "unexplained");
}

TEST(Reasons, AHugeStartUpIsNoExcuse) {
  expect_only(planted(0.001, [](Measurement&) {}), "unexplained");
}

TEST(Reasons, ASlowNvlinkLimitsTheRing) {
  const Comparison comparison =
      compare(simulated({.faults = {{.part = sim::Site::nvlink, .node = 0, .gpu = 5, .factor = 0.5}}}));
  ASSERT_THAT(codes(comparison.troubles), ElementsAre("slow-link"));
  EXPECT_THAT(comparison.troubles[0].text, HasSubstr("node0001 GPU 5"));
}

TEST(Reasons, ASlowNicLimitsTheRingsAcrossNodes) {
  const Comparison comparison = compare(simulated(
      {.nodes = 4, .faults = {{.part = sim::Site::nic, .node = 2, .gpu = 3, .factor = 0.5}}}, Suite::acceptance));
  ASSERT_THAT(codes(comparison.troubles), ElementsAre("slow-link"));
  EXPECT_THAT(comparison.troubles[0].text, HasSubstr("node0003 GPU 3"));
}

TEST(Pairs, NeverMixLoads) {
  fabricvet::Run run = simulated({});
  EXPECT_THAT(compare(run).pairs, testing::Not(IsEmpty()));
  for (Measurement& row : run.measurements) {
    if (row.task.what.engine == Engine::nccl) row.task.what.load = Load::together;
  }
  const Comparison comparison = compare(run);
  EXPECT_THAT(comparison.pairs, IsEmpty());
  EXPECT_THAT(comparison.lacking, Contains(HasSubstr("--suite compare")));
}

TEST(Pairs, ASharedGpuGivesNoFigure) {
  fabricvet::Run run = simulated({});
  run.share_gpu = true;
  const Comparison comparison = compare(run);
  EXPECT_TRUE(comparison.pairs.empty() && comparison.collectives.empty() && comparison.curves.empty());
  EXPECT_THAT(comparison.lacking, ElementsAre(HasSubstr("--share-gpu")));
}

TEST(Curves, RecoverTheLinesThatMadeThem) {
  fabricvet::Run run{.inventory = sim::Simulator({}).inventory()};
  for (std::int64_t bytes = kKiB; bytes <= kGiB; bytes *= 4) {
    for (const auto& [engine, startup_us, gbps] : {std::tuple(Engine::ce, 10.0, 400.0), {Engine::sm, 2.0, 200.0}}) {
      const double time_us = startup_us + static_cast<double>(bytes) / gbps / 1e3;
      run.measurements.push_back(
          {.task = {.what = {.test = fabricvet::Test::p2p, .engine = engine, .bytes = bytes}, .src = 0, .dst = 1},
           .gbps = static_cast<double>(bytes) / time_us / 1e3,
           .time_us = time_us});
    }
  }
  const Comparison comparison = compare(run);
  ASSERT_EQ(comparison.curves.size(), 2U);
  EXPECT_NEAR(comparison.curves[0].startup_us, 10, 0.01);
  EXPECT_NEAR(comparison.curves[0].plateau_gbps, 400, 2);
  EXPECT_NEAR(static_cast<double>(comparison.curves[0].half_bytes), 4e6, 5e4);
  ASSERT_EQ(comparison.crossovers.size(), 1U);
  EXPECT_EQ(comparison.crossovers[0].faster.engine, Engine::ce);
  EXPECT_EQ(comparison.crossovers[0].bytes, 4 * kMiB);
}

}  // namespace
}  // namespace fabricvet::compare
