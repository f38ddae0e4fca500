#pragma once

#include <cstdint>
#include <vector>

#include "model/inventory.hpp"
#include "ports/order.hpp"

namespace fabricvet::measure {

/// Settles each task's team and memory, and deals the round out by rank. A copy smaller than `window` bytes steps
/// through a buffer of that size, which should be larger than any cache on its way.
std::vector<Order> deal(const Round& round, const Layout& layout, std::uint64_t window);

Footprint footprint(const std::vector<Round>& rounds, const Layout& layout, std::uint64_t window);

}  // namespace fabricvet::measure
