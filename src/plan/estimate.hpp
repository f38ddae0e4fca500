#pragma once

#include <vector>

#include "model/inventory.hpp"
#include "model/time_spent.hpp"
#include "plan/request.hpp"

namespace fabricvet::plan {

/// How long each round will take, for a dry run and for the time left. It follows the communicators that each rank
/// keeps, so the rounds must come in the order in which they run. docs/performance.md has the measured costs.
std::vector<RoundTime> estimate(const Inventory& inventory, const Request& request, const std::vector<Round>& rounds);

/// Allocating and warming up, which a dry run leaves out. Without `launched`, also all that comes before.
double estimated_start_up_s(const Inventory& inventory, const Request& request, bool launched);

}  // namespace fabricvet::plan
