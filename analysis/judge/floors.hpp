#pragma once

// What links can carry by their specifications, in GB/s one way. docs/acceptance.md gives the sources.

#include <optional>
#include <string_view>

#include "model/inventory.hpp"

namespace fabricvet::judge {

/// NaN for an unknown generation or width.
double pcie_line_gbps(int gen, int width);

/// What the device and its slot together can do, or the device alone where the slot is unknown.
double pcie_capable_gbps(const PcieLink& link);

/// Whether the path above the device is known to be able to carry all that the device can.
bool slot_matches_device(const PcieLink& link);

struct GpuSpec {
  std::string_view family;  ///< A whole word of the model's name.
  std::string_view form;    ///< The start of another word, or empty.
  int nvlinks;
  double gbps_per_nvlink;
  bool always_linked;  ///< A module for a baseboard, whose NVLinks are not optional as a card's bridges are.
};

/// Null for a model that is not in the table.
const GpuSpec* spec_of(std::string_view model);

/// The rates below which a link warns and fails. `fail_gbps` is 0 where it may be that slow by design.
struct Floor {
  double warn_gbps;
  double fail_gbps;
};

std::optional<Floor> host_floor(const Rank& rank);
std::optional<Floor> nvlink_floor(const Rank& from, const Rank& to, const Link* link);
/// For traffic between a GPU and an RDMA NIC's port.
std::optional<Floor> nic_floor(const Nic& nic, const Rank& rank);

}  // namespace fabricvet::judge
