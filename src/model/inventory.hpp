#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "model/cable.hpp"
#include "model/hardware.hpp"
#include "model/round.hpp"

namespace fabricvet {

/// An import may hold several jobs, each with its own world: the nodes that are listed for its group.
struct Member {
  std::int32_t group = 0;
  std::int32_t node = 0;
  std::string pci;  ///< Of the GPU that the job used, if it used only one of the node and the log has its address.

  static void fields(auto& self, auto&& visit) {
    visit("group", self.group, "");
    visit("node_index", self.node, "");
    visit("pci", self.pci, "");
  }
};

/// What the job ran on.
struct Inventory {
  std::vector<Node> nodes;
  std::vector<Rank> ranks;      ///< Indexed by MPI rank.
  std::vector<PeerLink> links;  ///< Sorted by `from`, then `to`.
  std::vector<Nic> nics;        ///< Sorted by node.
  std::vector<Member> members;  ///< Empty unless an import has jobs of several nodes.
  std::vector<Cable> cables;    ///< The whole fabric description, also what lies outside the job.
};

/// Null if the two ranks are not on one node, or nothing is known.
const PeerLink* find_link(const Inventory& inventory, int from, int to);

/// "node03 GPU 5".
std::string name_of_rank(const Inventory& inventory, int rank);

/// "node03 mlx5_2".
std::string name_of_port(const Inventory& inventory, int port);

/// The names of the nodes that a collective of world scope has in this group, or in this task's block.
std::vector<std::string> nodes_of_world(const Inventory& inventory, int group);
std::vector<std::string> nodes_of_world(const Inventory& inventory, const Task& task);

/// Each rank's rack, numbered in the order of their first ranks, or -1. A rack is an NVLink clique of several nodes.
std::vector<std::int32_t> racks_of(const Inventory& inventory);

/// Slurm's block, else the chassis' serial number, else the NVLink domain. `ranks` are the rack's.
std::string name_of_rack(const Inventory& inventory, const std::vector<int>& ranks);

/// A communicator can cost over a gigabyte, so a rank keeps one of each kind: a scope, which is Scope::none for a pair
/// of nodes, and whether that has more members than its two ends. Those are kept apart because an abort waits for the
/// members on the same node, who have no part in the smaller one.
using CommunicatorKind = std::pair<Scope, bool>;

/// Which ranks are on which node and rail. A rail is the same GPU of every node; a node may lack some.
class Layout {
 public:
  explicit Layout(const Inventory& inventory);
  /// From each rank's node index, GPU index, and Rank::rail, Rank::nic_group and `racks_of` if they are known.
  Layout(std::vector<std::int32_t> nodes, const std::vector<std::int32_t>& gpus,
         const std::vector<std::int32_t>& rails = {}, std::vector<std::int32_t> nic_groups = {},
         std::vector<std::int32_t> racks = {});

  [[nodiscard]] int ranks() const { return static_cast<int>(node_of_.size()); }
  [[nodiscard]] int nodes() const { return static_cast<int>(on_node_.size()); }
  [[nodiscard]] int rails() const { return rails_; }
  [[nodiscard]] int node_of(int rank) const { return node_of_.at(rank); }
  [[nodiscard]] int rail_of(int rank) const { return rail_of_.at(rank); }
  [[nodiscard]] int racks() const { return static_cast<int>(in_rack_.size()); }
  /// -1 if it is in none.
  [[nodiscard]] int rack_of(int rank) const { return rack_of_.at(rank); }
  /// Node by node.
  [[nodiscard]] const std::vector<int>& in_rack(int rack) const { return in_rack_.at(rack); }
  /// In rail order.
  [[nodiscard]] const std::vector<int>& on_node(int node) const { return on_node_.at(node); }
  /// -1 if the node has no rank on that rail.
  [[nodiscard]] int at(int node, int rail) const;
  [[nodiscard]] int worlds() const { return std::max(1, static_cast<int>(worlds_.size())); }
  /// A collective's group, node by node.
  [[nodiscard]] std::vector<int> group(Scope scope, int index) const;
  /// The ranks that take part in a task, each once. A transfer's source comes first.
  [[nodiscard]] std::vector<int> members(const Task& task) const;
  /// The ranks of the NCCL communicator that a task uses, in order. Inside a node or a rack that is the whole's.
  /// Over the network, NCCL shares equally near NICs out among the members only, so each end brings the GPUs that are
  /// as near to its NICs.
  [[nodiscard]] std::vector<int> communicator_of(const Task& task) const;
  [[nodiscard]] CommunicatorKind kind_of_communicator(const Task& task) const;
  [[nodiscard]] bool crosses_nodes(const Task& task) const;

 private:
  std::vector<std::int32_t> node_of_;
  std::vector<std::int32_t> rail_of_;
  std::vector<std::int32_t> nic_groups_;
  std::vector<std::int32_t> rack_of_;
  std::vector<std::vector<int>> on_node_;
  std::vector<std::vector<int>> in_rack_;
  std::vector<std::vector<int>> worlds_;  ///< The nodes of each; empty if the one world is all nodes.
  int rails_ = 0;
};

}  // namespace fabricvet
