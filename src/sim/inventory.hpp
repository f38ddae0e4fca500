#pragma once

#include <string>

#include "model/inventory.hpp"
#include "sim/design.hpp"

namespace fabricvet::sim {

/// What a probe would record. Ranks are numbered node by node.
Inventory inventory_of(const Cluster& cluster);

/// The NIC beside this GPU of a node.
std::string nic_name(const Design& design, int gpu);

}  // namespace fabricvet::sim
