#pragma once

#include <span>

#include "judge/locate/locate.hpp"

namespace fabricvet::judge {

/// By part, the most of its speed that it could keep and be failed; 0 if no reading could fail it.
struct Sensitivity {
  std::vector<double> keeps;
  std::vector<double> among_peers;  ///< As far as scatter among many peers decides that.
  std::vector<double> at_best;      ///< In any one case.
};

Sensitivity sensitivity_of(const RunIndex& index, std::span<const Readings* const> yardsticks);

/// Sets what loss the run would have failed in each kind of part, by the arithmetic that judged it. Warns where scatter
/// among peers makes that coarse.
void state_resolution(const RunIndex& index, Sensitivity sensitivity, const std::vector<Culprit>& culprits,
                      Verdict& verdict);

}  // namespace fabricvet::judge
