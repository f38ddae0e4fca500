#pragma once

#include <span>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// Sets the verdict's coverage, and adds a gap for whatever keeps the run from passing.
void account_for_coverage(const RunIndex& index, std::span<const Readings* const> yardsticks, Verdict& verdict);

/// What the run says nothing of, even if it passes.
std::vector<std::string> not_covered_by(const RunIndex& index);

}  // namespace fabricvet::judge
