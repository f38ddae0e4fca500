#pragma once

#include "fabric/description.hpp"
#include "model/inventory.hpp"

namespace fabricvet::fabric {

/// Puts the description into the inventory, in place of any earlier one, and returns how many of the nodes it has.
///
/// A port finds its cable by GUID, else by the names of node and port, else takes the node's cable that names no port.
/// That sets Nic::leaf and Nic::leaf_port, and Node::leaf where all of a node's cables agree. In Inventory::cables, the
/// job's nodes and ports go by the job's names.
int join(const Description& description, Inventory& inventory);

}  // namespace fabricvet::fabric
