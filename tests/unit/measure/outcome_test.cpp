#include "measure/outcome.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace fabricvet::measure {
namespace {

Measurement joined(const Measurement& other_end, bool clean = true) {
  const Round round{{{.what = {.test = fabricvet::Test::p2p, .bytes = 10000}, .src = 0, .dst = 1}}};
  const Measurement first{.sm_mhz = 1500, .transport = "SHM", .samples_us = {2, 2, 2, 2, 2}};
  return join(round, {{0, true, first}, {0, clean, other_end}}).at(0);
}

}  // namespace

TEST(Join, CombinesWhatBothEndsSaw) {
  const Measurement row = joined({.sm_mhz = 1200, .wrong_bytes = 0, .transport = "NET+SHM"});
  EXPECT_EQ(row.status, Status::ok);
  EXPECT_EQ(row.task.dst, 1);
  EXPECT_DOUBLE_EQ(row.gbps, 5);
  EXPECT_EQ(row.wrong_bytes, 0);
  EXPECT_EQ(row.sm_mhz, 1200);
  EXPECT_EQ(row.transport, "NET+SHM");
  EXPECT_TRUE(row.settled);
}

TEST(Join, KeepsEachEndsTransport) {
  const Measurement row =
      join({{Task{}}}, {{0, true, {.src_transport = "NET/IB"}}, {0, true, {.dst_transport = "NET/IB/GDRDMA"}}}).at(0);
  EXPECT_EQ(row.src_transport + " " + row.dst_transport, "NET/IB NET/IB/GDRDMA");
}

TEST(Join, UncleanSamplesAreNotSettled) { EXPECT_FALSE(joined({.wrong_bytes = 0}, false).settled); }

TEST(Join, AFailureKeepsTheSamplesButMakesNoFigure) {
  const Measurement row = joined({.status = Status::error, .fault_rank = 1, .reason = "broken"});
  EXPECT_EQ(row.status, Status::error);
  EXPECT_EQ(row.fault_rank, 1);
  EXPECT_EQ(row.reason, "broken");
  EXPECT_EQ(row.samples_us.size(), 5U);
  EXPECT_TRUE(std::isnan(row.gbps));
}

TEST(Join, WrongBytesAddUpAndOutweighOtherFailures) {
  const auto rows =
      join({{Task{}, Task{}}}, {{1, true, {.status = Status::corrupt, .fault_rank = 2, .wrong_bytes = 3}},
                                {0, true, {.wrong_bytes = 0}},
                                {1, true, {.status = Status::timeout}},
                                {1, true, {.status = Status::corrupt, .fault_rank = 5, .wrong_bytes = 4}}});
  EXPECT_EQ(rows.at(0).wrong_bytes, 0);
  EXPECT_EQ(rows.at(1).status, Status::corrupt);
  EXPECT_EQ(rows.at(1).wrong_bytes, 7);
}

}  // namespace fabricvet::measure
