#include "mpi/lags.hpp"

#include <gmock/gmock.h>

namespace fabricvet::mpi {
namespace {

constexpr double kClockOffset = 1000;

/// Rank 3 beats every second. Those sent in the first ten arrive at once, and the next ten all at second 20.
std::vector<Stall> stalls_with(const std::vector<std::pair<double, double>>& pauses) {
  Lags lags(1, 60);
  for (int second = 0; second < 10; ++second) lags.note_heartbeat(3, kClockOffset + second, second);
  for (const auto& [from_s, until_s] : pauses) lags.note_pause(from_s, until_s);
  for (int second = 10; second < 20; ++second) lags.note_heartbeat(3, kClockOffset + second, 20);
  return lags.take(30);
}

TEST(Lags, AnOutageIsOneStallFromTheFirstLateHeartbeat) {
  const std::vector<Stall> stalls = stalls_with({});
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_EQ(stalls[0].src, 3);
  EXPECT_NEAR(stalls[0].at_s, -20, 0.01);
  EXPECT_NEAR(stalls[0].seconds, 10, 0.01);
}

TEST(Lags, WhatPiledUpWhileRank0WasBusyIsNoOutageThoughItArrivesLater) {
  EXPECT_THAT(stalls_with({{9.5, 19.5}}), testing::IsEmpty());
  EXPECT_THAT(stalls_with({{10, 14}, {14.2, 19.4}}), testing::IsEmpty());
}

TEST(Lags, APauseHidesOnlyItsOwnShareOfAnOutage) {
  const std::vector<Stall> stalls = stalls_with({{9, 11}, {17, 19}});
  ASSERT_EQ(stalls.size(), 1);
  EXPECT_NEAR(stalls[0].seconds, 7, 0.01);
}

}  // namespace
}  // namespace fabricvet::mpi
