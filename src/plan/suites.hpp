#pragma once

#include <vector>

#include "plan/context.hpp"

namespace fabricvet::plan {

/// The cases to run, without sizes, test by test: the suite's or the named tests', as the selection changes them.
std::vector<Case> chosen_cases(const Context& context);

/// Whether one partner for each end is enough for a net case.
bool needs_one_partner(const Context& context, const Case& what);

}  // namespace fabricvet::plan
