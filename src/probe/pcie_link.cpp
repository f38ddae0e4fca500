#include "probe/pcie_link.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "probe/pci.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// From "16.0 GT/s PCIe", or "16 GT/s" on older kernels.
std::int32_t generation_of(const std::string& speed) {
  constexpr std::array kWholeGigatransfers{2, 5, 8, 16, 32, 64, 128};
  const int rate = int_of(speed.substr(0, speed.find_first_of(". ")));
  const auto* const found = std::find(kWholeGigatransfers.begin(), kWholeGigatransfers.end(), rate);
  return found == kWholeGigatransfers.end() ? -1 : static_cast<std::int32_t>(found - kWholeGigatransfers.begin()) + 1;
}

/// `which` is "current" or "max". A function without a link of its own shows 0, 63 or 255 lanes.
LinkMode link_mode(const std::filesystem::path& device, const std::string& which) {
  const int lanes = int_of(read_text(device / (which + "_link_width")));
  if (lanes < 1 || lanes > 32) return {};
  return {generation_of(read_text(device / (which + "_link_speed"))), lanes};
}

/// The bridges that QEMU (its own and TI's switch), VMware, Amazon and Google emulate have made-up links.
bool is_emulated(const std::filesystem::path& bridge) {
  constexpr std::array<std::string_view, 5> kVendors{"0x1b36", "0x104c", "0x15ad", "0x1d0f", "0x1ae0"};
  return std::find(kVendors.begin(), kVendors.end(), read_text(bridge / "vendor")) != kVendors.end();
}

/// What each bridge can do. Empty unless all are known and real.
std::vector<LinkMode> limits_of(const std::vector<std::string>& bridges, const std::filesystem::path& root) {
  std::vector<LinkMode> limits;
  for (const std::string& bridge : bridges) {
    const std::filesystem::path folder = pci_folder(bridge, root);
    limits.push_back(link_mode(folder, "max"));
    if (limits.back().gen < 0 || is_emulated(folder)) return {};
  }
  return limits;
}

}  // namespace

LinkMode current_link(const std::string& address, const std::filesystem::path& root) {
  return address.empty() ? LinkMode{} : link_mode(pci_folder(address, root), "current");
}

PcieLink read_pcie_link(const std::string& address, const std::filesystem::path& root) {
  if (address.empty()) return {};
  const LinkMode now = current_link(address, root);
  const LinkMode device = link_mode(pci_folder(address, root), "max");
  PcieLink link{.gen = now.gen, .width = now.width, .device_gen = device.gen, .device_width = device.width};

  const std::vector<std::string> bridges = bridges_above(address, root);
  const std::vector<LinkMode> limits = limits_of(bridges, root);
  // A port that claims less than its link runs at is not the real one.
  if (limits.empty() || limits.back().gen < now.gen || limits.back().width < now.width) return link;
  link.slot_gen = limits.back().gen;
  link.slot_width = limits.back().width;
  // Above the device's own port, each switch adds one link: from its upstream port to the port above that.
  for (std::ptrdiff_t lower = std::ssize(bridges) - 2; lower >= 1; lower -= 2) {
    const std::int32_t lanes = std::min(limits[lower].width, limits[lower - 1].width);
    link.slot_gen = std::min({link.slot_gen, limits[lower].gen, limits[lower - 1].gen});
    link.slot_width = std::min(link.slot_width, lanes);
    const std::int32_t trained = current_link(bridges[lower], root).width;
    if (trained > 0 && trained < lanes) link.narrow_bridge = bridges[lower];
  }
  return link;
}

}  // namespace fabricvet::probe
