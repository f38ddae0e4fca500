#pragma once

#include <span>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// One for each row of these readings, with the most that any yardstick asked of it.
std::vector<Shortfall> shortfalls_of(std::span<const Reading* const> readings, const RunIndex& index);

}  // namespace fabricvet::judge
