#pragma once

#include <span>

#include "judge/locate/locate.hpp"

namespace fabricvet::judge {

/// Sets what loss the run would have failed in each kind of part, by the arithmetic that judged it. Warns where scatter
/// among peers makes that coarse.
void state_resolution(const RunIndex& index, std::span<const Readings* const> yardsticks,
                      const std::vector<Culprit>& culprits, Verdict& verdict);

}  // namespace fabricvet::judge
