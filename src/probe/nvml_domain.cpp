#include "probe/nvml_domain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>

namespace fabricvet::probe {
namespace {

// NVML's structures are spelled out here because older headers lack them, and the driver may be newer than the header.
using NvmlBytes = std::array<unsigned char, 16>;

/// nvmlGpuFabricInfo_t.
struct FabricRegistration {
  NvmlBytes cluster_uuid;
  nvmlReturn_t status;
  unsigned clique_id;
  unsigned char state;
};

/// nvmlGpuFabricInfo_v3_t. Version 2 ends before the summary.
struct FabricInfo {
  unsigned version;
  FabricRegistration registration;
  unsigned health_mask;
  unsigned char health_summary;
};

/// nvmlPlatformInfo_v2_t. Version 1 has other names for the same bytes.
struct PlatformInfo {
  unsigned version;
  NvmlBytes ib_guid;
  NvmlBytes chassis_serial;
  unsigned char slot;
  unsigned char tray;
  unsigned char host_id;
  unsigned char peer_type;
  unsigned char module_id;
};

/// As NVML_STRUCT_VERSION.
constexpr unsigned struct_version(std::size_t size, unsigned version) {
  return static_cast<unsigned>(size) | version << 24U;
}

#ifdef nvmlGpuFabricInfo_v3
static_assert(struct_version(sizeof(FabricInfo), 3) == nvmlGpuFabricInfo_v3);
static_assert(struct_version(offsetof(FabricInfo, health_summary), 2) == nvmlGpuFabricInfo_v2);
static_assert(offsetof(FabricInfo, health_mask) == offsetof(nvmlGpuFabricInfo_v3_t, healthMask));
static_assert(struct_version(sizeof(PlatformInfo), 2) == nvmlPlatformInfo_v2);
static_assert(offsetof(PlatformInfo, tray) == offsetof(nvmlPlatformInfo_v2_t, trayIndex));
#endif

bool is_blank(const NvmlBytes& bytes) { return bytes == NvmlBytes{}; }

std::string uuid_text(std::span<const unsigned char> bytes) {
  const auto hex = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(first, count), ""));
  };
  return fmt::format("{}-{}-{}-{}-{}", hex(0, 4), hex(4, 2), hex(6, 2), hex(8, 2), hex(10, 6));
}

std::string serial_text(const NvmlBytes& bytes) {
  std::string text(bytes.begin(), std::ranges::find(bytes, 0));
  const bool printable = !text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  return printable ? text : fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// By the newest version that the driver has. The first has no health.
std::optional<FabricRegistration> read_fabric(const NvmlLibrary& nvml, nvmlDevice_t device, NvlinkDomain& domain) {
  for (const unsigned version : {3U, 2U}) {
    FabricInfo info{struct_version(version == 3 ? sizeof(FabricInfo) : offsetof(FabricInfo, health_summary), version)};
    if (!nvml.fabric_info(device, &info)) continue;
    if (info.registration.state != 0) domain.health_mask = info.health_mask;
    if (info.health_summary != 0) domain.health_summary = info.health_summary;
    return info.registration;
  }
  FabricRegistration registration{};
  return nvml.first_fabric_info(device, &registration) ? std::optional(registration) : std::nullopt;
}

}  // namespace

void describe_domain(const NvmlLibrary& nvml, nvmlDevice_t device, NvlinkDomain& domain) {
  const std::optional<FabricRegistration> fabric = read_fabric(nvml, device, domain);
  if (fabric && fabric->state < kNames<FabricState>.size()) domain.state = static_cast<FabricState>(fabric->state);
  if (fabric && domain.state == FabricState::completed) {
    domain.status = fabric->status;
    // A board whose switches join no other node has a UUID of zeros.
    if (fabric->status == NVML_SUCCESS && !is_blank(fabric->cluster_uuid)) {
      domain.uuid = uuid_text(fabric->cluster_uuid);
      domain.clique = fabric->clique_id;
    }
  }
  for (const unsigned version : {2U, 1U}) {
    PlatformInfo info{struct_version(sizeof(PlatformInfo), version)};
    if (!nvml.platform(device, &info) || is_blank(info.chassis_serial)) continue;
    domain.chassis = serial_text(info.chassis_serial);
    domain.slot = info.slot;
    domain.tray = info.tray;
    break;
  }
}

}  // namespace fabricvet::probe
