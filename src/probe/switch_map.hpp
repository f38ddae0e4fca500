#pragma once

#include <string>

#include "model/inventory.hpp"

namespace fabricvet::probe {

/// Sets Nic::leaf from lines of `node nic switch`, and Node::leaf where all of a node's mapped NICs agree. `node
/// switch` and `node * switch` stand for each NIC that has no line of its own. Nodes and NICs that the job lacks are
/// ignored. Throws UsageError, naming the line, before it changes anything.
void apply_switch_map(const std::string& text, const std::string& file_name, Inventory& inventory);

}  // namespace fabricvet::probe
