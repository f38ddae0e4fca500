#pragma once

// The two halves of judging one set of rows. A merged file's findings are put in between them.

#include "judge/contract/contract.hpp"
#include "judge/judge.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

inline constexpr const char* kWithoutSoak = "faults that only a soak would show";

struct Examination {
  Judgement judgement;
  std::vector<LimitOutcome> limits;
};

/// The findings and gaps, before the criteria's waivers.
Examination examine(const RunIndex& index);
/// Applies the criteria to the findings, sorts them, and decides.
Judgement conclude(const RunIndex& index, Examination examination);

}  // namespace fabricvet::judge
