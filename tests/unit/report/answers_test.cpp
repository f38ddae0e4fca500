#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "model/units.hpp"
#include "report/summary.hpp"

namespace fabricvet::report {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr Case kUpload{.test = Test::host, .op = Op::h2d, .memory = Memory::pinned, .load = Load::alone, .bytes = kMiB};
constexpr Case kStaged{
    .test = Test::p2p, .initiator = Initiator::src, .route = Route::staged, .load = Load::alone, .bytes = kMiB};

struct Planted {
  Run run;

  explicit Planted(int gpus, int nodes = 1) {
    for (int node = 0; node < nodes; ++node) {
      run.inventory.nodes.push_back({.name = fmt::format("n{}", node)});
      for (int gpu = 0; gpu < gpus; ++gpu) run.inventory.ranks.push_back({.node = node, .gpu = gpu});
    }
  }

  Measurement& add(const Case& what, int src, int dst, double figure, int round = 0) {
    Measurement row{.task = {.what = what, .round = round, .src = src, .dst = dst}, .wrong_bytes = 0};
    row.samples_us.assign(
        5, static_cast<float>(is_latency(what) ? figure : static_cast<double>(what.bytes) / figure / 1e3));
    derive_figures(row);
    return run.measurements.emplace_back(row);
  }

  /// The summary with its line breaks and padding taken out.
  [[nodiscard]] std::string prose() const {
    std::stringstream text;
    write_summary(run, text);
    std::string joined;
    for (std::string word; text >> word;) joined.append(word).push_back(' ');
    return joined;
  }
};

std::string latency_prose(double sm) {
  Planted planted(2);
  planted.add({.test = Test::latency, .op = Op::launch, .engine = Engine::sm}, 0, 0, 2);
  Case what{.test = Test::latency, .initiator = Initiator::src, .route = Route::direct, .bytes = 16};
  planted.add(what, 0, 1, 2.7).enqueue_us = 3;
  what.engine = Engine::sm;
  planted.add(what, 0, 1, sm).enqueue_us = 5;
  what.op = Op::chase;
  what.initiator = Initiator::dst;
  planted.add(what, 0, 1, 0.9);
  return planted.prose();
}

TEST(Answers, LatencyComesApartIntoSpacingAndRoundTrip) {
  EXPECT_THAT(latency_prose(4.4), HasSubstr("between peers 2.70 4.40 2.00 0.900 3.00 5.00"));
  EXPECT_THAT(latency_prose(4.4),
              HasSubstr("1.70 us slower than the copy engine's. Of the SM copy's 4.40 us, 2.00 (45%)"));
  EXPECT_THAT(latency_prose(4.4), HasSubstr("One round trip takes 0.900 us"));
  EXPECT_THAT(latency_prose(1.5), HasSubstr("1.20 us faster than the copy engine's. It takes no longer"));
  EXPECT_THAT(latency_prose(2.7), HasSubstr("take the same time"));
}

std::string staging_prose(double staged) {
  Planted planted(1);
  const auto add = [&](Op op, Memory memory, int threads, double gbps) {
    const Engine engine = op == Op::h2d ? Engine::ce : Engine::cpu;
    planted.add(
        {.test = Test::staging, .op = op, .engine = engine, .memory = memory, .threads = threads, .bytes = 100'000'000},
        0, 0, gbps);
  };
  add(Op::h2d, Memory::pinned, -1, 50);
  add(Op::h2d, Memory::pageable, -1, 8);
  add(Op::h2d, Memory::registered, -1, 12.5);
  add(Op::h2d, Memory::staged, 8, staged);
  add(Op::pin, Memory::pageable, -1, 25);
  add(Op::unpin, Memory::pageable, -1, 50);
  add(Op::memcpy, Memory::pageable, 1, 11);
  return planted.prose();
}

TEST(Answers, StagingNamesTheWinnerAndTheLimit) {
  EXPECT_THAT(staging_prose(45.5), HasSubstr("staged with 8 threads wins, at 91% of pinned: the link is the limit"));
  EXPECT_THAT(staging_prose(45.5), HasSubstr("from use 31 of"));  // 6 ms to repay, at 0.198 ms a use.
  EXPECT_THAT(staging_prose(10), HasSubstr("registered wins, at 25% of pinned: the host is the limit"));
  EXPECT_THAT(staging_prose(10), HasSubstr("Registering takes 4.00 ms, the copy 2.00 ms and unregistering 2.00 ms"));
  EXPECT_THAT(staging_prose(50), HasSubstr("never faster than"));
}

Planted staged_pairs(double with_last) {
  Planted planted(3);
  int round = 0;
  for (const bool duplex : {false, true}) {
    Case what = kStaged;
    what.duplex = duplex;
    for (const auto& [a, b] : {std::pair{0, 1}, {0, 2}, {1, 2}}) {
      planted.add(what, a, b, b == 2 ? with_last : 20, ++round);
      planted.add(what, b, a, b == 2 ? with_last : 20, round);
    }
  }
  return planted;
}

TEST(Answers, TheSlowestStagedPairIsSetApart) {
  EXPECT_THAT(staged_pairs(19.5).prose(), HasSubstr("One way, the pairs are about equal: 19.5 to 20.0"));
  Planted planted = staged_pairs(10);
  EXPECT_THAT(planted.prose(), HasSubstr("Every pair with n0 GPU 2 is slow"));
  EXPECT_THAT(planted.prose(), HasSubstr("both directions 20.0 GB/s"));
  for (Rank& rank : planted.run.inventory.ranks) {
    rank.numa = rank.gpu / 2;
    rank.pci_path = rank.gpu < 2 ? "pci0000:00/0000:00:01.0" : "pci0000:80/0000:80:01.0";
  }
  EXPECT_THAT(planted.prose(), HasSubstr("placement is different: across NUMA nodes"));
  EXPECT_THAT(planted.prose(), HasSubstr("n0 GPU 0 -> 1 20.0 20.0 - same switch"));
  planted.run.share_gpu = true;
  EXPECT_THAT(planted.prose(), HasSubstr("The staged route was verified in 12 measurements"));
  EXPECT_THAT(planted.prose(), Not(HasSubstr("GB/s")));
  planted.run.measurements[0].wrong_bytes = 1;
  EXPECT_THAT(planted.prose(), Not(HasSubstr("route was verified")));
}

TEST(Answers, TheFirstPassIsHeldAgainstTheLaterOnes) {
  Planted planted(1);
  planted.run.inventory.ranks[0] = {.idle_sm_mhz = 345, .warm_sm_mhz = 1980, .warm_up_ms = 80};
  for (int round = 0; round < 3; ++round) planted.add(kUpload, 0, 0, 50, round).sm_mhz = 1980;
  EXPECT_THAT(planted.prose(), HasSubstr("from 345 to 1980 MHz in 80 ms of warm-up. The first pass followed a cold"));
  EXPECT_THAT(planted.prose(), HasSubstr("gives the same figures"));
  EXPECT_THAT(planted.prose(), HasSubstr("No clock changed"));
  planted.run.inventory.ranks[0].idle_sm_mhz = 1980;
  planted.run.measurements[0].gbps = 40;
  planted.run.measurements[0].throttle = 0x5;
  EXPECT_THAT(planted.prose(), HasSubstr("not a cold start"));
  EXPECT_THAT(planted.prose(), HasSubstr("differs from the later ones in 1 of 1"));
  EXPECT_THAT(planted.prose(), HasSubstr("round 0: power cap."));
  EXPECT_THAT(planted.prose(), HasSubstr("h2d ce 1 MiB 50.0 "));  // The table has the median pass.
}

std::string sharing_prose(double loaded, int nodes) {
  Planted planted(4, nodes);
  Case together = kUpload;
  together.load = Load::together;
  Case pair = kUpload;
  pair.load = Load::pair;
  for (int a = 0; a < 4 * nodes; ++a) {
    planted.add(kUpload, a, a, 50, a % 4);
    planted.add(together, a, a, loaded, 4);
    for (int b = a + 1; b / 4 == a / 4; ++b) {
      for (const int rank : {a, b}) planted.add(pair, rank, rank, a / 2 == b / 2 ? loaded : 49, 5 + a % 4 * 4 + b % 4);
    }
  }
  return planted.prose();
}

TEST(Answers, PairsUnderLoadRevealSharedUplinks) {
  EXPECT_THAT(sharing_prose(25, 1), HasSubstr("GPUs 0, 1 share an uplink; GPUs 2, 3 share an uplink."));
  EXPECT_THAT(sharing_prose(25, 1), HasSubstr("is 100 GB/s over one common interval: 50% of the 200"));
  EXPECT_THAT(sharing_prose(47, 3), HasSubstr("On n[0-2], no two GPUs share an uplink."));
  Planted single(1);
  single.add(kUpload, 0, 0, 50);
  single.run.provenance["command"] = "fabricvet run --load alone,together,pair --engine ce";
  EXPECT_THAT(single.prose(), HasSubstr("nothing to share"));
}

TEST(Answers, AnOrdinaryRunAsksNothing) {
  Planted planted(2);
  planted.add(kUpload, 0, 0, 50);
  planted.add(kUpload, 0, 0, 50, 9).task.attempt = 1;
  planted.add(kStaged, 0, 1, 20);
  EXPECT_THAT(planted.prose(), Not(HasSubstr("?")));
}

TEST(Tables, ShowDuplexSumsFanTotalsAndWhatNcclUsed) {
  Planted planted(3);
  Case host = kUpload;
  host.duplex = true;
  planted.add(host, 0, 0, 40);
  host.op = Op::d2h;
  planted.add(host, 0, 0, 45);
  for (const int src : {1, 2}) {
    Measurement& row = planted.add(
        {.test = fabricvet::Test::p2p, .engine = Engine::nccl, .load = Load::fan_in, .bytes = kMiB}, src, 0, 150, 1);
    row.transport = "P2P/CUMEM";
    row.channels = 8;
  }
  EXPECT_THAT(planted.prose(), HasSubstr("both directions 85.0"));
  EXPECT_THAT(planted.prose(), HasSubstr("via P2P/CUMEM; channels 8 node total 300"));
}

}  // namespace
}  // namespace fabricvet::report
