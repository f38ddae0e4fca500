#pragma once

#include <filesystem>
#include <vector>

#include "model/hardware.hpp"

namespace fabricvet::probe {

/// This machine's network ports in PCI order: those of verbs and Slingshot devices, and the other physical interfaces.
/// Only if there are none, the virtual interfaces that are up. A device's second port is named as in "mlx4_0:2". Of
/// each counter, only `after` is set.
std::vector<Nic> probe_nics(const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
