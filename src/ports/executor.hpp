#pragma once

#include <vector>

#include "model/incident.hpp"
#include "model/interface.hpp"
#include "model/inventory.hpp"
#include "model/measurement.hpp"
#include "model/time_spent.hpp"

namespace fabricvet {

/// Runs rounds on a cluster.
class Executor : public Interface {
 public:
  /// One measurement for each task, in the same order.
  virtual std::vector<Measurement> execute(const Round& round) = 0;

  /// Brings up to date what changes as rounds run: link states under load, and the error counters' `after`.
  virtual void inspect(Inventory& inventory) = 0;

  /// The stalls seen since the last call. Their `at_s` counts from now, and so is negative.
  virtual std::vector<Stall> take_stalls() { return {}; }

  /// Of the round just executed; all zero if that was not really run.
  virtual RoundTime take_time() { return {}; }

  /// Whether someone has asked the job to stop. No further round should then be started.
  virtual bool stop_requested() { return false; }
};

}  // namespace fabricvet
