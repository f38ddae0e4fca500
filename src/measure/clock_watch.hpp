#pragma once

#include "measure/stopwatch.hpp"
#include "model/measurement.hpp"
#include "ports/telemetry.hpp"

namespace fabricvet::measure {

/// Follows one GPU's clocks through a round.
class ClockWatch {
 public:
  explicit ClockWatch(Telemetry& telemetry) : telemetry_(&telemetry) {}

  /// For right after a burst. Reads the clocks and the link, unless it has just done so. True if the clocks differ from
  /// the reading before.
  bool read();

  /// Counts the last reading as one that held during a sample.
  void keep();

  void annotate(Measurement& row) const;

 private:
  Telemetry* telemetry_;
  Stopwatch since_read_;
  bool has_read_ = false;
  Clocks last_;
  Clocks lowest_;  ///< Its throttle reasons are those of all kept readings.
  Clocks highest_;
};

/// The lower of two figures, of which either may be unknown (-1).
std::int32_t lowest_known(std::int32_t a, std::int32_t b);

/// The union of two bit masks, of which either may be unknown (-1).
std::int64_t either_known(std::int64_t a, std::int64_t b);

}  // namespace fabricvet::measure
