#pragma once

#include <vector>

#include "measure/outcome.hpp"
#include "measure/pacing.hpp"
#include "model/inventory.hpp"
#include "ports/backend.hpp"
#include "ports/telemetry.hpp"

namespace fabricvet::measure {

/// What a rank measures with.
struct Bench {
  Comm* comm = nullptr;
  Backend* backend = nullptr;
  TransferFactory* mpi = nullptr;  ///< The mpi engine, which is the same for every backend.
  Telemetry* telemetry = nullptr;
  const Layout* layout = nullptr;
  Effort effort;
  TransferFactory* verbs = nullptr;  ///< The same for every backend too.
};

/// Runs this rank's share of a round: connects, fills, warms up, samples and verifies. Collective over the order's
/// barrier group. A failure of a task is an outcome; only RankLost is thrown.
std::vector<Outcome> run_order(const Order& order, const Bench& bench);

}  // namespace fabricvet::measure
