#pragma once

#include <vector>

#include "judge/docket.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// Sets the verdict's coverage, and adds a gap for whatever keeps the run from passing. `judged` tells, for each
/// measurement, whether some basis could judge its speed.
void account_for_coverage(const Docket& docket, const std::vector<bool>& judged, Verdict& verdict);

}  // namespace fabricvet::judge
