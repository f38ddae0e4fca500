#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "model/units.hpp"
#include "report/csv.hpp"
#include "report/summary.hpp"
#include "topology/totals.hpp"

namespace fabricvet::report {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using topology::node_totals;

constexpr Case kHost{.test = Test::host, .op = Op::h2d, .memory = Memory::pinned, .load = Load::alone, .bytes = kMiB};
constexpr Case kPair{.test = Test::p2p, .initiator = Initiator::src, .load = Load::alone, .bytes = kMiB};
constexpr Case kPing{.test = Test::net, .op = Op::pingpong, .engine = Engine::mpi, .bytes = 8};
constexpr Case kSum{
    .test = Test::collective, .op = Op::all_reduce, .engine = Engine::nccl, .scope = Scope::node, .bytes = kMiB};

struct Sample {
  Run run;

  Sample(int nodes, int gpus) {
    run.complete = true;
    for (int node = 0; node < nodes; ++node) {
      run.inventory.nodes.push_back({.name = fmt::format("n{}", node)});
      for (int gpu = 0; gpu < gpus; ++gpu) run.inventory.ranks.push_back({.node = node, .gpu = gpu});
    }
  }

  Measurement& add(const Case& what, int src, int dst, double figure) {
    Measurement row{.task = {.what = what, .src = src, .dst = dst}, .settled = true, .wrong_bytes = 0};
    (is_latency(what) ? row.time_us : row.gbps) = figure;
    return run.measurements.emplace_back(row);
  }

  Measurement& add_group(const Case& what, int group, double algbw) {
    Measurement& row = add(what, -1, -1, algbw);
    row.task.group = group;
    row.ranks = 4;
    row.busbw_gbps = 1.5 * algbw;
    row.time_us = 20;
    return row;
  }

  [[nodiscard]] std::string text(void (*writer)(const Run&, std::ostream&) = write_summary) const {
    std::ostringstream out;
    writer(run, out);
    return out.str();
  }
};

TEST(Csv, HasTheContractsColumnsAndEndsThatFollowTheData) {
  Sample sample(2, 2);
  sample.add(kHost, 3, 3, 48.5);
  sample.add_group(kSum, 1, 100);
  sample.add_group(kSum, 0, 100).task.what.scope = Scope::world;
  const std::string csv = sample.text(write_csv);
  EXPECT_THAT(csv, StartsWith("test,op,engine,src_node,src_gpu,dst_node,dst_gpu,scope,group,initiator,route,memory,"
                              "threads,load,duplex,bytes,gbps,busbw_gbps,time_us,wrong_bytes,round,attempt,settled,"
                              "status,dtype,redop,tool,in_place,graph,numa,src_rank,dst_rank,clocks_moved,"));
  EXPECT_THAT(csv,
              HasSubstr(",source,share_gpu,queue_pairs,first_node,node_count,src_nic_index,dst_nic_index,flow_"
                        "label,src_transport,dst_transport,p99_us,slowdown,p99_slowdown,buffers\r\nhost,h2d,ce,n1,,"
                        "n1,1,,,,,pinned,,alone,0,1048576,48.5,,,0,0,0,1,ok,"));
  EXPECT_THAT(csv, HasSubstr(",cuda,0,,,,,,,,,,,,\r\ncollective,all_reduce,nccl,n1,,n1,,node,1,"));
  EXPECT_THAT(csv, HasSubstr("nccl,,,,,world,0,"));
}

TEST(Csv, TextStaysText) {
  Sample sample(1, 1);
  sample.run.inventory.nodes[0].name = "=1+1";
  sample.add(kHost, 0, 0, 1).reason = "@a \"b\",\nc";
  EXPECT_THAT(sample.text(write_csv), HasSubstr(",'=1+1,"));
  EXPECT_THAT(sample.text(write_csv), HasSubstr(",\"'@a \"\"b\"\",\nc\","));
}

TEST(Summary, SimulatedFiguresSaySoFirst) {
  Sample sample(1, 1);
  sample.add(kHost, 0, 0, 48);
  EXPECT_THAT(sample.text(), Not(HasSubstr("SIMULATED")));
  sample.run.source = Source::simulated;
  EXPECT_THAT(sample.text(), StartsWith("SIMULATED"));
}

TEST(Totals, AddRatesWithinEachSample) {
  Sample sample(1, 2);
  Case what = kHost;
  what.load = Load::together;
  what.bytes = 12000;
  sample.add(what, 0, 0, 6).samples_us = {1, 2, 12};  // 12, 6 and 1 GB/s.
  sample.add(what, 1, 1, 2).samples_us = {12, 6, 1};  // The sums are 13, 8 and 13; the medians add up to 8.
  ASSERT_EQ(node_totals(sample.run).size(), 1U);
  EXPECT_DOUBLE_EQ(node_totals(sample.run)[0].gbps, 13);
  EXPECT_THAT(sample.text(), ContainsRegex("h2d ce together .* 6.00 +2.00 +13.0\n"));
  sample.run.measurements[1].samples_us.pop_back();
  EXPECT_DOUBLE_EQ(node_totals(sample.run)[0].gbps, 10.5) << "the two intervals that both have";
  sample.run.measurements[1].samples_us.clear();
  EXPECT_TRUE(std::isnan(node_totals(sample.run)[0].gbps));
}

TEST(Totals, TheTableSaysHowManyNodesHaveOne) {
  Sample sample(3, 2);
  Case what = kHost;
  what.load = Load::together;
  what.bytes = 12000;
  for (int rank = 0; rank < 6; ++rank) sample.add(what, rank, rank, 6).samples_us.assign(3 + rank, 2);
  EXPECT_THAT(sample.text(), ContainsRegex("node total +3 +12.0 +12.0 +12.0 "));
  sample.run.measurements[5].status = Status::timeout;
  EXPECT_THAT(sample.text(), ContainsRegex("node total +2/3 "));

  Measurement& retest = sample.add(what, 0, 0, 6);
  retest.task.attempt = retest.task.round = 1;
  retest.samples_us = {2};
  EXPECT_THAT(sample.text(), ContainsRegex("node total +2/3 +12.0 ")) << "one GPU's retest is no node's total";
}

TEST(Summary, OneNodeHasMatricesWithMarks) {
  Sample sample(1, 2);
  sample.add(kPair, 0, 1, 370).settled = false;
  sample.add(kPair, 1, 0, 185).throttle = 0x4;
  sample.add(kHost, 0, 0, 48).throttle = 0x1;  // Idle, which holds nothing back.
  EXPECT_THAT(sample.text(), ContainsRegex("p2p ce write, 1 MiB, GB/s\n.*GPU 0 +- +370~\n +GPU 1 +185! +-\n"));
  EXPECT_THAT(sample.text(), HasSubstr("! GPU throttled (1 of 3)"));
  sample.run.source = Source::cpu;
  EXPECT_THAT(sample.text(), ContainsRegex("rank 0 +- +370"));
}

TEST(Summary, ManyNodesNameTheWorstPart) {
  Sample sample(3, 1);
  for (int node = 0; node < 3; ++node) {
    sample.add(kHost, node, node, 10 + node);
    sample.add(kPing, node, (node + 1) % 3, 2 + node);
  }
  EXPECT_THAT(sample.text(), ContainsRegex("h2d ce +1 MiB +3 +10.0 +11.0 +12.0 +n0 GPU 0\n"));
  EXPECT_THAT(sample.text(), ContainsRegex("8 B +3 +2.00 +3.00 +4.00 +n2 GPU 0 -> n0 GPU 0\n"));
}

TEST(Summary, ARetestReplacesAFigureButNotWrongBytes) {
  Sample sample(1, 2);
  sample.add(kPair, 0, 1, 111).wrong_bytes = 7;
  sample.add(kPair, 0, 1, 222).task.attempt = 1;
  EXPECT_THAT(sample.text(), HasSubstr("222r"));
  EXPECT_THAT(sample.text(), Not(HasSubstr("111")));
  EXPECT_THAT(sample.text(), HasSubstr("n0 GPU 0 -> 1, 7 wrong bytes"));
}

TEST(Summary, SweepsHaveALineForEachSize) {
  Sample sample(1, 4);
  for (int i = 0; i < 6; ++i) {
    Case what = kSum;
    what.bytes = kKiB << i;
    sample.add_group(what, 0, 10 + i);
    what.op = Op::gather;
    what.bytes -= 16;
    sample.add_group(what, 0, 20 + i);
  }
  EXPECT_THAT(sample.text(), ContainsRegex("size +all_reduce +gather\n +1 KiB +15.0 +30.0\n +2 KiB"));
  EXPECT_THAT(sample.text(), ContainsRegex("all_reduce nccl node +32 KiB +4 +15.0 +22.5 +20.0\n"));
}

TEST(Summary, ASharedGpuShowsCountsAndNoSpeed) {
  Sample sample(1, 2);
  sample.run.share_gpu = true;
  sample.add(kPair, 0, 1, 777);
  EXPECT_THAT(sample.text(), ContainsRegex("functional check.*p2p copy +1 +1 +0 +0 +0\n"));
  EXPECT_THAT(sample.text(), Not(HasSubstr("777")));
}

TEST(Summary, AnyRunFitsTheWidthAndKeepsControlCharactersOut) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::size_t count) { return static_cast<int>(random() % count); };
    Sample sample(1 + below(2), 1 + below(18));
    sample.run.inventory.nodes[0].name = "\x1b[2J" + std::string(below(120), 'n');
    for (Rank& rank : sample.run.inventory.ranks) rank.domain.uuid = sample.run.inventory.nodes[0].name;
    for (int i = 0; i < 20; ++i) {
      Case what;
      Case::fields(what, [&]<class T>(const char*, T& value, const char*) {
        if constexpr (std::is_enum_v<T>) value = static_cast<T>(below(kNames<T>.size()));
        if constexpr (std::is_same_v<T, bool>) value = below(2) == 1;
      });
      if (what.scope == Scope::rack && sample.run.inventory.nodes.size() == 1) what.scope = Scope::world;
      for (int size = below(8); size >= 0; --size) {
        what.bytes = 8 << size;
        const std::size_t ranks = sample.run.inventory.ranks.size();
        Measurement& row = what.test == fabricvet::Test::collective
                               ? sample.add_group(what, 0, 5)
                               : sample.add(what, below(ranks), below(ranks), below(100000) / 100.0);
        if (below(4) == 0) row.status = static_cast<Status>(below(5));
        row.reason = std::string(below(600), 'x') + "\r\n";
      }
    }
    const std::string text = sample.text();
    EXPECT_EQ(text.find_first_of("\x1b\r"), std::string::npos);
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) ASSERT_LE(line.size(), 100U) << "seed " << seed << ": " << line;
  }
}

}  // namespace
}  // namespace fabricvet::report
