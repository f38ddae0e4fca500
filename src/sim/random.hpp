#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "model/pattern.hpp"

namespace fabricvet::sim {

/// A stream of numbers that depends on its keys alone. The distributions of <random> differ between standard libraries,
/// and a seed must give the same cluster everywhere.
class Random {
 public:
  template <class... Keys>
  explicit Random(std::uint64_t seed, Keys... keys) : state_(scramble(seed + 1)) {
    ((state_ = scramble(state_ + static_cast<std::uint64_t>(keys) + 1)), ...);
  }

  std::uint64_t bits() { return scramble(++state_); }

  /// From 0 to `count` - 1.
  int below(int count) { return static_cast<int>(bits() % static_cast<std::uint64_t>(count)); }

  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(bits() >> 12U) + 0.5) * 0x1p-52; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Student's t with four degrees of freedom, whose quantiles have a closed form, scaled to a deviation of 1.
  double heavy_tailed() {
    const double p = uniform();
    const double root = std::sqrt(4 * p * (1 - p));
    const double q = std::cos(std::acos(root) / 3) / root;
    return std::copysign(std::sqrt(2 * std::max(q - 1, 0.0)), p - 0.5);
  }

  /// A positive factor around 1 with this relative deviation.
  double around_one(double deviation) { return std::max(0.1, 1 + deviation * normal()); }

  /// High for a few and a little low for the rest, with a mean of 0 and a deviation of 1.
  double two_level() {
    constexpr double kFew = 0.15;
    return ((uniform() < kFew ? 1 : 0) - kFew) / std::sqrt(kFew * (1 - kFew));
  }

 private:
  std::uint64_t state_;
};

/// Keeps the streams of one seed apart.
enum class Stream : std::uint8_t {
  part,
  identity,
  odd_gpu,
  gpu_latency,
  pair,
  samples,
  node,
  level,
  presence,
  route,
  rack
};

}  // namespace fabricvet::sim
