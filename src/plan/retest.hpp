#pragma once

#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::plan {

/// Rounds that take a fresh look at suspects: the same transfers under the same load, each end that is in doubt with a
/// partner that has done better, and alone what has only been seen under load. What is alone is so on its uplinks too.
/// The rounds are numbered on from the run's plan.
std::vector<Round> retest_rounds(const Run& run, const std::vector<Suspect>& suspects, int attempt);

}  // namespace fabricvet::plan
