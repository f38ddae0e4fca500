#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace fabricvet::sim {

enum class NodeType : std::uint8_t { hgx_h100, hgx_a100, cube_mesh_v100, pcie_dual_socket };
enum class Part : std::uint8_t { pcie, nvlink, nic, uplink };
/// In order of gravity: a transfer through two faulty parts shows the later one.
enum class Effect : std::uint8_t { none, corrupt, hang };

inline constexpr int kGpusPerNode = 8;  ///< Each has a NIC of its own.
inline constexpr int kMostNodes = 4096;
inline constexpr int kAll = -1;  ///< In a fault: every node, GPU or leaf.

struct Fault {
  Part part = Part::pcie;
  int node = kAll;    ///< Counted from 0, as are the next two. An uplink has no node and no GPU.
  int gpu = kAll;     ///< A NIC goes by its GPU.
  int leaf = kAll;    ///< Only for an uplink.
  double factor = 1;  ///< The share of its speed that the part keeps.
  Effect effect = Effect::none;
  bool visible = false;  ///< The link state shows the factor: fewer lanes or links, or a lower rate.
};

/// A described cluster.
struct Cluster {
  NodeType node_type = NodeType::hgx_h100;
  int nodes = 1;
  int nodes_per_leaf = 16;
  double noise = 0.01;   ///< The relative deviation of one sample.
  double spread = 0.01;  ///< The relative deviation between healthy parts.
  std::uint64_t seed = 1;
  std::vector<Fault> faults;

  [[nodiscard]] int ranks() const { return nodes * kGpusPerNode; }
  [[nodiscard]] int leaves() const { return (nodes + nodes_per_leaf - 1) / nodes_per_leaf; }
  [[nodiscard]] int leaf_of(int node) const { return node / nodes_per_leaf; }
};

/// "node0001" and "leaf01" for index 0.
std::string node_name(int node);
std::string leaf_name(int leaf);

/// `name` is for messages. Throws UsageError with the line and the cause.
Cluster parse_cluster(const std::string& text, const std::string& name);

}  // namespace fabricvet::sim

namespace fabricvet {

template <>
inline constexpr auto kNames<sim::NodeType> = words("hgx-h100", "hgx-a100", "cube-mesh-v100", "pcie-dual-socket");
template <>
inline constexpr auto kNames<sim::Part> = words("pcie", "nvlink", "nic", "uplink");
template <>
inline constexpr auto kNames<sim::Effect> = words("", "corrupt", "hang");

}  // namespace fabricvet
