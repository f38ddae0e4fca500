#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace fabricvet::sim {

enum class NodeType : std::uint8_t {
  hgx_h100,
  hgx_a100,
  cube_mesh_v100,
  pcie_dual_socket,
  hgx_b200,
  hgx_h100_4nic,
  gb200_nvl72
};
/// Whether the nodes of a group share one leaf, or each of their rails has its own.
enum class Cabling : std::uint8_t { tor, rail };
/// Whether a flow spreads over all spines, or is hashed onto one.
enum class Routing : std::uint8_t { adaptive, ecmp };
/// Where a fault can lie. Those before `uplink` are in a node. `nic` is the port with its cable, `nic_pcie` the card
/// with its PCIe link, and `nccl` slows only NCCL's traffic between nodes.
enum class Site : std::uint8_t {
  pcie,
  nvlink,
  nic,
  pcie_switch,
  memory,
  nvswitch,
  nic_pcie,
  gpudirect,
  nccl,
  uplink,
  cable,
  spine
};
/// As seen from the GPU, or from the part of the cluster that the GPU is in. Host memory is read `in`.
enum class Way : std::uint8_t { out, in };
/// In order of gravity: a transfer through two faulty parts shows the later one.
enum class Effect : std::uint8_t { none, corrupt, hang };

inline constexpr int kMostGpus = 8;  ///< In a node.
inline constexpr int kSockets = 2;
inline constexpr int kMostNodes = 4096;
inline constexpr int kMostSpines = 256;
inline constexpr int kAll = -1;  ///< In a fault: every node, GPU, leaf or spine.

struct Fault {
  Site part = Site::pcie;
  int node = kAll;  ///< Counted from 0, as are the next three.
  int gpu = kAll;   ///< A NIC, a PCIe switch and a socket's memory go by a GPU that uses them.
  int leaf = kAll;
  int spine = kAll;
  std::optional<int> rack;  ///< Of a rack's NVSwitches, in place of a node.
  double factor = 1;        ///< The share of its speed that the part keeps.
  Effect effect = Effect::none;
  bool visible = false;          ///< The link state shows the factor: fewer lanes or links, or a lower rate.
  std::optional<Way> direction;  ///< Both, if none.
  double share = 1;              ///< Of the rounds, in which it is there.
};

/// A described cluster.
struct Cluster {
  NodeType node_type = NodeType::hgx_h100;
  int nodes = 1;
  int nodes_per_leaf = 16;
  Cabling wiring = Cabling::tor;
  int spines = 1;
  double oversubscription = 1;
  Routing routing = Routing::adaptive;
  double noise = 0.01;   ///< The relative deviation of one sample.
  double spread = 0.01;  ///< The relative deviation between healthy parts.
  std::uint64_t seed = 1;
  std::vector<Fault> faults;
  bool old_nccl = false;  ///< It reads NCCL_MNNVL_ENABLE once, which matters only in racks.

  [[nodiscard]] int gpus() const;
  [[nodiscard]] int gpus_per_socket() const { return gpus() / kSockets; }
  [[nodiscard]] int ranks() const { return nodes * gpus(); }
  [[nodiscard]] int node_of(int rank) const { return rank / gpus(); }
  [[nodiscard]] int gpu_of(int rank) const { return rank % gpus(); }
  [[nodiscard]] int socket_of(int rank) const { return gpu_of(rank) / gpus_per_socket(); }
  /// -1 for a type that has no racks.
  [[nodiscard]] int rack_of(int node) const;
  [[nodiscard]] int racks() const { return rack_of(nodes - 1) + 1; }
  /// Whether the fault, which is not of the network's fabric, lies in this node or its rack.
  [[nodiscard]] bool strikes(const Fault& fault, int node) const;
  /// A group is `nodes_per_leaf` nodes. Leaves are numbered by group, then by rail.
  [[nodiscard]] int groups() const { return (nodes + nodes_per_leaf - 1) / nodes_per_leaf; }
  [[nodiscard]] int leaves_per_group() const;
  [[nodiscard]] int leaves() const { return groups() * leaves_per_group(); }
  [[nodiscard]] int leaf_of(int rank) const;
};

/// "node0001", "leaf01", "spine01" and "rack01" for index 0.
std::string node_name(int node);
std::string leaf_name(int leaf);
std::string spine_name(int spine);
std::string rack_name(int rack);

/// `name` is for messages. Throws UsageError with the line and the cause.
Cluster parse_cluster(const std::string& text, const std::string& name);

}  // namespace fabricvet::sim

namespace fabricvet {

template <>
inline constexpr auto kNames<sim::NodeType> = words("hgx-h100", "hgx-a100", "cube-mesh-v100", "pcie-dual-socket",
                                                    "hgx-b200", "hgx-h100-4nic", "gb200-nvl72");
template <>
inline constexpr auto kNames<sim::Cabling> = words("tor", "rail");
template <>
inline constexpr auto kNames<sim::Routing> = words("adaptive", "ecmp");
template <>
inline constexpr auto kNames<sim::Way> = words("out", "in");
template <>
inline constexpr auto kNames<sim::Site> = words("pcie", "nvlink", "nic", "pcie-switch", "memory", "nvswitch",
                                                "nic-pcie", "gpudirect", "nccl", "uplink", "cable", "spine");
template <>
inline constexpr auto kNames<sim::Effect> = words("", "corrupt", "hang");

}  // namespace fabricvet
