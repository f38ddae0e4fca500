#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "model/case.hpp"

namespace fabricvet {

/// One end of a transfer.
struct End {
  std::int32_t rank = -1;
  std::int32_t port = -1;  ///< An index into Inventory::nics; -1 unless the transfer is by verbs.

  /// What tells it from the other ends of one case.
  [[nodiscard]] std::int32_t id() const { return port >= 0 ? port : rank; }

  auto operator<=>(const End&) const = default;
};

/// RoCE folds a flow label into so many UDP source ports. Label 0 would leave the port to chance.
inline constexpr int kFlowLabels = 16383;
inline constexpr int kMostQueuePairs = 128;  ///< As in NCCL.

/// One case on particular ranks: a transfer, or one group's collective.
struct Task {
  Case what;
  std::int32_t round = 0;
  std::int32_t attempt = 0;  ///< 0 unless a retest.
  /// MPI ranks, following the data. Both are the same rank for work inside one GPU or between it and its host.
  /// Both are -1 for a collective.
  std::int32_t src = -1;
  std::int32_t dst = -1;
  std::int32_t group = -1;  ///< For a collective: the node's index, the rail, or 0 for the world; see also Member.
  /// For a collective of world scope that runs in blocks: the block's first node and its number of nodes. Else -1.
  std::int32_t first_node = -1;
  std::int32_t node_count = -1;
  std::int32_t src_port = -1;  ///< As End::port.
  std::int32_t dst_port = -1;
  std::int32_t flow_label = -1;  ///< Of a verbs transfer's first queue pair. The others have the next ones.

  [[nodiscard]] End end(bool source) const { return source ? End{src, src_port} : End{dst, dst_port}; }
  /// What tells the tasks of one case apart.
  [[nodiscard]] auto ends() const { return std::tuple(src, dst, group, first_node, src_port, dst_port, flow_label); }

  auto operator<=>(const Task&) const = default;

  static void fields(auto& self, auto&& visit) {
    Case::fields(self.what, visit);
    visit("round", self.round, "");
    visit("attempt", self.attempt, "");
    visit("src_rank", self.src, "");
    visit("dst_rank", self.dst, "");
    visit("group", self.group, "");
    visit("first_node", self.first_node, "");
    visit("node_count", self.node_count, "");
    visit("src_nic_index", self.src_port, "");
    visit("dst_nic_index", self.dst_port, "");
    visit("flow_label", self.flow_label, "");
  }
};

/// The tasks that run at the same time, between two barriers.
struct Round {
  std::vector<Task> tasks;
};

}  // namespace fabricvet
