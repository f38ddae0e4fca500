#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "fabric/switches.hpp"
#include "model/inventory.hpp"
#include "model/run.hpp"
#include "model/specs.hpp"
#include "model/verdict.hpp"
#include "topology/part.hpp"
#include "topology/ports.hpp"

namespace fabricvet::topology {

/// The nearest thing above two devices of a node.
enum class Distance : std::uint8_t { unknown, pcie_switch, root_complex, socket, across_sockets };

/// How two GPUs of a node are meant to be joined, whatever state the links are in. Equal ones are built alike.
struct Wiring {
  enum class By : std::uint8_t { hidden, pcie, nvlink, nvswitch };
  By by = By::hidden;
  int links = 0;  ///< NVLinks between the two, or PCIe bridges that they share.
  bool same_socket = false;

  auto operator<=>(const Wiring&) const = default;
};

/// The ports at one end of a transfer between nodes, and how they lie to its GPU.
struct PortUse {
  std::string names;  ///< As the row has them. Without any, the GPU's own ports are meant.
  std::vector<const Nic*> nics;
  std::vector<PartId> parts;
  bool known = true;       ///< False if NCCL named a port that was not probed, as it does on sockets.
  bool borrowed = false;   ///< Another GPU is nearer to them.
  bool far = false;        ///< They are on another NUMA node.
  bool gpudirect = false;  ///< The layout allows it, or like nodes had it.
  int design = 0;          ///< The same for ends that are built alike.
};

/// Whether a transfer between nodes went by the NICs, as opposed to a rack's NVLink. One that does not say did.
inline bool went_by_network(const Measurement& row) { return !row.transport.starts_with("P2P"); }

/// Whether NCCL took a rack's NVLink between nodes.
inline bool went_by_mnnvl(const Measurement& row) {
  const auto has = [&](const char* word) { return row.transport.find(word) != std::string::npos; };
  // NVLS and symmetric kernels log no connections, so with no network it can only have been that.
  return has("MNNVL") || (!row.transport.empty() && !has("NET"));
}

/// The transport at the source, or else at the destination. Older files have only that of both together.
inline const std::string& transport_at(const Measurement& row, bool source) {
  const std::string& own = source ? row.src_transport : row.dst_transport;
  return own.empty() ? row.transport : own;
}

inline bool has_gpudirect(const Measurement& row, bool source) {
  return transport_at(row, source).find("GDRDMA") != std::string::npos;
}

/// A cluster as a graph of parts. Where the inventory tells little, as that of a log or a virtual machine does, it has
/// fewer and coarser parts.
class Machine {
 public:
  /// The inventory must outlive it. The rows show what the inventory hides: NVLinks by their speed, and ports by use.
  Machine(const Inventory& inventory, Source source, std::span<const Measurement> rows = {});
  explicit Machine(const Run& run) : Machine(run.inventory, run.source, run.measurements) {}

  [[nodiscard]] const Inventory& inventory() const { return *inventory_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Rank& rank(int index) const { return inventory_->ranks[index]; }
  [[nodiscard]] const Part& part(PartId id) const { return parts_[id]; }
  [[nodiscard]] PartId parts() const { return static_cast<PartId>(parts_.size()); }
  /// The part of this type that serves the rank, or kNoPart. Not for routes.
  [[nodiscard]] PartId part_at(int rank, PartType type) const { return serving_[rank][static_cast<int>(type)]; }
  /// The group of that extent that the part is in, or else the part itself.
  [[nodiscard]] PartId group_of(PartId id, Extent extent) const;

  /// Null for a model that is not known.
  [[nodiscard]] const GpuSpec* spec(int rank) const { return specs_[rank]; }
  /// The first of the rank's own ports or the one that it is meant to borrow, or null.
  [[nodiscard]] const Nic* nic_of(int rank) const;
  /// All of them, whatever their state.
  [[nodiscard]] std::vector<const Nic*> own_nics(int rank) const;
  [[nodiscard]] const Nic* find_nic(int node, std::string_view name) const;
  [[nodiscard]] PortRole role_of(const Nic& nic) const { return ties_.roles[index_of(nic)]; }
  /// As Nic::gpu.
  [[nodiscard]] int gpu_of(const Nic& nic) const { return ties_.gpus[index_of(nic)]; }
  /// The rank that tests it by verbs: that of its GPU, or else its node's first.
  [[nodiscard]] int driver_of(const Nic& nic) const;
  /// Whether verbs have tested it, or any port.
  [[nodiscard]] bool is_tested(const Nic& nic) const { return tested_[index_of(nic)]; }
  [[nodiscard]] bool has_verbs() const { return has_verbs_; }
  /// Whether that was with another port, and so took in its cable.
  [[nodiscard]] bool has_met_partner(const Nic& nic) const { return partnered_[index_of(nic)]; }
  /// Whether a library's transfer between nodes has named it.
  [[nodiscard]] bool is_used(const Nic& nic) const { return used_[index_of(nic)]; }
  /// Whether it is of the fabric by design or by use. No other port can fail a node.
  [[nodiscard]] bool is_fabric(const Nic& nic) const {
    return role_of(nic) == PortRole::fabric || is_used(nic) || is_tested(nic);
  }
  /// kNoPart unless it is of the fabric.
  [[nodiscard]] PartId part_of(const Nic& nic) const { return ports_[index_of(nic)]; }
  /// kNoPart unless verbs have tested it.
  [[nodiscard]] PartId adapter_of(const Nic& nic) const { return adapters_[index_of(nic)][0]; }
  /// What stands for the ports that like nodes have and this one lacks, or kNoPart.
  [[nodiscard]] PartId absent_ports(int node) const { return absent_ports_[node]; }
  /// Those that the rank's transfers between nodes take as a rule.
  [[nodiscard]] const PortUse& port_use(int rank) const { return port_uses_[rank].front(); }
  /// At the row's source, or else its destination.
  [[nodiscard]] const PortUse& port_use(const Measurement& row, bool source) const;

  [[nodiscard]] const std::vector<std::string>& leaves() const { return leaves_; }
  /// The leaf of the rank's own port, as an index into `leaves`; -1 if unknown.
  [[nodiscard]] int leaf_of(int rank) const { return leaf_of(End{rank}); }
  [[nodiscard]] int leaf_of(End end) const;
  /// Those of its source and its destination.
  [[nodiscard]] std::array<int, 2> leaves_under(const Task& task) const {
    return {leaf_of(task.end(true)), leaf_of(task.end(false))};
  }
  /// kNoPart unless there are several leaves.
  [[nodiscard]] PartId spine() const { return spine_; }
  [[nodiscard]] bool crosses_leaves(const Task& task) const;
  /// Whether the description has cables by which the task's two leaves reach each other. Rails may have none.
  [[nodiscard]] bool are_joined(const Task& task) const;
  /// Those of a leaf to the switches above it, as far as the description has them.
  [[nodiscard]] const std::vector<fabric::SwitchLink>& uplinks_of(int leaf) const { return leaf_links_[leaf]; }
  /// The leaves of the node's rails, joined by commas. Nodes with the same reach each other without an uplink.
  [[nodiscard]] std::string leaves_of(int node) const;

  [[nodiscard]] Wiring wiring(int from, int to) const;
  /// The same for what goes over PCIe even where there are NVLinks, as a staged copy does.
  [[nodiscard]] Wiring pcie_wiring(int from, int to) const;
  [[nodiscard]] Distance distance(int from, int to) const;
  /// Whether only their model says that NVLink joins these two ranks, since their links cannot be seen.
  [[nodiscard]] bool presumes_nvlink(int from, int to) const { return on_unseen_board(from) && on_unseen_board(to); }
  /// The rack whose switches a transfer between two GPUs is meant to cross, or -1.
  [[nodiscard]] int rack_under(const Task& task) const;
  /// The group of all the rack's NVLinks, which stands for its switches.
  [[nodiscard]] PartId switches_of(int rack) const {
    return group_of(part_at(layout_.in_rack(rack).front(), PartType::nvlinks), Extent::rack);
  }
  /// Whether a task between two GPUs of a node or a rack is meant to go by NVLink.
  [[nodiscard]] bool over_nvlink(const Task& task) const;

  /// Appends the hops of the row's path, and tells whether it is opaque. A route joins the parts when it is first
  /// taken.
  bool add_path(const Measurement& row, std::vector<Hop>& hops);
  /// The route between two parts.
  Hop path_between(PartId from, PartId to);
  /// Whether a fault in the part can slow a task with this path, though it need not.
  [[nodiscard]] bool may_slow(PartId id, const Path& path) const;

  [[nodiscard]] PartKind kind_of(PartId id) const;
  /// As a technician would look for it: "the PCIe link of node03 GPU 5".
  [[nodiscard]] std::string name_of(PartId id) const;
  /// "node03 GPU 5", "node03 GPU 1,2", or "node03" for all of its ranks. They are on one node.
  [[nodiscard]] std::string name_of_ranks(const std::vector<int>& ranks) const;
  /// "node03 GPU 1 to node03 GPU 2", "node03 mlx5_1 to node04 mlx5_1", or a collective's node, rail or world.
  [[nodiscard]] std::string name_of_ends(const Task& task) const;

 private:
  friend class PathFinder;
  using Bridges = std::vector<std::string_view>;  ///< From the root complex down.

  PartId add(Part part);
  void learn(std::span<const Measurement> rows);
  void find_designed_links();
  void add_node(int node);
  void learn_port_uses(std::span<const Measurement> rows);
  [[nodiscard]] PortUse use_of(int rank, const std::string& names) const;
  void add_ports(int node);
  void add_adapters(int node);
  void add_uplinks();
  [[nodiscard]] std::size_t index_of(const Nic& nic) const { return &nic - inventory_->nics.data(); }
  void add_groups();
  [[nodiscard]] bool on_unseen_board(int rank) const;
  [[nodiscard]] int designed_nvlinks(int from, int to) const;

  const Inventory* inventory_;
  Layout layout_;
  bool has_gpus_;
  std::vector<Part> parts_;
  std::vector<std::array<PartId, static_cast<int>(PartType::path)>> serving_;  ///< By rank and type.
  std::vector<const GpuSpec*> specs_;                                          ///< By rank, as is the next.
  std::vector<Bridges> bridges_;
  std::vector<std::vector<int>> nics_on_node_;
  PortTies ties_;
  bool has_verbs_ = false;
  std::vector<bool> used_;  ///< By NIC, as are the next five.
  std::vector<bool> tested_;
  std::vector<bool> partnered_;
  std::vector<PartId> ports_;
  std::vector<std::array<PartId, 2>> adapters_;  ///< Its card, and the way from there to its GPU.
  std::vector<PartId> uplinks_of_nic_;
  std::vector<PartId> absent_ports_;             ///< By node.
  std::vector<std::vector<PortUse>> port_uses_;  ///< By rank. The first is that of a row without names.
  std::map<PartId, PartId> uplinks_of_port_;
  std::vector<std::string> leaves_;
  PartId spine_ = kNoPart;
  std::vector<int> islands_;  ///< By leaf, as is the next.
  std::vector<std::vector<fabric::SwitchLink>> leaf_links_;
  std::vector<int> designed_nvlinks_;            ///< For each of the inventory's links.
  std::set<std::pair<int, int>> shown_nvlinks_;  ///< Pairs that were faster than PCIe, the lower rank first.
  std::set<std::string_view> models_with_nvlink_;
  std::unordered_map<std::uint64_t, PartId> routes_;
};

/// The line rate of its PCIe link, or NaN.
double nic_pcie_gbps(const Nic& nic);

/// What these RDMA ports carry together, each card's PCIe link counted once. NaN if that is unknown.
double line_gbps_of(std::span<const Nic* const> nics);

/// The root port above the switch that holds the device; empty if none does, or the path is hidden.
std::string_view pcie_switch_of(std::string_view pci_path);

}  // namespace fabricvet::topology
