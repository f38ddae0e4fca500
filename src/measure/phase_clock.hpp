#pragma once

#include <array>
#include <optional>

#include "measure/stopwatch.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// Times the three phases of a burst by the host's clock, for a transfer that sees its operations complete as it polls.
class PhaseClock {
 public:
  void start(const Burst& burst) {
    ends_ = {burst.lead, burst.lead + burst.timed, burst.total()};
    phase_ = 0;
    clock_.lap();
  }

  /// Takes how many operations are complete, and gives the timing once all are.
  std::optional<Timing> advance(std::uint64_t complete) {
    for (; phase_ < ends_.size() && complete >= ends_.at(phase_); ++phase_) seconds_.at(phase_) = clock_.lap();
    if (phase_ < ends_.size()) return std::nullopt;
    return Timing{seconds_[0], seconds_[1], seconds_[2]};
  }

  [[nodiscard]] double seconds_in_phase() const { return clock_.seconds(); }

 private:
  std::array<std::uint64_t, 3> ends_{};
  std::array<double, 3> seconds_{};
  std::size_t phase_ = 0;
  Stopwatch clock_;
};

}  // namespace fabricvet::measure
