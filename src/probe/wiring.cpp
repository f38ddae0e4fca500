#include "probe/wiring.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// Higher is nearer: first by the bridges that the two have in common, then by NUMA node.
std::pair<std::ptrdiff_t, int> nearness(const Rank& gpu, const Nic& nic) {
  const std::vector<std::string> a = split(gpu.pci_path, '/');
  const std::vector<std::string> b = split(nic.pci_path, '/');
  const std::ptrdiff_t shared = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  if (gpu.numa < 0 || nic.numa < 0) return {shared, 0};
  return {shared, gpu.numa == nic.numa ? 1 : -1};
}

/// Those with the highest score, in their order.
template <class Part, class Score>
std::vector<Part*> best_of(const std::vector<Part*>& parts, const Score& score) {
  std::vector<Part*> best;
  decltype(score(*parts.front())) top{};
  for (Part* part : parts) {
    const auto own = score(*part);
    if (best.empty() || own > top) {
      best.clear();
      top = own;
    }
    if (own == top) best.push_back(part);
  }
  return best;
}

/// Leaves out ports that are down or slower, such as those for storage, but only while each GPU keeps one: a dead NIC
/// stays with its GPU. The uncabled second port of a card is never a GPU's own.
std::vector<Nic*> without_spares(const std::vector<Nic*>& near, std::size_t gpus) {
  const auto card = [](const Nic* nic) { return nic->pci.substr(0, nic->pci.find('.')); };
  std::vector<Nic*> kept = near;
  std::erase_if(kept, [&](const Nic* nic) {
    return nic->state == "down" && !nic->pci.empty() && std::any_of(near.begin(), near.end(), [&](const Nic* other) {
             return other->state == "up" && card(other) == card(nic);
           });
  });
  if (kept.size() <= gpus) return kept;
  const auto worth = [](const Nic* nic) { return std::pair(nic->state == "up", nic->rate_gbit); };
  std::vector<std::pair<bool, std::int32_t>> worths(kept.size());
  std::transform(kept.begin(), kept.end(), worths.begin(), worth);
  std::sort(worths.begin(), worths.end(), std::greater());
  std::erase_if(kept, [&](const Nic* nic) { return worth(nic) < worths[gpus - 1]; });
  return kept;
}

void pair_in_node(const std::vector<Rank*>& gpus, const std::vector<Nic*>& nics) {
  if (gpus.empty() || nics.empty()) return;
  const std::vector<Nic*> usable = best_of(nics, [](const Nic& nic) { return nic.rdma ? 2 : int{nic.state == "up"}; });
  std::map<std::vector<Nic*>, std::vector<Rank*>> gpus_near;
  for (Rank* gpu : gpus) gpus_near[best_of(usable, [&](const Nic& nic) { return nearness(*gpu, nic); })].push_back(gpu);
  for (const auto& [near, group] : gpus_near) {
    const std::vector<Nic*> shared = without_spares(near, group.size());
    for (std::size_t i = 0; i < group.size(); ++i) group[i]->nic = shared[i * shared.size() / group.size()]->name;
  }

  std::map<std::vector<Rank*>, std::vector<Nic*>> unused_near;
  for (Nic* nic : nics) {
    const std::vector<Rank*> near = best_of(gpus, [&](const Rank& gpu) { return nearness(gpu, *nic); });
    const auto user = std::find_if(near.begin(), near.end(), [&](const Rank* gpu) { return gpu->nic == nic->name; });
    if (user == near.end()) {
      unused_near[near].push_back(nic);
    } else {
      nic->gpu = (*user)->gpu;
    }
  }
  for (const auto& [near, group] : unused_near) {
    for (std::size_t i = 0; i < group.size(); ++i) group[i]->gpu = near[i * near.size() / group.size()]->gpu;
  }
}

std::int32_t nvlinks_between(const Rank& from, const Rank& to, const std::vector<std::string>& far_ends) {
  if (from.nvlinks == 0 || to.nvlinks == 0) return 0;
  if (from.nvlinks < 0 || from.pci == to.pci) return -1;
  if (from.nvswitch) return to.nvswitch ? std::min(from.nvlinks, to.nvlinks) : -1;
  if (std::count(far_ends.begin(), far_ends.end(), "") > 0) return -1;
  return static_cast<std::int32_t>(std::count(far_ends.begin(), far_ends.end(), to.pci));
}

}  // namespace

void pair_nics(Inventory& inventory) {
  std::vector<std::vector<Nic*>> nics(inventory.nodes.size());
  for (Nic& nic : inventory.nics) nics.at(nic.node).push_back(&nic);
  const Layout layout(inventory);
  for (int node = 0; node < layout.nodes(); ++node) {
    std::vector<Rank*> gpus;
    for (const int rank : layout.on_node(node)) gpus.push_back(&inventory.ranks[rank]);
    pair_in_node(gpus, nics.at(node));
  }
}

void count_nvlinks(const std::vector<std::vector<std::string>>& far_ends_by_rank, Inventory& inventory) {
  for (PeerLink& link : inventory.links) {
    link.nvlinks =
        nvlinks_between(inventory.ranks.at(link.from), inventory.ranks.at(link.to), far_ends_by_rank.at(link.from));
  }
}

}  // namespace fabricvet::probe
