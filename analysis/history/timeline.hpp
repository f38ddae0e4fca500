#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::history {

/// A results file, of which only the head need have been read.
struct Input {
  std::string name;  ///< As the user gave it.
  Run head;
  std::vector<PastRun> runs;
};

/// Throws UsageError, which names two of them, unless their figures are of one kind.
void require_alike(const std::vector<Input>& inputs);

/// Their runs, oldest first and each once, in whatever order they are given. Of a run that was resumed, that is the
/// copy which got furthest.
std::vector<PastRun> timeline_of(const std::vector<Input>& inputs);

}  // namespace fabricvet::history
