#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "model/hardware.hpp"

namespace fabricvet::probe {

/// A PCIe generation and a number of lanes; -1 where unknown.
struct LinkMode {
  std::int32_t gen = -1;
  std::int32_t width = -1;
};

/// What a device's link runs at right now, by sysfs.
LinkMode current_link(const std::string& address, const std::filesystem::path& root = "/");

/// The link of a device and the path above it, by sysfs. `gen` and `width` are those of this moment.
PcieLink read_pcie_link(const std::string& address, const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
