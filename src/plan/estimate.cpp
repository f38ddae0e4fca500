#include <algorithm>

#include "plan/plan.hpp"

namespace fabricvet::plan {
namespace {

/// GB/s of a middling machine.
double nominal_gbps(const Case& what, const Request& request) {
  const bool networked = what.test == Test::net || what.scope == Scope::rail || what.scope == Scope::world;
  if (networked && request.scouted_gbps(what.engine) > 0) return request.scouted_gbps(what.engine);
  if (request.share_gpu && what.engine == Engine::nccl) return 0.1;  // The ranks take turns on the GPU.
  if (request.backend == Source::cpu) return networked ? 2 : 5;
  if (what.engine == Engine::mpi || what.route == Route::staged || what.test == Test::staging) return 10;
  if (networked || what.test == Test::host) return 25;
  if (what.test == Test::rack || what.scope == Scope::rack) return 400;
  return what.test == Test::local ? 1000 : 100;
}

}  // namespace

double estimated_seconds(const Round& round, const Request& request) {
  constexpr double kShortestSample = 0.005;
  constexpr double kSetUp = 0.02;
  constexpr double kShortestCheck = 0.005;  // Each sample's data is verified and poisoned again.
  constexpr double kSamples = 3 + 5;        // Warm-up and kept.
  // Slow operations use up the time for sampling, and only the fewest are run.
  constexpr double kSamplingBudget = 0.5;
  constexpr double kFewestSamples = 4;

  double sample = kShortestSample;
  double check = kShortestCheck;
  for (const Task& task : round.tasks) {
    if (task.what.test == Test::latency) return kSetUp;
    const bool checked_by_cpu = request.backend == Source::cpu || task.what.test == Test::staging;
    check = std::max(check, static_cast<double>(task.what.bytes) / (checked_by_cpu ? 5e9 : 500e9));
    const double passes = task.what.op == Op::all_reduce ? 2 : 1;
    sample = std::max(sample, passes * static_cast<double>(task.what.bytes) / (nominal_gbps(task.what, request) * 1e9));
  }
  sample += check;
  return kSetUp + std::clamp(kSamplingBudget, kFewestSamples * sample, kSamples * sample);
}

}  // namespace fabricvet::plan
