#pragma once

#include <vector>

#include "judge/expect/expect.hpp"

namespace fabricvet::judge {

/// Sets `expected` for the pairs of one case whose topology is hidden, or NaN where no pattern says what to expect.
///
/// Such pairs may lie in several tiers by design. A pattern that nearly every GPU has is taken for design, and a break
/// in it for a suspect. Tiers that only some GPUs have are no pattern: parts of a mesh and uneven PCIe trees show them.
void expect_regularity(const std::vector<Reading*>& pairs, const RunIndex& index);

}  // namespace fabricvet::judge
