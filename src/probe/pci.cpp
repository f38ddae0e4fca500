#include "probe/pci.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

constexpr const char* kPciDevices = "sys/bus/pci/devices";

int gpus_of_driver(const std::filesystem::path& root) {
  const std::vector<std::string> devices = names_in(root / "dev");
  const auto device_files = std::count_if(devices.begin(), devices.end(), [](const std::string& name) {
    constexpr std::string_view kPrefix = "nvidia";
    return name.starts_with(kPrefix) && int_of(name.substr(kPrefix.size())) >= 0;
  });
  const std::size_t listed = names_in(root / "proc/driver/nvidia/gpus").size();
  // WSL has one device file for the GPUs of all makers; NVIDIA's driver adds its library.
  std::error_code error;
  const bool wsl = exists(root / "dev/dxg", error) && exists(root / "usr/lib/wsl/lib/libcuda.so.1", error);
  return std::max({static_cast<int>(device_files), static_cast<int>(listed), wsl ? 1 : 0});
}

}  // namespace

std::string normal_pci(std::string_view address) {
  std::vector<std::string> parts = split(address.substr(0, address.find('\0')), ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  if (parts.size() != 3) return "";
  const std::vector<std::string> slot = split(parts[2], '.');
  if (slot.size() != 2) return "";
  const std::int64_t domain = number_of(parts[0], 16);
  const std::int64_t bus = number_of(parts[1], 16);
  const std::int64_t device = number_of(slot[0], 16);
  const std::int64_t function = number_of(slot[1], 16);
  if (std::min({domain, bus, device, function}) < 0) return "";
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

bool pci_less(const std::string& a, const std::string& b) { return a.size() == b.size() ? a < b : a.size() < b.size(); }

std::vector<std::string> pci_gpus(const std::filesystem::path& root) {
  std::vector<std::string> addresses = names_in(root / kPciDevices);
  std::erase_if(addresses, [&](const std::string& address) {
    const std::filesystem::path device = root / kPciDevices / address;
    // Class 03 is display and 3D controllers. NVSwitches are bridges (06), and a card's sound function is 04.
    return read_text(device / "vendor") != "0x10de" || !read_text(device / "class").starts_with("0x03");
  });
  std::sort(addresses.begin(), addresses.end(), pci_less);
  return addresses;
}

int count_gpus(const std::filesystem::path& root) {
  if (const std::size_t on_bus = pci_gpus(root).size(); on_bus > 0) return static_cast<int>(on_bus);
  if (const int shown = gpus_of_driver(root); shown > 0) return shown;
  std::error_code error;
  return is_directory(root / kPciDevices, error) ? 0 : -1;
}

std::filesystem::path pci_folder(const std::string& address, const std::filesystem::path& root) {
  return root / kPciDevices / normal_pci(address);
}

std::vector<std::string> bridges_above(const std::string& address, const std::filesystem::path& root) {
  std::vector<std::string> bridges;
  for (const std::string& name : split(pci_path(address, root), '/')) {
    // A root complex can hang below a device, as with Intel's VMD. What lies above it is no part of the link.
    if (name.starts_with("pci")) {
      bridges.clear();
    } else {
      bridges.push_back(name);
    }
  }
  return bridges;
}

std::string pci_path(const std::string& address, const std::filesystem::path& root) {
  // The link leads to a place such as ../../../devices/pci0000:15/0000:15:01.0/0000:1b:00.0.
  std::error_code error;
  const std::filesystem::path target = read_symlink(pci_folder(address, root), error);
  std::vector<std::string> above;
  for (const std::filesystem::path& part : target.parent_path()) {
    const std::string name = part.string();
    const bool root_complex = name.starts_with("pci") && name.find(':') != std::string::npos;
    if (root_complex || !normal_pci(name).empty()) above.push_back(name);
  }
  return fmt::format("{}", fmt::join(above, "/"));
}

}  // namespace fabricvet::probe
