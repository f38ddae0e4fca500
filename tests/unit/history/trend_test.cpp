#include "history/trend.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "rig.hpp"

namespace fabricvet::history {
namespace {

/// The names of what sinks over so many days, on which the host link of rank 5 has that share of its speed.
std::set<std::string> sinking(int days, const std::function<double(int)>& share, double scatter = 0.01,
                              int replaced_on = -1) {
  static const fabricvet::Run model = simulated({.request = {.suite = Suite::quick}});
  std::mt19937 random(days);
  std::normal_distribution<double> noise(1, scatter);
  std::vector<fabricvet::Run> runs(days, model);
  for (int day = 0; day < days; ++day) {
    for (Measurement& row : runs[day].measurements)
      row.gbps *= noise(random) * (row.task.what.op == Op::h2d && row.task.src == 5 ? share(day) : 1);
    if (replaced_on >= 0 && day >= replaced_on) runs[day].inventory.ranks[5].uuid = "new";
  }
  std::vector<Input> inputs = day_by_day(runs);
  std::shuffle(inputs.begin(), inputs.end(), random);
  const Trend trend = trend_of(inputs);
  std::set<std::string> names;
  for (const Course& course : trend.courses) {
    EXPECT_EQ(std::ssize(course.points), days);
    if (course.sinking) names.insert(name_of_gauge(course.gauge));
  }
  return names;
}

TEST(Trend, NamesThePartThatSinksOrHasFallen) {
  const auto only_that = testing::ElementsAre("node0001 GPU 5 pcie h2d");
  EXPECT_THAT(sinking(40, [](int day) { return 1 - 0.003 * day; }), only_that);
  EXPECT_THAT(sinking(40, [](int day) { return day < 38 ? 1 : 0.85; }), only_that);
  EXPECT_THAT(sinking(3, [](int day) { return 1 - 0.15 * day; }), only_that);
}

TEST(Trend, NamesAPartWhoseTestNoLongerEnds) {
  const auto sinking_on = [](const std::vector<fabricvet::Run>& runs) {
    std::set<std::string> parts;
    for (const Course& course : trend_of(day_by_day(runs)).courses) {
      if (course.sinking) parts.insert(fmt::format("{} {}", course.gauge.node, course.gauge.gpu));
    }
    return parts;
  };
  const fabricvet::Run hung = simulated({"{part: pcie, node: node0002, gpu: 5, effect: hang}"});
  EXPECT_THAT(sinking_on({healthy(), healthy(), hung}), testing::ElementsAre("node0002 5"));
  EXPECT_THAT(sinking_on({healthy(), hung, healthy()}), testing::IsEmpty());
}

TEST(Trend, ScatterOneSlowRunARecoveryAndAReplacementAreNoSinking) {
  const auto steady = [](int) { return 1.0; };
  for (const int days : {1, 2, 3, 5, 30}) EXPECT_THAT(sinking(days, steady, 0.04), testing::IsEmpty()) << days;
  EXPECT_THAT(sinking(20, [](int day) { return day == 19 ? 0.5 : 1; }), testing::IsEmpty());
  EXPECT_THAT(sinking(20, [](int day) { return day > 8 && day < 16 ? 0.5 : 1; }), testing::IsEmpty());
  EXPECT_THAT(sinking(
                  20, [](int day) { return day < 10 ? 1 : 0.9; }, 0.01, 10),
              testing::IsEmpty());
}

}  // namespace
}  // namespace fabricvet::history
