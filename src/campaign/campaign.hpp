#pragma once

#include <cstddef>
#include <functional>

#include "model/run.hpp"
#include "plan/request.hpp"
#include "ports/executor.hpp"

namespace fabricvet::campaign {

struct Progress {
  std::size_t done = 0;  ///< Rounds.
  std::size_t total = 0;
  double seconds_left = 0;
  Case next;
};

/// Plans the request for the run's inventory, and runs it. The run is whole between rounds, so if the executor throws,
/// it holds everything measured so far.
void conduct(Run& run, plan::Request request, Executor& executor, const std::function<void(const Progress&)>& report);

}  // namespace fabricvet::campaign
