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
  /// For each part that looks slow or has failed, the measurements that say so and have not been retested, the most
  /// telling first. Indices into Run::measurements.
  std::vector<std::vector<std::size_t>> suspects;
};

/// A pure function of the run, its baseline and the criteria.
Judgement judge(const Run& run, const Criteria& criteria);

/// `name` is the file that the earlier run came from.
Baseline baseline_of(const Run& earlier, const std::string& name);

}  // namespace fabricvet::judge
