#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <functional>

#include "pairs.hpp"

namespace fabricvet::import {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string job_start(std::string_view host) {
  return fmt::format(
      "# nThread 1 nGpus 2 minBytes 32000000 maxBytes 32000000 step: 2(factor) validation: 1\n#\n"
      "#  Rank 0 Group 0 Pid 7 on {0} device 0 [0000:0a:00] Some GPU\n"
      "#  Rank 1 Group 0 Pid 7 on {0} device 1 [0000:0b:00] Some GPU\n",
      host);
}

std::string job_table(double gbps) {
  return fmt::format(
      "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
      "32000000 8000000 float sum -1 {0:.1f} {1:.2f} {1:.2f} 0 {0:.1f} {1:.2f} {1:.2f} 0\n"
      "# Out of bounds values : 0 OK\n# Avg bus bandwidth : {1:.2f}\n",
      32000 / gbps, gbps);
}

/// Each run as "n1 100": its nodes and its first figure.
std::vector<std::string> runs_in(const std::string& log) {
  const auto run = imported({{"job.log", log}});
  std::vector<std::string> told = faults_of(run);
  for (std::size_t i = 0; i < run.logs.size(); ++i) {
    const Log& each = run.logs[i];
    const auto row = std::ranges::find(run.measurements, i, [](const Measurement& one) { return one.task.round; });
    told.push_back(fmt::format("{} {:g}",
                               fmt::join(each.node < 0 ? nodes_of_world(run.inventory, each.group)
                                                       : std::vector{run.inventory.nodes[each.node].name},
                                         ","),
                               row == run.measurements.end() ? 0 : row->gbps));
  }
  return told;
}

TEST(Streams, ProcessesInOneStreamAreRunsOfTheirOwn) {
  const std::string starts = job_start("n1") + job_start("n2");
  EXPECT_THAT(runs_in(starts + job_table(100) + job_table(101)), ElementsAre("n1 100", "n2 101"));
  EXPECT_THAT(runs_in(starts + job_table(100) + job_table(50)), ElementsAre("n1,n2 100", "n1,n2 50"))
      << "either may be the slow one";
}

TEST(Streams, AnyPrefixIsLearntAndKeepsWritersApart) {
  const std::vector<std::function<std::string(int, int)>> launchers{
      [](int writer, int) {
        return writer == 0 ? "(head, rank=0, pid=38) [1,0]<stdout>:"
                           : "(worker1, rank=1, pid=27, ip=10.0.0.2) [1,0]<stdout>:";
      },
      [](int writer, int line) { return fmt::format("task/{} at {}s => ", writer, line * 7); },
      [](int writer, int line) { return fmt::format("12:00:{:02} {{job {}}} 0: ", line, writer); }};
  const std::array logs{job_start("n1") + job_table(100), job_start("n2") + job_table(50)};
  for (const auto& prefix : launchers) {
    std::string mixed;
    std::string alone;
    for (int line = 0; line < 8; ++line) {
      for (const int writer : {0, 1})
        mixed += prefix(writer, line) + std::string(split(logs.at(writer), '\n').at(line)) + "\n";
      alone += prefix(0, line) + std::string(split(logs[0], '\n').at(line)) + "\n";
    }
    EXPECT_THAT(runs_in(alone), ElementsAre("n1 100")) << alone;
    EXPECT_THAT(runs_in(mixed), ElementsAre("n1 100", "n2 50")) << mixed;
  }
}

TEST(Streams, ProseBeforeABannerIsNoPrefix) {
  EXPECT_THAT(runs_in("Run 1: " + job_start("n1") + job_table(100) + "Run 2: " + job_start("n2") + job_table(50)),
              ElementsAre("n1 100", "n2 50"));
}

TEST(Streams, AHostsNameCountsAcrossEmptyLinesAndCommands) {
  const std::string log = log_named("p2p_sample.txt");
  const std::string p2p = log.substr(log.find("[P2P"));
  for (const char* above : {"n7.example.org\n\n", "Hostname: n7\n+ ./test\n", "n7\n------------\n"}) {
    const auto run = imported({{"task1.log", above + p2p}, {"task2.log", "n7\n" + p2p}});
    ASSERT_EQ(run.inventory.nodes.size(), 1U) << above;
    EXPECT_EQ(run.inventory.nodes[0].name, "n7");
  }
  EXPECT_EQ(imported({{"task1.log", "n7\nwas slow, unlike this one\n" + p2p}}).inventory.nodes.at(0).name, "task1");
}

TEST(Streams, ARunHasTheSettingsThatItsLogShows) {
  const std::string job = job_start("n1") + job_table(100);
  const auto run =
      imported({{"job.log", "+ export FI_PROVIDER=cxi NCCL_DEBUG=INFO TOKEN=x\nmpirun -x NCCL_ALGO='Ring' a.out\n" +
                                job + job + "unset FI_PROVIDER\n" + job}});
  EXPECT_EQ(run.logs.at(0).settings, "FI_PROVIDER=cxi\nNCCL_ALGO=Ring");
  EXPECT_EQ(run.logs.at(1).settings, "FI_PROVIDER=cxi");
  EXPECT_THAT(run.logs.at(2).settings, IsEmpty());
}

}  // namespace
}  // namespace fabricvet::import
