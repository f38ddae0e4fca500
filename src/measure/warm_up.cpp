#include "measure/warm_up.hpp"

#include <algorithm>

#include "measure/stopwatch.hpp"

namespace fabricvet::measure {

void warm_up(const std::function<void()>& exercise, Telemetry& telemetry, Rank& rank, const WarmUpLimits& limits) {
  const Stopwatch total;
  Stopwatch since_rise;
  Clocks highest;
  while (since_rise.seconds() < limits.steady_s && total.seconds() < limits.longest_s) {
    exercise();
    const Clocks now = telemetry.clocks();
    rank.warm_sm_mhz = now.sm_mhz;
    if (now.max_sm_mhz > 0 && now.sm_mhz >= now.max_sm_mhz) break;
    if (now.sm_mhz > highest.sm_mhz || now.mem_mhz > highest.mem_mhz) since_rise.lap();
    highest = {std::max(highest.sm_mhz, now.sm_mhz), std::max(highest.mem_mhz, now.mem_mhz)};
  }
  rank.warm_up_ms = static_cast<std::int32_t>(total.seconds() * 1e3);
}

}  // namespace fabricvet::measure
