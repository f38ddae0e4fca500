#pragma once

// How each task loads the fabric.

#include <map>
#include <span>

#include "model/measurement.hpp"
#include "sim/fabric.hpp"

namespace fabricvet::sim {

/// One operation takes startup_us + bytes / the flow's rate.
struct Traffic {
  Flow flow;
  double startup_us = 0;
  double bytes = 0;

  /// `share` is how much of the resource's capacity this kind of traffic turns into payload.
  void use(int resource, double share = 1) { flow.uses.push_back({resource, 1 / share}); }

  /// Up from one rank's leaf and down to the other's, unless they have the same. Each queue pair is hashed by itself.
  void cross_leaves(const Fabric& fabric, int src, int dst, double share, int flow_label = -1, int queue_pairs = 1) {
    const int from = fabric.cluster().leaf_of(src);
    const int to = fabric.cluster().leaf_of(dst);
    if (from == to) return;
    std::map<int, int> on_route;
    for (int i = 0; i < queue_pairs; ++i) ++on_route[fabric.route_of(src, dst, flow_label + i)];
    for (const auto& [route, count] : on_route) {
      use(fabric.uplink(from, route, Way::out), share * queue_pairs / count);
      use(fabric.uplink(to, route, Way::in), share * queue_pairs / count);
    }
  }
};

/// Both take the row's task, and write into the row what NCCL's log would say about it.
Traffic transfer_traffic(const Fabric& fabric, Measurement& row);
Traffic collective_traffic(const Fabric& fabric, std::span<const int> members, Measurement& row);

}  // namespace fabricvet::sim
