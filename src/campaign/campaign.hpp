#pragma once

#include <cstddef>
#include <functional>

#include "judge/criteria.hpp"
#include "model/run.hpp"
#include "model/verdict.hpp"
#include "plan/request.hpp"
#include "ports/executor.hpp"

namespace fabricvet::campaign {

struct Progress {
  std::size_t done = 0;  ///< Rounds.
  std::size_t total = 0;
  double seconds_left = 0;
  Case next;
  bool retest = false;
};

/// Plans the request for the run's inventory, runs it, retests the suspects, and judges. A run that has a plan already
/// goes on with what that lacks. `report` is called before each round; the run is then whole and not complete, so it
/// can be saved, as it can if the executor throws. Once the executor is asked to stop, no round is started and what
/// there is is judged.
Verdict conduct(Run& run, plan::Request request, const judge::Criteria& criteria, Executor& executor,
                const std::function<void(const Progress&)>& report);

}  // namespace fabricvet::campaign
