#pragma once

#include "model/clocks.hpp"
#include "ports/interface.hpp"

namespace fabricvet {

/// Reads the state of this rank's GPU. It never throws: what cannot be read is unknown.
class Telemetry : public Interface {
 public:
  virtual Clocks clocks() = 0;
};

}  // namespace fabricvet
