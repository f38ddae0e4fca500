#pragma once

#include <string>
#include <vector>

#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// Verdict::only: what the options picked, and the GPUs and ports that the launch left in.
std::vector<std::string> narrowing_of(const RunIndex& index);

}  // namespace fabricvet::judge
