#pragma once

#include <cstdint>
#include <string_view>

#include "model/inventory.hpp"

namespace fabricvet {

/// Where a task's data comes from and goes to, as people name places. The names point into the inventory.
struct Ends {
  std::string_view src_node;
  std::int32_t src_gpu = -1;
  std::string_view dst_node;
  std::int32_t dst_gpu = -1;

  static void fields(auto& self, auto&& visit) {
    visit("src_node", self.src_node, "");
    visit("src_gpu", self.src_gpu, "");
    visit("dst_node", self.dst_node, "");
    visit("dst_gpu", self.dst_gpu, "");
  }
};

/// An end in host memory has a node but no GPU. A collective has no GPUs, and a node only if its scope is one node.
Ends ends_of(const Inventory& inventory, const Task& task);

}  // namespace fabricvet
