#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace fabricvet::plan {

/// Nodes with these numbers of ranks and peer access everywhere. `in_turns` numbers the ranks as a cyclic launch does.
inline Inventory cluster(const std::vector<int>& ranks_per_node, int per_leaf = 16, bool in_turns = false) {
  Inventory inventory;
  for (int node = 0; node < std::ssize(ranks_per_node); ++node) {
    inventory.nodes.push_back({.name = "node" + std::to_string(node), .leaf = std::to_string(node / per_leaf)});
    for (int gpu = 0; gpu < ranks_per_node[node]; ++gpu) inventory.ranks.push_back({.node = node, .gpu = gpu});
  }
  if (in_turns) {
    std::stable_sort(inventory.ranks.begin(), inventory.ranks.end(),
                     [](const Rank& a, const Rank& b) { return a.gpu < b.gpu; });
  }
  const Layout layout(inventory);
  for (int from = 0; from < layout.ranks(); ++from) {
    for (const int to : layout.on_node(layout.node_of(from))) {
      if (to != from) inventory.links.push_back({from, to, true});
    }
  }
  return inventory;
}

inline std::vector<Task> tasks_of(const Inventory& inventory, const Request& request) {
  std::vector<Task> tasks;
  for (const Round& round : make_plan(inventory, request)) {
    tasks.insert(tasks.end(), round.tasks.begin(), round.tasks.end());
  }
  return tasks;
}

}  // namespace fabricvet::plan
