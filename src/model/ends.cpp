#include "model/ends.hpp"

namespace fabricvet {

Ends ends_of(const Inventory& inventory, const Task& task) {
  Ends ends;
  if (task.what.test == Test::collective) {
    if (task.what.scope == Scope::node) ends.src_node = ends.dst_node = inventory.nodes.at(task.group).name;
    return ends;
  }
  const Rank& src = inventory.ranks.at(task.src);
  const Rank& dst = inventory.ranks.at(task.dst);
  ends.src_node = inventory.nodes.at(src.node).name;
  ends.dst_node = inventory.nodes.at(dst.node).name;
  if (!source_is_host(task.what)) ends.src_gpu = src.gpu;
  if (!destination_is_host(task.what)) ends.dst_gpu = dst.gpu;
  return ends;
}

}  // namespace fabricvet
