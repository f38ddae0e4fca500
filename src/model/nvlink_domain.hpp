#pragma once

// A GPU's place in an NVLink fabric, which in a rack such as an NVL72 joins many nodes.

#include <cstdint>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace fabricvet {

/// How far a GPU has registered with the fabric's manager, in NVML's order.
enum class FabricState : std::uint8_t { unsupported, not_started, in_progress, completed };
template <>
inline constexpr auto kNames<FabricState> = words("", "not-started", "in-progress", "completed");

/// Whether NCCL goes between the nodes of a rack by NVLink. `on` is so for every communicator, as with a version that
/// reads NCCL_MNNVL_ENABLE once. `switched` is so for all but those that test NICs.
enum class Mnnvl : std::uint8_t { none, off, on, switched };
template <>
inline constexpr auto kNames<Mnnvl> = words("", "off", "on", "switched");

struct NvlinkDomain {
  /// Empty unless the GPU has registered. GPUs reach each other if both this and `clique` are equal.
  std::string uuid;
  std::int64_t clique = -1;
  FabricState state = FabricState::unsupported;
  std::int32_t status = -1;          ///< NVML's error code for a completed registration: 0 if it succeeded.
  std::int64_t health_mask = -1;     ///< As NVML gives it. A healthy one is not 0: see `troubles_of`.
  std::int32_t health_summary = -1;  ///< 1 healthy, 2 unhealthy, 3 of limited capacity.
  std::string chassis;               ///< The rack's serial number.
  std::int32_t slot = -1;            ///< In the rack, counting switch trays. `tray` does not count them.
  std::int32_t tray = -1;
  std::string no_imex;  ///< Why the GPU cannot share memory with other nodes; empty if it can, or did not try.
  Mnnvl mnnvl = Mnnvl::none;

  static void fields(auto& self, auto&& visit) {
    visit("nvlink_domain", self.uuid, "");
    visit("nvlink_clique", self.clique, "");
    visit("nvlink_state", self.state, "");
    visit("nvlink_status", self.status, "");
    visit("nvlink_health_mask", self.health_mask, "");
    visit("nvlink_health_summary", self.health_summary, "");
    visit("chassis", self.chassis, "");
    visit("chassis_slot", self.slot, "");
    visit("tray", self.tray, "");
    visit("no_imex", self.no_imex, "");
    visit("nccl_mnnvl", self.mnnvl, "");
  }
};

struct FabricTrouble {
  std::string text;      ///< A phrase, such as "its bandwidth is degraded".
  bool passing = false;  ///< A recovery is under way, and may yet succeed.
};

/// What the state, the status and each field of the health mask say is wrong. None for a healthy or unknown GPU.
std::vector<FabricTrouble> troubles_of(const NvlinkDomain& domain);

}  // namespace fabricvet
