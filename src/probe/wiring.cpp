#include "probe/wiring.hpp"

#include <algorithm>

namespace fabricvet::probe {
namespace {

std::int32_t nvlinks_between(const Rank& from, const Rank& to, const std::vector<std::string>& far_ends) {
  if (from.nvlinks == 0 || to.nvlinks == 0) return 0;
  if (from.nvlinks < 0 || from.pci == to.pci) return -1;
  if (from.nvswitch) return to.nvswitch ? std::min(from.nvlinks, to.nvlinks) : -1;
  if (std::count(far_ends.begin(), far_ends.end(), "") > 0) return -1;
  return static_cast<std::int32_t>(std::count(far_ends.begin(), far_ends.end(), to.pci));
}

}  // namespace

void count_nvlinks(const std::vector<std::vector<std::string>>& far_ends_by_rank, Inventory& inventory) {
  for (PeerLink& link : inventory.links) {
    link.nvlinks =
        nvlinks_between(inventory.ranks.at(link.from), inventory.ranks.at(link.to), far_ends_by_rank.at(link.from));
  }
}

}  // namespace fabricvet::probe
