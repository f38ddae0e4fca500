#pragma once

#include <functional>

#include "model/inventory.hpp"
#include "ports/telemetry.hpp"

namespace fabricvet::measure {

struct WarmUpLimits {
  double steady_s = 0.2;  ///< Clocks below their maximum count as warm once they have not risen for this long.
  double longest_s = 2;
};

/// Repeats `exercise`, a few milliseconds of work, until the GPU's clocks have stopped rising, and notes the outcome in
/// `rank`. Only load raises them: they are never set.
void warm_up(const std::function<void()>& exercise, Telemetry& telemetry, Rank& rank, const WarmUpLimits& limits = {});

}  // namespace fabricvet::measure
