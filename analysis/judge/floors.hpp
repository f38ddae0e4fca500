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

/// Healthy links reach 80 to 90% of their line rate.
inline constexpr double kWarnShare = 0.7;

enum class Mount : std::uint8_t {
  card,   ///< Its NVLinks, if it has any, need an optional bridge.
  mesh,   ///< A module on a board that joins some pairs.
  board,  ///< A module on a board that joins all pairs: through switches, or directly if it holds four.
};

struct GpuSpec {
  std::string_view family;  ///< A whole word of the model's name.
  std::string_view form;    ///< The start of another word, or empty.
  int nvlinks;
  double gbps_per_nvlink;
  Mount mount;
  int pcie_gen;  ///< Of its 16 lanes. 0 where the host link is another, or often narrower.
};

/// Null for a model that is not in the table.
const GpuSpec* spec_of(std::string_view model);

/// The rates below which a link warns and fails. `fail_gbps` is 0 where it may be that slow by design.
struct Floor {
  double warn_gbps;
  double fail_gbps;
};

std::optional<Floor> host_floor(const Rank& rank);
std::optional<Floor> nvlink_floor(const Rank& from, const Rank& to, const PeerLink* link);

// Where only the model is known, as in a log. These only warn, for a host may be slower than its GPUs by design.
std::optional<Floor> presumed_host_floor(std::string_view model);
/// For a pair among this many GPUs whose mount is a board.
std::optional<Floor> presumed_nvlink_floor(std::string_view model, int gpus);
/// For a direct copy between any other two. Its rate tells whether a bridge joins them.
std::optional<Floor> presumed_peer_floor(std::string_view model, double gbps);

/// What is faster between two such GPUs has gone over NVLink.
double fastest_pcie_gbps(std::string_view model);

/// For traffic between a GPU and an RDMA NIC's port.
std::optional<Floor> nic_floor(const Nic& nic, const Rank& rank);

}  // namespace fabricvet::judge
