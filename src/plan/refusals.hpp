#pragma once

#include <string>
#include <vector>

#include "plan/context.hpp"

namespace fabricvet::plan {

/// Why a plan is empty: no case was `chosen`, or the job has no ranks to run them on.
std::string nothing_to_run(const Context& context, const std::vector<Case>& chosen);

}  // namespace fabricvet::plan
