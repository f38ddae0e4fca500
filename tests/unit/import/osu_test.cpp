#include <gmock/gmock.h>

#include "model/error.hpp"
#include "pairs.hpp"

namespace fabricvet::import {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const std::string kOsuBw = "# OSU MPI Bandwidth Test v5.9\n# Size Bandwidth (MB/s)\n1 2.00\n4194304 12345.67\n";

fabricvet::Run osu_log(const std::string& text) { return imported({{"n1-n2.log", text}}); }

TEST(Osu, ReadsRatesInDecimalUnitsOneWayAndTheHostsOfTheCommand) {
  const auto run = osu_log(log_named("osu.txt"));
  EXPECT_THAT(transfers_of(run),
              ElementsAre("elm1/>elm2/ 0.001", "elm2/>elm1/ 0.001", "elm1/>elm2/ 15", "elm2/>elm1/ 15",
                          "elm1/>elm2/ 24", "elm2/>elm1/ 24", "elm1/>elm2/ 1.5", "elm1/>elm2/ 180.25"));
  EXPECT_EQ(run.measurements.front().task.what.memory, Memory::device);
  EXPECT_EQ(run.measurements.front().wrong_bytes, 0);
  EXPECT_EQ(run.measurements.back().wrong_bytes, -1);
  EXPECT_THAT(faults_of(run), IsEmpty());
}

TEST(Osu, SeveralPairsAreOneRowWithTheirSum) {
  const auto run = osu_log(
      "# OSU MPI Multiple Bandwidth / Message Rate Test v5.7\n# [ pairs: 4 ] [ window size: 64 ]\n"
      "# Size MB/s Messages/s\n4194304 40000.00 9536.74\n");
  EXPECT_THAT(transfers_of(run), ElementsAre("n1/>n2/ 40"));
  EXPECT_EQ(run.measurements.at(0).task.what.threads, 4);
  EXPECT_EQ(run.measurements.at(0).task.what.load, Load::together);
}

TEST(Osu, TwoRanksOfOneHostUseNoNetwork) {
  for (const char* command : {"mpirun -H n3:2 osu_bw\n", "srun -N 1 -n 2 osu_bw\n"}) {
    const auto run = osu_log(command + kOsuBw);
    EXPECT_EQ(run.inventory.nodes.size(), 1U);
    EXPECT_EQ(run.measurements.at(0).task.what.test, fabricvet::Test::p2p);
  }
}

TEST(Osu, SaysWhatWentWrongAndWhere) {
  EXPECT_THAT(faults_of(osu_log(kOsuBw.substr(0, kOsuBw.size() - 5))), ElementsAre("died 4"));
  EXPECT_THAT(faults_of(osu_log(kOsuBw.substr(0, kOsuBw.size() - 1))), IsEmpty());
  EXPECT_THAT(faults_of(osu_log("# OSU MPI Latency Test\n")), ElementsAre("died 1"));
  EXPECT_THAT(faults_of(osu_log(replaced(kOsuBw, "4194304 12345.67", "mpirun noticed that rank 1 died"))),
              ElementsAre("died 4"));
  EXPECT_THAT(faults_of(osu_log(replaced(kOsuBw, "2.00", "2,00"))), ElementsAre("unread 3"));
  EXPECT_EQ(osu_log(replaced(log_named("osu.txt"), "Pass", "Fail")).measurements.at(0).status, Status::corrupt);
}

TEST(Osu, OtherTestsAreNeverTakenForPairs) {
  for (const char* title : {"MPI Allreduce Latency", "MPI_Put Bandwidth", "OpenSHMEM Put"}) {
    const std::string other = replaced(kOsuBw, "MPI Bandwidth", title);
    EXPECT_THROW(osu_log(other), UsageError) << title;
    EXPECT_EQ(osu_log(other + kOsuBw).measurements.size(), 2U) << title;
  }
}

}  // namespace
}  // namespace fabricvet::import
