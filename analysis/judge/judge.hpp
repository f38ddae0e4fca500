#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

struct Judgement {
  Verdict verdict;
  std::vector<Suspect> suspects;  ///< The most telling first.
  bool has_unconfirmed = false;   ///< Some would be failures if a retest agreed.
};

/// A pure function of the run, its baseline and the criteria. For a merged file it reads each run of the history, and
/// throws UsageError if it cannot.
Judgement judge(const Run& run, const Criteria& criteria);

/// `name` is the file that the earlier run came from.
Baseline baseline_of(const Run& earlier, const std::string& name);

}  // namespace fabricvet::judge
