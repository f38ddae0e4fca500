#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "model/collective.hpp"
#include "model/measurement.hpp"
#include "model/statistics.hpp"

namespace fabricvet {
namespace {

TEST(Statistics, Median) {
  EXPECT_TRUE(std::isnan(median({})));
  EXPECT_EQ(median({9, 1, 5}), 5);
  EXPECT_EQ(median({100, 1, 4, 2}), 3);
}

TEST(Statistics, DeviationMatchesANormalDistributionDespiteOutliers) {
  std::mt19937 random(4);
  std::normal_distribution<double> normal(100, 2);
  std::vector<double> values(10000);
  for (double& value : values) value = normal(random);
  std::fill_n(values.begin(), 50, 1e9);
  EXPECT_NEAR(robust_deviation(values), 2, 0.1);
  EXPECT_NEAR(median_uncertainty(values), 1.2533 * 0.02 / 100, 2e-5);
}

TEST(Statistics, SettlingNeedsThreeSamplesThatAgree) {
  EXPECT_FALSE(is_settled(std::vector{100.0, 100.0}));
  EXPECT_TRUE(is_settled(std::vector{100.0, 100.1, 99.9, 100.2, 500.0}));
  EXPECT_FALSE(is_settled(std::vector{100.0, 105.0, 95.0, 110.0, 90.0}));
}

TEST(Collectives, FactorsAndSizesAreThoseOfNcclTests) {
  struct Row {
    Op op;
    double at_1, at_2, at_8;
    std::int64_t of_1001_at_3;
    bool reduces;
  };
  const std::array rows{Row{Op::all_reduce, 0, 1, 1.75, 1000, true},
                        Row{Op::all_gather, 0, 0.5, 0.875, 960, false},
                        Row{Op::reduce_scatter, 0, 0.5, 0.875, 960, true},
                        Row{Op::broadcast, 1, 1, 1, 1000, false},
                        Row{Op::reduce, 1, 1, 1, 1000, true},
                        Row{Op::alltoall, 0, 0.5, 0.875, 960, false},
                        Row{Op::gather, 0, 0.5, 0.875, 960, false},
                        Row{Op::scatter, 0, 0.5, 0.875, 960, false},
                        Row{Op::sendrecv, 1, 1, 1, 1000, false}};
  for (const Row& row : rows) {
    SCOPED_TRACE(name_of(row.op));
    EXPECT_TRUE(is_collective(row.op));
    EXPECT_EQ(is_reduction(row.op), row.reduces);
    EXPECT_EQ(busbw_factor(row.op, 1), row.at_1);
    EXPECT_EQ(busbw_factor(row.op, 2), row.at_2);
    EXPECT_EQ(busbw_factor(row.op, 8), row.at_8);
    EXPECT_EQ(usable_size(row.op, DataType::float32, 3, 1001), row.of_1001_at_3);
  }
  const auto ops = all_values<Op>();
  EXPECT_EQ(std::count_if(ops.begin(), ops.end(), is_collective), std::ssize(rows));
}

TEST(Collectives, ATinyRequestGetsTheSmallestUsableSize) {
  EXPECT_EQ(usable_size(Op::all_reduce, DataType::float64, 8, 1), 8);
  EXPECT_EQ(usable_size(Op::broadcast, DataType::none, 8, 1), 1);
  EXPECT_EQ(usable_size(Op::alltoall, DataType::none, 8, 1), 128);
}

TEST(Figures, ComeFromTheMedianSample) {
  Measurement row{.task = {.what = {.test = fabricvet::Test::collective, .op = Op::all_reduce, .bytes = 1'000'000}},
                  .ranks = 8};
  derive_figures(row);
  EXPECT_TRUE(std::isnan(row.gbps));
  row.samples_us = {100, 900, 100};
  derive_figures(row);
  EXPECT_TRUE(row.settled);
  EXPECT_DOUBLE_EQ(row.gbps, 10);
  EXPECT_DOUBLE_EQ(figure_of(row), 17.5);
  row.ranks = 1;
  derive_figures(row);
  EXPECT_DOUBLE_EQ(figure_of(row), 10);
}

TEST(Figures, ALatencyHasNoRate) {
  Measurement row{.task = {.what = {.test = fabricvet::Test::net, .op = Op::pingpong, .bytes = 8}}, .samples_us = {3}};
  derive_figures(row);
  EXPECT_EQ(figure_of(row), 3);
  EXPECT_TRUE(std::isnan(row.gbps));
}

}  // namespace
}  // namespace fabricvet
