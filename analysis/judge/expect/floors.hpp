#pragma once

// What links should carry by their specifications, in GB/s one way.

#include <optional>

#include "topology/machine.hpp"

namespace fabricvet::judge {

/// A link's line rate, and the rates below which it warns and fails. `fail_gbps` is 0 where it may be that slow by
/// design.
struct Floor {
  double line_gbps;
  double warn_gbps;
  double fail_gbps;
};

std::optional<Floor> nvlink_floor(const GpuSpec* spec, const Rank& from, const PeerLink* link);

/// For traffic between a GPU and RDMA ports. None for ports that it borrows: their own GPU judges them.
std::optional<Floor> nic_floor(const topology::PortUse& use, const Rank& rank, bool by_gpudirect);

/// The lower of the two ends' for a transfer between nodes by NCCL, whatever its size and channels.
std::optional<Floor> net_floor(const topology::Machine& machine, const Measurement& row);

/// Whether NCCL's settings left such a transfer too few channels to be sure of its floor.
bool has_few_channels(const topology::Machine& machine, const Measurement& row);

/// Whether it is also under that floor, by as much as they account for.
bool lacks_channels(const topology::Machine& machine, const Measurement& row);

/// The least line rate of a pair among so many modules whose board joins all pairs, where only their model is known.
/// NaN for any other model.
double presumed_nvlink_gbps(const GpuSpec* spec, std::size_t gpus);

}  // namespace fabricvet::judge
