#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/cluster.hpp"
#include "sim/design.hpp"
#include "sim/sharing.hpp"

namespace fabricvet::sim {

/// The kinds of shared resource. Each has two directions.
enum class Hop : std::uint8_t { pcie, pcie_switch, socket_link, host_memory, device_memory, nvlink, nic, uplink, mesh };

/// As seen from the GPU, or from the part of the cluster that the GPU is in. Host memory is read `in`.
enum class Way : std::uint8_t { out, in };

constexpr int node_of(int rank) { return rank / kGpusPerNode; }
constexpr int gpu_of(int rank) { return rank % kGpusPerNode; }
constexpr int socket_of(int rank) { return gpu_of(rank) / kGpusPerSocket; }

/// Every resource of a cluster, with its capacity in GB/s after spread and faults.
class Fabric {
 public:
  explicit Fabric(const Cluster& cluster);

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const Design& design() const { return design_of(cluster_.node_type); }
  [[nodiscard]] std::span<const double> capacities() const { return capacities_; }

  /// The resource of this kind that serves the rank. For any but Hop::mesh.
  [[nodiscard]] int resource(Hop hop, Way way, int rank) const;
  /// The NVLinks from one GPU of a cube mesh to another.
  [[nodiscard]] int mesh_link(int from, int to) const;
  /// Whether one resource of this kind serves both ranks.
  [[nodiscard]] bool shares(Hop hop, int a, int b) const { return a / ranks_behind(hop) == b / ranks_behind(hop); }
  /// The gravest effect among the resources that the flow uses.
  [[nodiscard]] Effect effect_on(const Flow& flow) const;

 private:
  [[nodiscard]] int ranks_behind(Hop hop) const;
  void add_healthy_parts();
  void add_uplinks();
  void plant_faults();
  void add_mesh();

  Cluster cluster_;
  std::vector<double> capacities_;
  std::vector<Effect> effects_;
};

}  // namespace fabricvet::sim
