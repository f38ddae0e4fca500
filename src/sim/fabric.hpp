#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/cluster.hpp"
#include "sim/design.hpp"
#include "sim/sharing.hpp"

namespace fabricvet::sim {

/// The kinds of shared resource. Each has two directions.
enum class Hop : std::uint8_t {
  pcie,
  pcie_switch,
  socket_link,
  host_memory,
  device_memory,
  nvlink,
  nic,
  adapter,
  gpudirect,
  nccl,
  mesh
};

/// Every resource of a cluster, with its capacity in GB/s after spread and faults.
class Fabric {
 public:
  explicit Fabric(const Cluster& cluster);

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const Design& design() const { return design_of(cluster_.node_type); }
  [[nodiscard]] std::span<const double> capacities() const { return capacities_; }

  /// Lets the faults that come and go be there or not.
  void begin_round(std::uint64_t round);

  /// The resource of this kind that serves the rank. For any but Hop::mesh.
  [[nodiscard]] int resource(Hop hop, Way way, int rank) const;
  /// The NVLinks from one GPU of a cube mesh to another.
  [[nodiscard]] int mesh_link(int from, int to) const;
  /// The ways up from a leaf that a flow is held to: one for each spine if flows are hashed, else all as one.
  [[nodiscard]] int routes() const { return cluster_.routing == Routing::ecmp ? cluster_.spines : 1; }
  [[nodiscard]] int route_of(int src, int dst, int flow_label) const;
  [[nodiscard]] int uplink(int leaf, int route, Way way) const;
  /// Whether one resource of this kind serves both ranks.
  [[nodiscard]] bool shares(Hop hop, int a, int b) const { return a / ranks_behind(hop) == b / ranks_behind(hop); }
  /// The gravest effect among the resources that the flow uses.
  [[nodiscard]] Effect effect_on(const Flow& flow) const;

 private:
  [[nodiscard]] int ranks_behind(Hop hop) const;
  void add_healthy_parts();
  void add_racks();
  void add_uplinks();
  [[nodiscard]] int cable(int leaf, int spine, Way way) const;
  [[nodiscard]] std::vector<int> resources_of(const Fault& fault, Way way) const;
  void plant(const Fault& fault);
  void add_mesh();
  void pool_cables();

  Cluster cluster_;
  std::vector<double> healthy_;
  std::vector<double> capacities_;
  std::vector<Effect> effects_;
};

}  // namespace fabricvet::sim
