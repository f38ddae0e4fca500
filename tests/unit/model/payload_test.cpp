#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/case.hpp"

namespace fabricvet {
namespace {

TEST(Pattern, DiffersByRoundSenderReceiverAndOffset) {
  std::set<std::uint64_t> seen;
  for (int round = -1; round < 7; ++round) {
    for (int source = -1; source < 7; ++source) {
      for (int destination = -1; destination < 7; ++destination) {
        for (const std::uint64_t index : {0ULL, 1ULL, 2ULL, 1ULL << 29U, 1ULL << 32U}) {
          ASSERT_TRUE(seen.insert(pattern_word(pattern_seed(round, source, destination), index)).second);
        }
      }
    }
  }
}

TEST(Pattern, EveryMissedOrStrayByteCounts) {
  const std::uint64_t word = pattern_word(7, 3);
  for (unsigned payload = 0; payload <= 9; ++payload) {
    const std::uint64_t expected = expected_word(7, 3, payload);
    EXPECT_EQ(nonzero_bytes(expected ^ ~word), std::min(payload, 8U));
    EXPECT_EQ(nonzero_bytes(expected ^ word), 8 - std::min(payload, 8U));
  }
  EXPECT_EQ(nonzero_bytes(0x8000000100000000), 2U);
}

TEST(Pattern, SlotsAreUsedInTurn) {
  const Slots slots{.bytes = 5, .stride = 16, .count = 3};
  EXPECT_EQ(extent(slots), 48U);
  EXPECT_EQ(slot_offset(slots, 2), 32U);
  EXPECT_EQ(slot_offset(slots, 3), 0U);
}

/// The value as the type would hold it: rounded to nearest even, or wrapped.
double held_as(DataType type, double value) {
  const auto rounded = [&](int digits, int least_exponent) {
    int exponent = 0;
    std::frexp(value, &exponent);
    const double step = std::ldexp(1.0, std::max(exponent, least_exponent) - digits);
    return std::nearbyint(value / step) * step;
  };
  const auto whole = static_cast<std::int64_t>(value);
  switch (type) {
    case DataType::int8: return static_cast<std::int8_t>(whole);
    case DataType::uint8: return static_cast<std::uint8_t>(whole);
    case DataType::int32: return static_cast<std::int32_t>(whole);
    case DataType::uint32: return static_cast<std::uint32_t>(whole);
    case DataType::half: return rounded(11, -13);
    case DataType::bfloat16: return rounded(8, -125);
    case DataType::float32: return static_cast<float>(value);
    case DataType::float64: return value;
    default: return static_cast<double>(whole);
  }
}

/// Reduces around a ring from `first`, as NCCL does: a floating average scales each operand, an integer one the sum.
double reduce_ring(const Reduction& reduction, std::uint64_t element, std::uint32_t first) {
  const bool average = reduction.op == RedOp::avg;
  const double scale = average && is_floating(reduction.type) ? held_as(reduction.type, 1.0 / reduction.ranks) : 1;
  const auto value_at = [&](std::uint32_t step) {
    return held_as(reduction.type, scale * operand(reduction, (first + step) % reduction.ranks, element));
  };
  double result = value_at(0);
  for (std::uint32_t step = 1; step < reduction.ranks; ++step) {
    const double value = value_at(step);
    switch (reduction.op) {
      case RedOp::prod: result *= value; break;
      case RedOp::max: result = std::max(result, value); break;
      case RedOp::min: result = std::min(result, value); break;
      default: result += value;
    }
    result = held_as(reduction.type, result);
  }
  return average && !is_floating(reduction.type) ? held_as(reduction.type, result / reduction.ranks) : result;
}

TEST(Reduction, TheResultIsKnownInEveryTypeAndAWrongOneIsSeen) {
  for (const DataType type : all_values<DataType>()) {
    for (const RedOp op : all_values<RedOp>()) {
      for (const std::uint32_t ranks : {1U, 2U, 3U, 7U, 8U, 100U, 8191U}) {
        SCOPED_TRACE(testing::Message() << name_of(type) << ' ' << name_of(op) << ' ' << ranks);
        const Reduction reduction{pattern_seed(1, -1, -1), type, op, ranks};
        for (std::uint32_t element = 0; element < (ranks > 100 ? 3 : 100); ++element) {
          const double result = reduce_ring(reduction, element, element);
          ASSERT_TRUE(is_result(reduction, element, result)) << result;
          ASSERT_FALSE(
              is_result(reduction, element, result + (op == RedOp::avg && is_floating(type) ? result / 16 : 1)));
          ASSERT_FALSE(is_result(reduction, element, std::nan("")));
        }
      }
    }
  }
}

TEST(Reduction, EveryRankDecidesSomeResults) {
  const Reduction reduction{.seed = 5, .op = RedOp::max, .ranks = 13};
  std::set<std::uint32_t> deciding;
  for (std::uint64_t element = 0; element < 500; ++element)
    deciding.insert(operands_of(reduction, element).special_rank);
  EXPECT_EQ(deciding.size(), 13U);
  EXPECT_EQ(*deciding.rbegin(), 12U);
}

}  // namespace
}  // namespace fabricvet
