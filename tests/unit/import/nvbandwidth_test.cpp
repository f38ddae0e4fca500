#include <gtest/gtest.h>

#include "tables.hpp"

namespace fabricvet::import {
namespace {

const std::string kNvPairs = "   0   1\n 0 N/A 10.00\n 1 20.00 N/A\n";
const std::string kNvOtherPairs = "   0   1\n 0 N/A 30.00\n 1 40.00 N/A\n";
const std::string kNvRow = "   0   1\n 0 10.00 20.00\n";

std::string nv_banner(const std::string& version) { return "nvbandwidth Version: " + version + "\n"; }

std::string nv_test(const std::string& name, const std::string& cells) {
  return "Running " + name + ".\nmemcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n" + cells;
}

std::string nv_part(const std::string& part, const std::string& cells) {
  return "memcpy CE GPU(row) <-> GPU(column) " + part + " bandwidth (GB/s)\n" + cells + "\n";
}

TEST(Nvbandwidth, TheNameGivesTheCaseAndTheDirection) {
  const std::tuple<const char*, std::string, Told> tests[] = {
      {"host_to_device_memcpy_tma", kNvRow, {"host h2d tma 0>0 10", "host h2d tma 1>1 20"}},
      {"all_to_host_bidirectional_memcpy_sm",
       kNvRow,
       {"host d2h sm duplex together 0>0 10", "host d2h sm duplex together 1>1 20"}},
      {"device_local_copy", kNvRow, {"local ce 0>0 10", "local ce 1>1 20"}},
      {"host_device_latency_sm", kNvRow, {"latency chase sm pinned 0>0 0.01", "latency chase sm pinned 1>1 0.02"}},
      {"device_to_device_memcpy_write_sm", kNvPairs, {"p2p sm write 0>1 10", "p2p sm write 1>0 20"}},
      {"device_to_device_memcpy_read_ce", kNvPairs, {"p2p ce read 1>0 10", "p2p ce read 0>1 20"}},
      {"device_to_device_latency_sm", kNvPairs, {"latency chase sm read 1>0 0.01", "latency chase sm read 0>1 0.02"}},
      {"device_to_device_bidirectional_memcpy_read_ce",
       kNvPairs,
       {"p2p ce read duplex 1>0 10", "p2p ce read duplex 0>1 20"}},
      {"device_to_device_bidirectional_memcpy_write_sm",
       kNvPairs,
       {"p2p sm write duplex 0>1 5", "p2p sm write duplex 1>0 10"}},
  };
  for (const auto& [name, cells, figures] : tests) {
    const Transcript run = sole_run(nv_test(name, cells) + "\nSUM " + name + " 30.00\n");
    EXPECT_EQ(figures_told(run), figures) << name;
    EXPECT_EQ(kinds_told(run), Told{}) << name;
  }
}

TEST(Nvbandwidth, AFanIsSharedAmongItsPairs) {
  const auto fan = [](const char* version, const char* name) {
    return figures_told(sole_run(nv_banner(version) + nv_test(name, "0 1 2\n0 N/A 50.00 N/A\n")));
  };
  EXPECT_EQ(fan("v0.8", "all_to_one_write_ce"), (Told{"p2p ce write fan_in 0>1 25", "p2p ce write fan_in 2>1 25"}));
  EXPECT_EQ(fan("v0.8", "all_to_one_read_ce"), (Told{"p2p ce read fan_out 1>0 25", "p2p ce read fan_out 1>2 25"}));
  EXPECT_EQ(fan("v0.8", "one_to_all_write_sm"), (Told{"p2p sm write fan_out 1>0 25", "p2p sm write fan_out 1>2 25"}));
  EXPECT_EQ(fan("v0.4", "one_to_all_read_sm"), (Told{"p2p sm read fan_in 0>1 25", "p2p sm read fan_in 2>1 25"}));
  EXPECT_EQ(fan("v0.8", "one_to_all_read_sm"), (Told{"p2p sm write fan_in 0>1 25", "p2p sm write fan_in 2>1 25"}));
}

TEST(Nvbandwidth, AFanLeavesOutPairsWithoutAccess) {
  const Transcript run =
      sole_run(nv_test("device_to_device_memcpy_write_ce", "0 1 2\n0 N/A 9.00 N/A\n1 9.00 N/A N/A\n2 N/A N/A N/A\n") +
               nv_test("all_to_one_write_ce", "0 1 2\n0 7.00 8.00 N/A\n"));
  EXPECT_EQ(figures_told(run), (Told{"p2p ce write 0>1 9", "p2p ce write 1>0 9", "p2p ce write fan_in 1>0 7",
                                     "p2p ce write fan_in 0>1 8"}));
}

TEST(Nvbandwidth, ThreeBlocksAreTwoDirections) {
  const std::string start = "Running device_to_device_bidirectional_memcpy_write_ce.\n" + nv_part("Write1", kNvPairs);
  const std::string total = nv_part("Total", "0 1\n0 N/A 40.00\n1 60.00 N/A\n");
  const Transcript run = sole_run(start + nv_part("Write2", kNvOtherPairs) + total);
  EXPECT_EQ(figures_told(run), (Told{"p2p ce write duplex 1>0 10", "p2p ce write duplex 0>1 20",
                                     "p2p ce write duplex 0>1 30", "p2p ce write duplex 1>0 40"}));
  EXPECT_EQ(kinds_told(run), Told{});
  EXPECT_EQ(sole_run(start + nv_part("Write2", "0 1\n0 N/A 20.00\n1 10.00 N/A\n") + total).figures.size(), 2);
  EXPECT_EQ(figures_told(sole_run(total + "SUM device_to_device_bidirectional_memcpy_write_ce_total 100.00\n")),
            (Told{"p2p ce write duplex 0>1 20", "p2p ce write duplex 1>0 30"}));
}

TEST(Nvbandwidth, ATableWithoutItsRunningLine) {
  const std::string title = "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n";
  EXPECT_EQ(figures_told(sole_run(title + kNvPairs)), (Told{"p2p ce write 0>1 10", "p2p ce write 1>0 20"}));
  EXPECT_EQ(figures_told(sole_run(title + kNvPairs + "&&&& PERF device_to_device_memcpy_read_sm 30.00 +GB/s\n")),
            (Told{"p2p sm read 1>0 10", "p2p sm read 0>1 20"}));
  EXPECT_EQ(kinds_told(sole_run("memcpy CE CPU(row) <-> GPU(column) bandwidth (GB/s)\n" + kNvRow)), Told{"unread"});
}

TEST(Nvbandwidth, VersionsChangeWhatCellsMean) {
  const std::string name = "device_to_device_memcpy_write_ce";
  EXPECT_EQ(figures_told(sole_run(nv_banner("v0.1") + nv_test(name, "0 1\n0 0.00 0.00\n1 5.00 0.00\n"))),
            Told{"p2p ce write 1>0 5"});
  EXPECT_EQ(figures_told(sole_run(nv_banner("v0.10.0") + nv_test(name, "0 1\n0 N/A 0.00\n1 5.00 N/A\n"))),
            (Told{"p2p ce write 0>1 0", "p2p ce write 1>0 5"}));
  const Transcript run = sole_run(nv_banner("v0.6") + nv_test("device_to_device_latency_sm", kNvPairs));
  EXPECT_EQ(figures_told(run), Told{});
  EXPECT_EQ(kinds_told(run), Told{"remark"});
}

TEST(Nvbandwidth, RanksAreFoundOnTheirHosts) {
  const Transcript run = sole_run(nv_banner("v0.8") +
                                  "Process 0 (left): device 2: Model A (00000000:1b:00)\n"
                                  "Process 1 (right): device 3: Model A (00000000:1c:00)\n" +
                                  nv_test("multinode_device_to_device_memcpy_write_ce", kNvPairs) +
                                  "Running multinode_bisect_write_ce.\nBisect benchmarking, simultaneous write CE BW\n"
                                  "  0\n0-> 1 7.00\n1-> 0 8.00\n");
  EXPECT_EQ(figures_told(run), (Told{"rack ce write 2>3 10", "rack ce write 3>2 20", "rack ce write together 3>2 7",
                                     "rack ce write together 2>3 8"}));
  EXPECT_EQ(run.devices.at(1).host, "right");
  EXPECT_EQ(kinds_told(run), Told{});
}

TEST(Nvbandwidth, EventsAfterAWholeTest) {
  const std::string start = nv_banner("v0.8") + "box7\nDevice 0: Model A (00000000:1b:00)\nDevice 1: Model A\n\n" +
                            nv_test("device_local_copy", kNvRow);
  const std::pair<std::string, const char*> endings[] = {
      {"SUM device_local_copy 30.10\n", "unread"},
      {"Waived: \nWaiving all_to_one_read_ce.\n", "remark"},
      {nv_test("device_to_device_broadcast_sm", kNvRow), "remark"},
      {"Running host_to_device_memcpy_ce.\n", "died"},
      {"[CUDA_ERROR_UNKNOWN] unknown error in expression cuInit(0) in main() : a.cpp:1\n", "died"},
      {" Invalid value when checking the pattern at 0x10\n", "wrong_data"},
  };
  for (const auto& [ending, kind] : endings) {
    const Transcript run = sole_run(start + ending);
    EXPECT_EQ(run.figures.size(), 2) << ending;
    EXPECT_EQ(kinds_told(run), Told{kind}) << ending;
    EXPECT_EQ(run.devices.at(1).host, "box7");
    EXPECT_EQ(run.devices.at(0).pci, "0000:1b:00.0");
  }
}

const std::string kNvJson = R"j({"nvbandwidth": {
  "GPU Device list": ["0: Model A (00000000:1b:00): (box7)", "1: Model A (00000000:1c:00): (box7)"],
  "git_version": "v0.8",
  "testcases": [
    {"bandwidth_matrix": [["N/A", "1.5"], ["2", "N/A"], ["N/A", "3"], ["4", "N/A"], ["N/A", "4.5"], ["6", "N/A"]],
     "name": "device_to_device_bidirectional_memcpy_read_sm", "status": "Passed", "sum": 10.5},
)j";

TEST(NvbandwidthJson, StackedMatricesAreSplit) {
  const Transcript run = sole_run(kNvJson + R"({"name": "all_to_one_read_ce", "status": "Waived"}]}})");
  EXPECT_EQ(figures_told(run), (Told{"p2p sm read duplex 1>0 1.5", "p2p sm read duplex 0>1 2",
                                     "p2p sm read duplex 0>1 3", "p2p sm read duplex 1>0 4"}));
  EXPECT_EQ(kinds_told(run), Told{"remark"});
  EXPECT_EQ(run.devices.at(1).host, "box7");
  EXPECT_EQ(run.devices.at(1).model, "Model A");
}

TEST(NvbandwidthJson, WholeCasesOutliveABadOne) {
  const std::pair<const char*, const char*> endings[] = {
      {R"({"bandwidth_matrix": [["7", "8)", "died"},
      {R"({"name": "device_local_copy", "status": "Running"}]}})", "died"},
      {R"({"bandwidth_matrix": [["inf", "nan"]], "name": "device_local_copy", "status": "Passed"}]}})", "unread"},
  };
  for (const auto& [ending, kind] : endings) {
    const Transcript run = sole_run(kNvJson + ending);
    EXPECT_EQ(run.figures.size(), 4) << ending;
    EXPECT_EQ(kinds_told(run), Told{kind}) << ending;
  }
}

TEST(NvbandwidthJson, AMismatchAheadOfItCounts) {
  const auto runs = transcripts_of(" Invalid value when checking the pattern at 0x10\n" + kNvJson);
  EXPECT_EQ(kinds_told(runs.at(0)), Told{"wrong_data"});
}

}  // namespace
}  // namespace fabricvet::import
