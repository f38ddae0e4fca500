#pragma once

// The settings that stand between PCI devices and slow or block their direct traffic.

#include <filesystem>
#include <string>
#include <vector>

namespace fabricvet::probe {

/// As Node::iommu: the strictest mode of these GPUs, or of any device if there are none.
std::string iommu_mode(const std::vector<std::string>& gpus, const std::filesystem::path& root = "/");

/// As Node::acs.
std::string acs_state(const std::vector<std::string>& gpus, const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
