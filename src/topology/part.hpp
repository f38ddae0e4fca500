#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/measurement.hpp"

namespace fabricvet::topology {

/// With so many like nodes, a position in the node is a part. In two, a fault there is as likely two faults as one.
inline constexpr std::size_t kNodesForPositions = 3;

using PartId = std::int32_t;
inline constexpr PartId kNoPart = -1;

enum class PartType : std::uint8_t {
  gpu,            ///< Its memory, copy engines and SMs.
  process,        ///< A rank of the cpu backend, with its cores.
  host_link,      ///< A GPU's PCIe or C2C link.
  switch_uplink,  ///< From a PCIe switch to its root port.
  memory,         ///< Of one socket.
  socket_link,
  nvlinks,  ///< All those of one GPU.
  port,     ///< With its cable; or several, if nothing tells them apart.
  // These two are parts only where verbs have tested a port, since nothing else tells them from it.
  adapter,    ///< The card that holds ports, with its PCIe link.
  gpudirect,  ///< The way between a port's card and its GPU.
  uplinks,    ///< All those of one leaf.
  spine,      ///< Any one of the switches above the leaves. No path has it, since none is known to cross it.
  node,       ///< Whatever in a node a library may use, and its software.
  // The rest are routes: what lies between the ends of a task, and is no part of either.
  path,  ///< Between two GPUs of a node, such as an NVLink bridge, or between two ports.
  rail,  ///< Between the members of a rail's collective.
  rack,  ///< Between the GPUs of a rack, for a library.
  job,   ///< Between the members of a collective of world scope.
};

/// One cause can slow many parts of a type alike, so each such set is a part too: a group.
enum class Extent : std::uint8_t { single, node, rack, position, cluster };

struct Part {
  PartType type = PartType::gpu;
  Extent extent = Extent::single;
  std::int32_t node = -1;  ///< The node that holds all of it, if one does.
  /// A leaf's index in Machine::leaves, a NUMA node, a rail, a rack, or a job's group.
  std::int32_t index = -1;
  /// GB/s each way, by design. What it negotiated, and its identity, are in the inventory under `ranks` or `index`.
  double capacity = kUnknown;
  bool arbitrated = false;      ///< It is no wider than one of its users, who share it as its arbiter pleases.
  PartId leads_to = kNoPart;    ///< Of a bundle: what the links of all such lead to. They are its members.
  std::vector<int> ranks;       ///< The GPUs that it serves.
  std::vector<PartId> members;  ///< Of a group; or the two ends of a path.
  std::vector<PartId> groups;   ///< Those that it is in.
  /// Of a port: its index in Inventory::nics, and those of the ports that every transfer used together with it. Of an
  /// adapter or the way to it: the ports that it serves.
  std::vector<int> nics;

  [[nodiscard]] bool is_route() const { return type >= PartType::path; }
  [[nodiscard]] bool has_two_ends() const { return type == PartType::path; }
  [[nodiscard]] bool is_job() const { return type == PartType::job; }
  /// Whether it is many links, of which a transfer takes an unknown one.
  [[nodiscard]] bool is_bundle() const { return type == PartType::uplinks || type == PartType::spine; }
};

/// As seen from the GPU that the part serves. A path runs `out` from its first end.
enum class Way : std::uint8_t { out, in };

/// One part on a task's way.
struct Hop {
  PartId part = kNoPart;
  Way way = Way::out;
  float flows = 1;  ///< The transfers that went this way at that time, the task's own included.
  float gbps = 0;   ///< What they carried together; 0 for a latency, a failure, or an opaque path.
};

/// The parts that a task must cross. Of those that no figure tells apart, the likelier cause comes first.
struct Path {
  std::span<const Hop> hops;
  /// A library picks the links and the task waits for the slowest, so it may cross any part of the nodes in `hops`.
  bool opaque = false;
};

}  // namespace fabricvet::topology
