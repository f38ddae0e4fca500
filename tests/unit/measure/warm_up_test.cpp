#include "measure/warm_up.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace fabricvet::measure {
namespace {

/// Rises by 100 MHz with each exercise, up to `ceiling`.
struct RisingClock : Telemetry {
  Clocks clocks() override { return {std::min(300 + 100 * exercises, ceiling), 1000, 0, 2000}; }
  int exercises = 0;
  int ceiling = 2000;
};

TEST(WarmUp, EndsAsSoonAsTheClockIsAtItsMaximum) {
  RisingClock gpu;
  Rank rank;
  warm_up([&] { ++gpu.exercises; }, gpu, rank, {.steady_s = 60, .longest_s = 60});
  EXPECT_EQ(gpu.exercises, 17);
  EXPECT_EQ(rank.warm_sm_mhz, 2000);
}

TEST(WarmUp, AcceptsAClockThatStaysBelowItsMaximum) {
  RisingClock gpu;
  gpu.ceiling = 1500;
  Rank rank;
  warm_up([&] { ++gpu.exercises; }, gpu, rank, {.steady_s = 0.2, .longest_s = 60});
  EXPECT_GT(gpu.exercises, 12);
  EXPECT_EQ(rank.warm_sm_mhz, 1500);
}

}  // namespace
}  // namespace fabricvet::measure
