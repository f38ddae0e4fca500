#include "probe/isolation.hpp"

#include <array>
#include <cstdint>
#include <fstream>
#include <optional>
#include <set>

#include "probe/pci.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

std::optional<std::uint32_t> config_word(std::ifstream& config, std::uint32_t offset) {
  std::array<char, 4> bytes{};
  if (!config.seekg(offset).read(bytes.data(), bytes.size())) return std::nullopt;
  std::uint32_t word = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) word = word << 8U | static_cast<unsigned char>(*byte);
  return word;
}

/// Walks the extended capabilities. The kernel shows other users than root only the first 64 bytes.
std::optional<bool> redirects_peers(const std::filesystem::path& bridge) {
  constexpr std::uint32_t kFirstCapability = 0x100;
  constexpr std::uint32_t kAcs = 0x000d;
  constexpr std::uint32_t kRedirectRequestsOrCompletions = 0x000c;
  constexpr int kMostCapabilities = 480;  // As many as fit: a broken list may loop.
  std::ifstream config;
  config.rdbuf()->pubsetbuf(nullptr, 0);  // Each word that is read is an access to the hardware.
  config.open(bridge / "config", std::ios::binary);
  std::uint32_t offset = kFirstCapability;
  for (int seen = 0; seen < kMostCapabilities; ++seen) {
    const auto header = config_word(config, offset);
    if (!header || *header == UINT32_MAX) return std::nullopt;
    if ((*header & 0xffffU) == kAcs) {
      const auto registers = config_word(config, offset + 4);  // What it can do, then what is turned on.
      if (!registers) return std::nullopt;
      return (*registers >> 16U & kRedirectRequestsOrCompletions) != 0;
    }
    offset = *header >> 20U & 0xffcU;
    if (offset < kFirstCapability) return false;
  }
  return std::nullopt;
}

}  // namespace

std::string iommu_mode(const std::vector<std::string>& gpus, const std::filesystem::path& root) {
  const std::filesystem::path all_groups = root / "sys/kernel/iommu_groups";
  std::vector<std::filesystem::path> groups;
  groups.reserve(gpus.size());
  for (const std::string& gpu : gpus) groups.push_back(pci_folder(gpu, root) / "iommu_group");
  const std::vector<std::string> numbers = names_in(all_groups);
  if (gpus.empty()) {
    for (const std::string& number : numbers) groups.push_back(all_groups / number);
  }
  std::string mode;
  for (const std::filesystem::path& group : groups) {
    const std::string type = read_text(group / "type");
    if (type.starts_with("DMA")) return "translated";
    if (type == "identity") mode = "passthrough";
  }
  std::error_code error;
  return mode.empty() && numbers.empty() && is_directory(all_groups, error) ? "off" : mode;
}

std::string acs_state(const std::vector<std::string>& gpus, const std::filesystem::path& root) {
  std::set<std::string> bridges;
  for (const std::string& gpu : gpus) {
    const std::vector<std::string> above = bridges_above(gpu, root);
    bridges.insert(above.begin(), above.end());
  }
  bool all_read = !bridges.empty();
  for (const std::string& bridge : bridges) {
    const std::optional<bool> redirects = redirects_peers(pci_folder(bridge, root));
    if (redirects.value_or(false)) return "on";
    all_read = all_read && redirects.has_value();
  }
  return all_read ? "off" : "";
}

}  // namespace fabricvet::probe
