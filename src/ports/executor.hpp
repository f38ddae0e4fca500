#pragma once

#include <vector>

#include "model/inventory.hpp"
#include "model/measurement.hpp"
#include "ports/interface.hpp"

namespace fabricvet {

/// Runs rounds on a cluster.
class Executor : public Interface {
 public:
  /// One measurement for each task, in the same order.
  virtual std::vector<Measurement> execute(const Round& round) = 0;

  /// Brings up to date what changes as rounds run: link states under load, and the error counters' `after`.
  virtual void inspect(Inventory& inventory) = 0;
};

}  // namespace fabricvet
