#pragma once

#include <filesystem>
#include <string>

#include "model/inventory.hpp"
#include "probe/environment.hpp"
#include "probe/pci.hpp"

namespace fabricvet::probe {

std::string host_name();

/// To the hard limit. NCCL keeps a socket for each connection, and MPI may too.
void raise_open_file_limit();

/// Describes this machine, except for its driver and library versions and what probe/isolation.hpp reads. /proc, /sys
/// and /dev are read under `root`.
Node probe_node(const Environment& environment, const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
