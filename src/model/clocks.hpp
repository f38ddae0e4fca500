#pragma once

#include <cstdint>

namespace fabricvet {

/// A GPU's clocks at one moment; -1 where unknown.
struct Clocks {
  std::int32_t sm_mhz = -1;
  std::int32_t mem_mhz = -1;
  std::int64_t throttle = -1;    ///< NVML's clock event reasons.
  std::int32_t max_sm_mhz = -1;  ///< The highest that this GPU can reach.
};

/// The reasons that hold a busy GPU back: power cap, hardware slowdown, the two thermal slowdowns and the power brake.
inline constexpr std::int64_t kThrottledMask = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;

}  // namespace fabricvet
