#pragma once

#include "ports/telemetry.hpp"
#include "probe/pcie_link.hpp"

namespace fabricvet::probe {

/// The driver's readings of one GPU. This base class knows nothing, as for a rank without a GPU or a driver.
class GpuGauge : public Interface {
 public:
  virtual Clocks clocks() { return {}; }
  /// At this moment, idle or not.
  virtual LinkMode link() { return {}; }
  /// The error counters, and the NVLinks that are up.
  virtual Health health() { return {}; }
};

}  // namespace fabricvet::probe
