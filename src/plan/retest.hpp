#pragma once

#include <cstddef>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::plan {

/// Rounds that take a fresh look at suspects: the same transfers under the same load, each end of a network pair with
/// another partner, and alone what has only been seen under load. The rounds are numbered on from the run's plan.
///
/// `suspects` holds, for each part, indices into the run's measurements, of which the first `each` are retested.
std::vector<Round> retest_rounds(const Run& run, const std::vector<std::vector<std::size_t>>& suspects,
                                 std::size_t each, int attempt);

}  // namespace fabricvet::plan
