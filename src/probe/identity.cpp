#include "probe/identity.hpp"

#include <algorithm>
#include <vector>

#include "probe/pci.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// Empty also for what makers leave in a field that they did not fill in.
std::string dmi_field(const std::filesystem::path& root, const char* name) {
  constexpr auto kBlanks = words("to be filled", "default string", "not specified", "not applicable", "system serial",
                                 "system product", "system manufacturer", "0123456789", "no asset");
  const std::string text = read_text(root / "sys/class/dmi/id" / name);
  const std::string lower = lowercase(text);
  const bool blank = lower == "none" || lower == "unknown" || lower == "n/a" ||
                     std::ranges::any_of(kBlanks, [&](std::string_view each) { return lower.starts_with(each); });
  return blank ? "" : text;
}

}  // namespace

void identify_node(Node& node, const std::filesystem::path& root) {
  node.product = trim(dmi_field(root, "sys_vendor") + " " + dmi_field(root, "product_name"));
  node.serial = dmi_field(root, "product_serial");
  if (node.serial.empty()) node.serial = dmi_field(root, "chassis_serial");
  node.asset_tag = dmi_field(root, "chassis_asset_tag");
  node.bios = dmi_field(root, "bios_version");
}

std::string pci_slot(const std::string& address, const std::filesystem::path& root) {
  if (address.empty()) return "";
  std::vector<std::string> devices = bridges_above(address, root);
  devices.push_back(address);
  const std::filesystem::path slots = root / "sys/bus/pci/slots";
  std::string nearest;
  auto first = devices.begin();
  for (const std::string& name : names_in(slots)) {
    const std::string place = read_text(slots / name / "address");  // Without the function: "0000:1b:00".
    const auto holds = [&](const std::string& device) { return !place.empty() && device.starts_with(place + '.'); };
    if (const auto held = std::find_if(first, devices.end(), holds); held != devices.end()) {
      nearest = name;
      first = held + 1;
    }
  }
  return nearest;
}

std::string vpd_field(std::string_view vpd, std::string_view keyword) {
  constexpr unsigned char kLargeTag = 0x80;
  constexpr unsigned char kReadOnlyTag = 0x90;
  constexpr std::size_t kHeader = 3;  // A tag and two bytes of length, or a keyword and one.
  const auto byte = [](std::string_view bytes, std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  while (vpd.size() >= kHeader && byte(vpd, 0) >= kLargeTag) {
    std::string_view fields = vpd.substr(kHeader, byte(vpd, 1) + 256U * byte(vpd, 2));
    const bool read_only = byte(vpd, 0) == kReadOnlyTag;
    vpd.remove_prefix(kHeader + fields.size());
    while (read_only && fields.size() >= kHeader) {
      const std::string_view value = fields.substr(kHeader, byte(fields, 2));
      if (fields.starts_with(keyword)) return std::string(trim(value.substr(0, value.find('\0'))));
      fields.remove_prefix(kHeader + value.size());
    }
  }
  return "";
}

}  // namespace fabricvet::probe
