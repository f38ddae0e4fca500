#pragma once

#include "judge/history/ledger.hpp"
#include "judge/judge.hpp"

namespace fabricvet::judge {

/// As `judge`, and leaves in the empty ledger what stands against the cluster.
Judgement judge_with(const Run& run, const Criteria& criteria, Ledger& ledger);

}  // namespace fabricvet::judge
