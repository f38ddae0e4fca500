#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace fabricvet::probe {

/// An address as CUDA or NVML spells it ("00000000:1B:00.0"), as sysfs does ("0000:1b:00.0"). Empty if it is none.
std::string normal_pci(std::string_view address);

/// Orders addresses in sysfs's spelling, whose domain has four digits or more.
bool pci_less(const std::string& a, const std::string& b);

/// The addresses of the NVIDIA GPUs on the PCI bus, usable or not, in order.
std::vector<std::string> pci_gpus(const std::filesystem::path& root = "/");

/// The GPUs on the bus. Where a sandbox hides the bus, those that the driver's files show; -1 if nothing can be read.
int count_gpus(const std::filesystem::path& root = "/");

/// A device's folder in sysfs.
std::filesystem::path pci_folder(const std::string& address, const std::filesystem::path& root = "/");

/// The addresses of the bridges above a device, from its root port down.
std::vector<std::string> bridges_above(const std::string& address, const std::filesystem::path& root = "/");

/// The root complex and bridges above a device, from the top, joined by '/'. Empty if unknown.
std::string pci_path(const std::string& address, const std::filesystem::path& root = "/");

}  // namespace fabricvet::probe
