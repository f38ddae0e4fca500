#include <gtest/gtest.h>

#include "measure/host_transfer.hpp"
#include "measure/team.hpp"

namespace fabricvet::measure {
namespace {

TEST(Stalls, ALapIsHeldAgainstTheUsualTimeForItsOperations) {
  // The last lap is long only because it had to keep up the load while another team was stalled.
  const Lap worst = worst_overrun({{0, 0.1, 1}, {1, 4.1, 1}, {6, 0.1, 1}, {7, 5, 50}});
  EXPECT_DOUBLE_EQ(worst.began_s, 1);
  EXPECT_NEAR(worst.seconds, 4, 1e-9);
  EXPECT_EQ(worst_overrun({{0, 10, 1}, {10, 14, 1}, {24, 10, 1}}).seconds, 0) << "a slow link is not a stalled one";
}

TEST(Stalls, ATransferIsReportedOnceByTheEndThatWaitedLongest) {
  const Round round{{{.what = {.test = fabricvet::Test::net}, .src = 2, .dst = 5}, {.src = 3, .dst = 3}}};
  const std::vector<Stall> stalls = stalls_in(round, {{.index = 0, .stall_s = 2, .stall_ago_s = 3},
                                                      {.index = 0, .stall_s = 4, .stall_ago_s = 5},
                                                      {.index = 1, .stall_s = 0.3}});
  ASSERT_EQ(stalls.size(), 1U);
  EXPECT_EQ(std::tuple(stalls[0].src, stalls[0].dst, stalls[0].at_s, stalls[0].seconds), std::tuple(2, 5, -5.0, 4.0));
}

TEST(GivingUp, ACopyStopsEarlyAndKeepsItsMemoryForAsLongAsItLives) {
  auto memory = std::make_shared<std::array<std::byte, 128>>();
  const std::weak_ptr<const void> watched = memory;
  Leg leg{.source = memory->data(), .destination = memory->data() + 64};
  leg.placed_task.slots = {.bytes = 64, .stride = 64};
  std::unique_ptr<Transfer> transfer = make_host_transfer(leg, std::move(memory));
  transfer->arm({.timed = 20'000'000'000});
  transfer->release();
  EXPECT_TRUE(transfer->abandon());
  EXPECT_FALSE(watched.expired());
  transfer.reset();
  EXPECT_TRUE(watched.expired());
}

int named_by(Op op, const std::vector<Status>& statuses) {
  std::vector<Outcome> outcomes;
  for (const Status status : statuses) {
    outcomes.push_back({.row = {.status = status, .ranks = static_cast<int>(statuses.size())},
                        .rank = static_cast<int>(outcomes.size())});
  }
  const Round round{{{.what = {.test = fabricvet::Test::collective, .op = op, .engine = Engine::nccl}, .group = 0}}};
  return join(round, outcomes).front().fault_rank;
}

TEST(Absence, OnlyTheOneRankThatAllOthersWaitForIsNamed) {
  EXPECT_EQ(named_by(Op::all_reduce, {Status::timeout, Status::skipped, Status::timeout}), 1);
  EXPECT_EQ(named_by(Op::all_reduce, {Status::timeout, Status::timeout, Status::timeout}), -1);
  EXPECT_EQ(named_by(Op::all_reduce, {Status::timeout, Status::skipped, Status::skipped}), -1);
  EXPECT_EQ(named_by(Op::broadcast, {Status::skipped, Status::timeout, Status::timeout}), -1) << "a root ends early";
}

}  // namespace
}  // namespace fabricvet::measure
