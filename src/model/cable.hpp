#pragma once

// The fabric as a description has it: a dump, a plan, a switch map or Slurm's topology.

#include <cstdint>
#include <string>

#include "model/names.hpp"

namespace fabricvet {

enum class DeviceKind : std::uint8_t { host, fabric_switch };
template <>
inline constexpr auto kNames<DeviceKind> = words("host", "switch");

struct CableEnd {
  DeviceKind kind = DeviceKind::host;
  /// A switch's name is unique and never empty. A host's is empty if its adapter carries no usable one.
  std::string device;
  std::string port;   ///< A switch's "17" or "swp3"; a host's "mlx5_0", "mlx4_0:2" or "HCA-1". Empty if it is not told.
  std::string guid;   ///< A switch's node GUID or a host's port GUID, as 16 hexadecimal digits in lower case.
  std::string model;  ///< The device ID of the switch or adapter: "0x1021".
  std::string place;  ///< Rack and height, where a plan tells them.

  [[nodiscard]] bool is_switch() const { return kind == DeviceKind::fabric_switch; }
};

/// A `plan` is what somebody wrote down. A `dump` is what a tool saw of a whole fabric, and an `excerpt` of a part.
enum class CableSource : std::uint8_t { plan, dump, excerpt };
template <>
inline constexpr auto kNames<CableSource> = words("plan", "dump", "excerpt");

/// One cable. Without a port at either end it only says that the two are joined, by any number of cables.
struct Cable {
  CableEnd a;  ///< The host, if the cable has one.
  CableEnd b;
  std::int32_t width = -1;
  std::int32_t rate_gbit = -1;       ///< Of all lanes, as Nic::rate_gbit.
  std::string speed;                 ///< InfiniBand's name for a lane's rate: "NDR".
  std::int32_t best_rate_gbit = -1;  ///< What both ends can do, where the dump says that this is more.
  bool inactive = false;             ///< The link is up, but no subnet manager has made it active.
  CableSource source = CableSource::plan;
  std::int32_t line = -1;  ///< In the description.

  static void fields(auto& self, auto&& visit) {
    visit("a_kind", self.a.kind, "");
    visit("a_device", self.a.device, "");
    visit("a_port", self.a.port, "");
    visit("a_guid", self.a.guid, "");
    visit("a_model", self.a.model, "");
    visit("a_place", self.a.place, "");
    visit("b_kind", self.b.kind, "");
    visit("b_device", self.b.device, "");
    visit("b_port", self.b.port, "");
    visit("b_guid", self.b.guid, "");
    visit("b_model", self.b.model, "");
    visit("b_place", self.b.place, "");
    visit("width", self.width, "lanes");
    visit("rate_gbit", self.rate_gbit, "Gb/s");
    visit("speed", self.speed, "");
    visit("best_rate_gbit", self.best_rate_gbit, "Gb/s");
    visit("inactive", self.inactive, "");
    visit("source", self.source, "");
    visit("line", self.line, "");
  }
};

}  // namespace fabricvet
