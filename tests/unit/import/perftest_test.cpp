#include <gmock/gmock.h>

#include "model/error.hpp"
#include "pairs.hpp"

namespace fabricvet::import {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

fabricvet::Run perftest(const std::string& text) { return imported({{"a_to_b.log", text}}); }

TEST(Perftest, DataFlowsFromAClientThatWritesAndToOneThatReads) {
  const auto run = perftest(log_named("perftest.txt"));
  EXPECT_THAT(transfers_of(run), ElementsAre("elm1/mlx5_1>elm2/lid-0x22 0.016", "elm1/mlx5_1>elm2/lid-0x22 20",
                                             "elm1/mlx5_1>elm2/lid-0x22 24", "elm2/lid-0x22>elm1/mlx5_1 2.25"));
  EXPECT_EQ(run.measurements.front().task.what.queue_pairs, 2);
  EXPECT_EQ(run.measurements.back().task.what.initiator, Initiator::dst);
  EXPECT_EQ(run.measurements.back().p99_us, 2.75);
  EXPECT_THAT(faults_of(run), IsEmpty());
}

TEST(Perftest, AMegabyteIsTwoToTheTwentieth) {
  for (const char* unit : {"MB/sec", "MiB/sec"}) {
    const auto run = perftest(replaced(replaced(write_bw(1, 2), "Gb/sec", unit), "80.00", "9536.74"));
    EXPECT_THAT(transfers_of(run), ElementsAre("a/mlx5_0>b/lid-0x2 10"));
  }
  EXPECT_THAT(faults_of(perftest(replaced(write_bw(1, 2), "Gb/sec", "MB/sec"))), ElementsAre("unread 8"));
}

TEST(Perftest, JsonHasItsUnitFromTheMessageRateWithOrWithoutQuotes) {
  const std::string json = log_named("perftest.json");
  for (const std::string& text : {json, replaced(json, "\"", ""), replaced(json, "\n}", ",\n}"),
                                  replaced(json, "\n", ""), replaced(json, "10000.00", "83.886")}) {
    const auto run = perftest(text);
    EXPECT_THAT(transfers_of(run), ElementsAre(testing::StartsWith("a/mlx5_3>b/mlx5_3 10.485"))) << text;
    EXPECT_THAT(faults_of(run), IsEmpty());
  }
  EXPECT_THAT(transfers_of(perftest(replaced(json, "TX_depth", "RX_depth"))), ElementsAre("a/mlx5_3>b/mlx5_3 10.4858"));
}

TEST(Perftest, JsonMayHaveItsKeysSorted) {
  const auto run = perftest(R"({"results": {"BW_average": 80, "MsgRate": 0.01, "MsgSize": 1000000.0},
                                "test_info": {"Device": "rxe0", "TX_depth": 1, "test": "RDMA_Read_BW_Test"}})");
  EXPECT_THAT(transfers_of(run), ElementsAre("b/rxe0>a/rxe0 10"));
}

TEST(Perftest, AnUnknownPrefixHidesNothingAboveTheTitle) {
  const auto run = perftest("(job 7) " + replaced("Picking device No. 3\n" + write_bw(1, 2), "\n", "\n(job 7) "));
  EXPECT_EQ(run.measurements.at(0).task.what.memory, Memory::device);
}

TEST(Perftest, ADuplexRunHasHalfForEachWay) {
  const std::string log = replaced(write_bw(1, 2), "Write BW", "Write Bidirectional BW");
  const std::string halves = "Local results:\n" + log.substr(log.find(" #bytes"));
  EXPECT_THAT(transfers_of(perftest(log + halves)), ElementsAre("a/mlx5_0>b/lid-0x2 5", "b/lid-0x2>a/mlx5_0 5"));
}

TEST(Perftest, BothSidesAreOneRunInTurnOrMixed) {
  const std::string client = write_bw(1, 2);
  const std::string server = write_bw(2, 1, true, 80, "mlx5_4");
  for (const std::string& log : {client + server, server + client})
    EXPECT_THAT(transfers_of(perftest(log)), ElementsAre("a/mlx5_0>b/mlx5_4 10"));
  EXPECT_THAT(transfers_of(perftest(server)), ElementsAre("a/lid-0x1>b/mlx5_4 10"));
  std::string twice;
  for (const std::string_view line : split(client, '\n')) twice += fmt::format("{0}\n{0}\n", line);
  EXPECT_THAT(transfers_of(perftest(twice)), ElementsAre("a/mlx5_0>b/lid-0x2 10"));
}

TEST(Perftest, OnePortToItselfIsALoopback) {
  const auto run = imported({{"elm7.log", "Picking device No. 3\n" + write_bw(5, 5)}});
  EXPECT_THAT(transfers_of(run), ElementsAre("elm7/mlx5_0>elm7/mlx5_0 10"));
  EXPECT_EQ(run.measurements.at(0).task.what.route, Route::loopback);
  EXPECT_EQ(run.measurements.at(0).task.what.memory, Memory::device);
  EXPECT_EQ(run.inventory.ranks.at(0).gpu, 3);
}

TEST(Perftest, NoCutGivesAWrongFigureOrHidesALostRow) {
  for (const std::string& whole :
       {write_bw(1, 2), log_named("perftest.json"), replaced(log_named("perftest.json"), "\"", "")}) {
    const auto figures = transfers_of(perftest(whole));
    for (std::size_t length = whole.find("Test") + 6; length < whole.size(); ++length) {
      const auto run = perftest(whole.substr(0, length));
      EXPECT_TRUE(run.measurements.empty() ? !faults_of(run).empty() : transfers_of(run) == figures)
          << whole.substr(0, length);
    }
  }
}

TEST(Perftest, SaysWhatWentWrongAndWhere) {
  EXPECT_THAT(faults_of(perftest("Couldn't connect to b:18515\nUnable to init the socket connection\n")),
              ElementsAre("died 2"));
  EXPECT_THAT(faults_of(perftest("* Waiting for client to connect... *\n")), ElementsAre("died 1"));
  EXPECT_THAT(faults_of(perftest(write_bw(1, 2) + "VALIDATION: FAILED - 3 error(s)\n")), ElementsAre("wrong_data 10"));
  const std::string server = write_bw(2, 1, true);
  const std::string no_table = server.substr(0, server.find(" #bytes"));
  EXPECT_THAT(faults_of(perftest(no_table)), ElementsAre("died 6"));
  EXPECT_THAT(faults_of(perftest(replaced(no_table, "Write BW", "Read Latency"))), IsEmpty());
  try {
    perftest("\n" + replaced(write_bw(1, 2), "RDMA_Write", "Atomic FETCH_AND_ADD"));
    ADD_FAILURE();
  } catch (const UsageError& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("line 2: perftest's atomic tests"));
  }
}

}  // namespace
}  // namespace fabricvet::import
