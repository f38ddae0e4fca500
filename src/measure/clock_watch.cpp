#include "measure/clock_watch.hpp"

#include <algorithm>
#include <cstdlib>

namespace fabricvet::measure {
namespace {

/// A boost clock wanders by a step or two of 15 MHz, which changes no figure.
bool differ(std::int32_t a_mhz, std::int32_t b_mhz) {
  return a_mhz > 0 && b_mhz > 0 && std::abs(a_mhz - b_mhz) > 0.02 * std::max(a_mhz, b_mhz);
}

bool differ(const Clocks& a, const Clocks& b) { return differ(a.sm_mhz, b.sm_mhz) || differ(a.mem_mhz, b.mem_mhz); }

}  // namespace

std::int32_t lowest_known(std::int32_t a, std::int32_t b) { return a < 0 || b < 0 ? std::max(a, b) : std::min(a, b); }

std::int64_t either_known(std::int64_t a, std::int64_t b) { return a < 0 || b < 0 ? std::max(a, b) : a | b; }

bool ClockWatch::read() {
  constexpr double kIntervalSeconds = 0.004;  // A reading can take longer than a burst of small operations.
  if (has_read_ && since_read_.seconds() < kIntervalSeconds) return false;
  const Clocks before = last_;
  telemetry_->note_load();
  last_ = telemetry_->clocks();
  has_read_ = true;
  since_read_.lap();
  return differ(before, last_);
}

void ClockWatch::keep() {
  lowest_ = {lowest_known(lowest_.sm_mhz, last_.sm_mhz), lowest_known(lowest_.mem_mhz, last_.mem_mhz),
             either_known(lowest_.throttle, last_.throttle)};
  highest_ = {std::max(highest_.sm_mhz, last_.sm_mhz), std::max(highest_.mem_mhz, last_.mem_mhz)};
}

void ClockWatch::annotate(Measurement& row) const {
  row.sm_mhz = lowest_.sm_mhz;
  row.mem_mhz = lowest_.mem_mhz;
  row.throttle = lowest_.throttle;
  row.clocks_moved = differ(lowest_, highest_);
}

}  // namespace fabricvet::measure
