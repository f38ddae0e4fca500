#pragma once

#include <cstddef>
#include <vector>

#include "judge/docket.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// One row held against one basis.
struct Reading {
  std::size_t row = 0;
  double measured = kUnknown;
  double expected = kUnknown;
  double ratio = 1;       ///< Of the two, the way round that makes less worse.
  double warn_below = 0;  ///< Ratios; 0 for never.
  double fail_below = 0;
  const Limit* limit = nullptr;  ///< For the criteria: what was asked, and of which figure.
  const Bound* bound = nullptr;

  [[nodiscard]] Severity level() const {
    if (ratio < fail_below) return Severity::fail;
    return ratio < warn_below ? Severity::warn : Severity::info;
  }
  [[nodiscard]] bool bad() const { return level() != Severity::info; }
};

/// Figure over expectation; for a latency, the inverse.
inline double ratio_of(const Measurement& row, double measured, double expected) {
  return is_latency(row.task.what) ? expected / measured : measured / expected;
}

// Each basis gives a reading for every current row that it can judge, good or bad.
std::vector<Reading> against_peers(const Docket& docket);
std::vector<Reading> against_hardware(const Docket& docket);
std::vector<Reading> against_baseline(const Docket& docket);
/// Adds each limit that matches no row to `gaps`.
std::vector<Reading> against_criteria(const Docket& docket, std::vector<std::string>& gaps);

/// Ratio 0 for each row with wrong bytes, an error or a timeout, whatever came after; 1 for each that is ok.
std::vector<Reading> by_status(const Docket& docket);

}  // namespace fabricvet::judge
