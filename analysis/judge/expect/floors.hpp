#pragma once

// What links should carry by their specifications, in GB/s one way.

#include <optional>

#include "model/specs.hpp"

namespace fabricvet::judge {

/// A link's line rate, and the rates below which it warns and fails. `fail_gbps` is 0 where it may be that slow by
/// design.
struct Floor {
  double line_gbps;
  double warn_gbps;
  double fail_gbps;
};

std::optional<Floor> nvlink_floor(const GpuSpec* spec, const Rank& from, const PeerLink* link);

/// For traffic between a GPU and an RDMA NIC's port.
std::optional<Floor> nic_floor(const Nic& nic, const Rank& rank);

/// The least line rate of a pair among so many modules whose board joins all pairs, where only their model is known.
/// NaN for any other model.
double presumed_nvlink_gbps(const GpuSpec* spec, std::size_t gpus);

}  // namespace fabricvet::judge
