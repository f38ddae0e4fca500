#pragma once

#include <functional>

#include "campaign/campaign.hpp"
#include "campaign/conductor.hpp"
#include "model/run.hpp"
#include "plan/request.hpp"
#include "ports/executor.hpp"

namespace fabricvet::campaign {

/// Loads all links, round after round, until `request.soak_s` have passed or a stop is asked for. The rounds are folded
/// into time buckets, so that the run's size does not depend on its length. A resumed run goes on to the same total.
void soak(Run& run, const plan::Request& request, Conductor& conductor, Executor& executor,
          const std::function<void(const Progress&)>& report);

}  // namespace fabricvet::campaign
