#pragma once

// What is connected to what, worked out from the parts that the ranks have reported.

#include <string>
#include <vector>

#include "model/inventory.hpp"

namespace fabricvet::probe {

/// Sets PeerLink::nvlinks. Each rank's entry holds the PCI address at the far end of each of its NVLinks that does not
/// lead to a switch, or "" where that is unknown.
void count_nvlinks(const std::vector<std::vector<std::string>>& far_ends_by_rank, Inventory& inventory);

}  // namespace fabricvet::probe
