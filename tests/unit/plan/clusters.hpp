#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/error.hpp"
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

/// Gives each rank so many RDMA ports that verbs can use.
inline Inventory with_ports(Inventory inventory, int each = 1, const char* link_layer = "InfiniBand") {
  const Layout layout(inventory);
  for (int node = 0; node < layout.nodes(); ++node) {
    for (int port = 0; port < each * std::ssize(layout.on_node(node)); ++port)
      inventory.nics.push_back({.node = node,
                                .name = "p" + std::to_string(port),
                                .state = "up",
                                .rdma = true,
                                .mtu = 4096,
                                .link_layer = link_layer});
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

/// The cases in the order in which they first appear.
inline std::vector<std::string> cases_of(const Inventory& inventory, const Request& request) {
  std::vector<std::string> names;
  for (const Task& task : tasks_of(inventory, request)) {
    const std::string name = describe(task.what);
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  }
  return names;
}

inline std::string refusal(const Inventory& inventory, const Request& request) {
  try {
    make_plan(inventory, request);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace fabricvet::plan
