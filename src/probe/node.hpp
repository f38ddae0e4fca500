#pragma once

#include <filesystem>
#include <string>

#include "model/inventory.hpp"
#include "probe/environment.hpp"
#include "probe/pci.hpp"

namespace fabricvet::probe {

std::string host_name();

/// Describes this machine, except for its driver and library versions and what probe/isolation.hpp reads. /proc, /sys
/// and /dev are read under `root`.
Node probe_node(const Environment& environment, const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
