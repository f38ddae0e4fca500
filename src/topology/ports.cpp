#include "topology/ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "model/specs.hpp"

namespace fabricvet::topology {
namespace {

using Gpus = std::vector<const Rank*>;
using Ports = std::vector<const Nic*>;

/// Those with the highest score, in their order.
template <class Item>
std::vector<Item> best_of(const std::vector<Item>& items, const auto& score) {
  std::vector<Item> best;
  for (const Item& item : items) {
    if (!best.empty() && score(item) > score(best.front())) best.clear();
    if (best.empty() || score(item) == score(best.front())) best.push_back(item);
  }
  return best;
}

/// Only root can read the card's own word for it. Its link is one that no ConnectX-7 of a fabric is given.
bool manages_nvswitches(const Nic& nic, const Rank& gpu) {
  constexpr double kWidestGbps = 4;
  if (nic.role == PortRole::nvswitch) return true;
  if (nic.card != "15b3:1021" || !(pcie_line_gbps(nic.pcie.gen, nic.pcie.width) < kWidestGbps)) return false;
  const GpuSpec* spec = spec_of(gpu.model);
  return spec != nullptr && spec->has_managing_nic();
}

/// The GPUs of a node and the ports that could be of its fabric.
struct Places {
  Gpus gpus;
  Ports ports;
  std::set<std::string> keys;  ///< One for each of both. Like nodes have the same.
};

Places places_in(const Gpus& gpus, const Ports& ports) {
  Places places{gpus};
  std::erase_if(places.gpus, [](const Rank* gpu) { return gpu->pci.empty() && !gpu->fault.empty(); });
  if (places.gpus.empty()) return {};
  places.ports = best_of(ports, [&](const Nic* nic) {
    if (!nic->rdma) return nic->state == "up" ? 2 : 1;
    return nic->choice == PortChoice::excluded || manages_nvswitches(*nic, *places.gpus.front()) ? 0 : 3;
  });
  std::erase_if(places.ports, [&](const Nic* nic) {
    return nic->choice == PortChoice::excluded || manages_nvswitches(*nic, *places.gpus.front());
  });
  for (const Rank* gpu : places.gpus)
    places.keys.insert(fmt::format("{} {} {} {}", gpu->model, gpu->gpu, gpu->pci, gpu->numa));
  for (const Nic* nic : places.ports) places.keys.insert(nic->place() + (nic->choice >= PortChoice::named ? "!" : ""));
  return places;
}

/// How the nodes of one design are tied.
class Design {
 public:
  explicit Design(Places places) : places_(std::move(places)) {}

  void add_node(const Places& places) {
    ++nodes_;
    for (const Nic* nic : places.ports) rates_[nic->place()] = std::max(rates_[nic->place()], nic->rate_gbit);
  }

  [[nodiscard]] bool is_fuller_form_of(const Design& other) const {
    const std::set<std::string>& keys = places_.keys;
    return nodes_ >= other.nodes_ && keys.size() > other.places_.keys.size() &&
           std::includes(keys.begin(), keys.end(), other.places_.keys.begin(), other.places_.keys.end());
  }

  void deal() {
    if (places_.ports.empty()) return;
    const Ports fabric = fabric_ports();
    std::map<int, Ports> owned;
    for (const auto& [near, group] : by_nearest(fabric)) {
      for (std::size_t i = 0; i < group.size(); ++i)
        first_port[group[i]->gpu] = near[i * near.size() / group.size()]->place();
    }
    std::map<Gpus, Ports> ports_near;
    for (const Nic* nic : fabric)
      ports_near[best_of(places_.gpus, [&](const Rank* gpu) { return nearness(*gpu, *nic); })].push_back(nic);
    for (const auto& [near, group] : ports_near) {
      for (std::size_t i = group.size(); i-- > 0;) {
        const int gpu = near[i * near.size() / group.size()]->gpu;
        fabric_gpu[group[i]->place()] = gpu;
        owned[gpu].push_back(group[i]);
      }
    }
    for (const auto& [gpu, ports] : owned) {
      first_port[gpu] =
          best_of(ports, [&, gpu = gpu](const Nic* nic) { return nearness(rank_of(gpu), *nic); }).back()->place();
    }
    find_nic_groups(fabric);
  }

  std::map<std::string, int> fabric_gpu;  ///< By the place of each fabric port.
  std::map<int, std::string> first_port;  ///< By GPU, as is the next.
  std::map<int, int> nic_group;

 private:
  static std::string kind_of(const Nic* nic) { return nic->card + nic->link_layer; }
  /// The best that any node of the design has negotiated there; 0 if the port is down on all.
  [[nodiscard]] int rate_of(const Nic* nic) const { return rates_.at(nic->place()); }
  [[nodiscard]] const Rank& rank_of(int gpu) const {
    return **std::find_if(places_.gpus.begin(), places_.gpus.end(), [&](const Rank* each) { return each->gpu == gpu; });
  }

  [[nodiscard]] std::map<Ports, Gpus> by_nearest(const Ports& ports, bool coarse = false) const {
    std::map<Ports, Gpus> groups;
    for (const Rank* gpu : places_.gpus) {
      groups[best_of(ports, [&](const Nic* nic) {
        return coarse ? nearness(*gpu, *nic).coarse() : nearness(*gpu, *nic);
      })].push_back(gpu);
    }
    return groups;
  }

  /// The ports that are named, and those nearest to a GPU but for the cards of storage and front end among them.
  [[nodiscard]] Ports fabric_ports() const {
    const std::map<Ports, Gpus> groups = by_nearest(places_.ports);
    std::map<std::string, std::pair<std::set<const Nic*>, int>> kinds;
    for (const auto& [near, gpus] : groups) {
      for (const Nic* nic : near) {
        auto& [members, rate] = kinds[kind_of(nic)];
        members.insert(nic);
        rate = std::max({rate, rate_of(nic), 1});
      }
    }
    std::set<const Nic*> kept;
    for (const auto& [near, gpus] : groups) {
      const Ports of_kind = best_of(near, [&](const Nic* nic) {
        const auto& [members, rate] = kinds.at(kind_of(nic));
        return std::ssize(members) * rate;
      });
      for (const Nic* nic : without_slower(of_kind, gpus.size())) kept.insert(nic);
    }
    Ports fabric = places_.ports;
    std::erase_if(fabric, [&](const Nic* nic) { return !kept.contains(nic) && nic->choice < PortChoice::named; });
    return fabric;
  }

  /// Slower cards of the fabric's kind are for storage, if the others come out even among the GPUs without them.
  [[nodiscard]] Ports without_slower(const Ports& ports, std::size_t gpus) const {
    const int top = rate_of(best_of(ports, [&](const Nic* nic) { return rate_of(nic); }).front());
    std::set<std::string_view> fast_cards;
    for (const Nic* nic : ports) {
      const bool may_be_fast = rate_of(nic) == 0 && !nic->card.empty();
      if (rate_of(nic) == top || may_be_fast || nic->link_layer == "EFA") fast_cards.insert(card_of(*nic));
    }
    Ports fast = ports;
    std::erase_if(fast, [&](const Nic* nic) { return !fast_cards.contains(card_of(*nic)); });
    return fast.size() % gpus == 0 || !ports.front()->rdma ? fast : ports;
  }

  /// A communicator has the channels of its poorest pair, and a pair without NVLink has two.
  [[nodiscard]] bool would_lack_channels(const Ports& ports, const Gpus& gpus) const {
    constexpr int kGbitOfTwoChannels = 200;
    const GpuSpec* spec = spec_of(gpus.front()->model);
    if (gpus.front()->nvswitch || (spec != nullptr && spec->mount != Mount::card)) return false;
    return std::ssize(ports) * rate_of(ports.front()) > std::ssize(gpus) * kGbitOfTwoChannels;
  }

  void find_nic_groups(const Ports& fabric) {
    for (const auto& [near, gpus] : by_nearest(fabric, true)) {
      // NCCL merges the ports of a card, so it has nothing to share out unless there are two cards.
      if (gpus.size() < 2 || !near.front()->rdma || card_of(*near.front()) == card_of(*near.back())) continue;
      if (would_lack_channels(near, gpus)) continue;
      for (const Rank* gpu : gpus) nic_group[gpu->gpu] = gpus.front()->gpu;
    }
  }

  Places places_;
  int nodes_ = 0;
  std::map<std::string, std::int32_t> rates_;
};

/// The design of each node, as an index into `designs`.
std::vector<std::size_t> find_designs(const std::vector<Gpus>& gpus, const std::vector<Ports>& ports,
                                      std::vector<Design>& designs) {
  std::map<std::set<std::string>, std::size_t> known;
  std::vector<std::size_t> of_node;
  for (std::size_t node = 0; node < gpus.size(); ++node) {
    const Places places = places_in(gpus[node], ports[node]);
    of_node.push_back(known.try_emplace(places.keys, designs.size()).first->second);
    if (of_node.back() == designs.size()) designs.emplace_back(places);
    designs[of_node.back()].add_node(places);
  }
  std::vector<std::size_t> fuller(designs.size());
  for (std::size_t design = 0; design < designs.size(); ++design) {
    fuller[design] = design;
    for (std::size_t other = 0; other < designs.size(); ++other) {
      if (designs[other].is_fuller_form_of(designs[fuller[design]])) fuller[design] = other;
    }
    if (fuller[design] == design) designs[design].deal();
  }
  for (std::size_t& design : of_node) {
    while (fuller[design] != design) design = fuller[design];
  }
  return of_node;
}

}  // namespace

Nearness nearness(const Rank& gpu, const Nic& nic) {
  const std::string a = gpu.pci_path + '/';
  const std::string b = nic.pci_path + '/';
  const auto end = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first;
  const int numa = gpu.numa < 0 || nic.numa < 0 ? 0 : gpu.numa == nic.numa ? 1 : -1;
  return {gpu.pci_path.empty() ? 0 : static_cast<int>(std::count(a.begin(), end, '/')), numa};
}

bool allows_gpudirect(const Rank& gpu, const Nic& nic) {
  const Nearness near = nearness(gpu, nic);
  const bool hidden = gpu.pci_path.find('/') == std::string::npos && nic.link_layer != "EFA";
  return !nic.software && (near.shares_switch() || (near.numa >= 0 && (gpu.c2c || hidden)));
}

std::string why_no_gpudirect(const Rank& gpu, const Nic& nic) {
  if (nic.gpu >= 0 && nic.gpu != gpu.gpu) return "the job does not hold the GPU that this port serves";
  return allows_gpudirect(gpu, nic) ? gpu.no_gpudirect : "GPUDirect needs a NIC on the GPU's own PCIe switch";
}

std::string_view card_of(const Nic& nic) {
  return nic.pci.empty() ? nic.name : std::string_view(nic.pci).substr(0, nic.pci.find('.'));
}

PortTies tie_ports(const Inventory& inventory) {
  const Layout layout(inventory);
  std::vector<Gpus> gpus(inventory.nodes.size());
  std::vector<Ports> ports(inventory.nodes.size());
  for (const Nic& nic : inventory.nics) ports.at(nic.node).push_back(&nic);
  for (int node = 0; node < layout.nodes(); ++node) {
    for (const int rank : layout.on_node(node)) gpus[node].push_back(&inventory.ranks[rank]);
  }
  std::vector<Design> designs;
  const std::vector<std::size_t> design_of = find_designs(gpus, ports, designs);

  PortTies ties{.first_nics = std::vector(inventory.ranks.size(), -1),
                .nic_groups = std::vector(inventory.ranks.size(), -1)};
  for (const Nic& nic : inventory.nics) {
    const Design& design = designs[design_of[nic.node]];
    const Gpus& local = gpus[nic.node];
    const std::string place = nic.place();
    const auto tie = design.fabric_gpu.find(place);
    if (tie == design.fabric_gpu.end() || nic.choice == PortChoice::excluded) {
      const Gpus near = best_of(local, [&](const Rank* gpu) { return nearness(*gpu, nic); });
      ties.roles.push_back(!near.empty() && manages_nvswitches(nic, *near.front()) ? PortRole::nvswitch
                                                                                   : PortRole::other);
      ties.gpus.push_back(near.empty() ? -1 : near.front()->gpu);
      continue;
    }
    for (const int rank : layout.on_node(nic.node)) {
      const int gpu = inventory.ranks[rank].gpu;
      const auto first = design.first_port.find(gpu);
      if ((first != design.first_port.end() && first->second == place) ||
          (ties.first_nics[rank] < 0 && tie->second == gpu))
        ties.first_nics[rank] = static_cast<int>(ties.roles.size());
      if (design.nic_group.contains(gpu) && inventory.ranks[rank].fault.empty())
        ties.nic_groups[rank] = design.nic_group.at(gpu);
    }
    ties.roles.push_back(PortRole::fabric);
    ties.gpus.push_back(tie->second);
  }
  return ties;
}

void record_port_ties(Inventory& inventory) {
  const PortTies ties = tie_ports(inventory);
  for (std::size_t nic = 0; nic < inventory.nics.size(); ++nic) {
    inventory.nics[nic].role = ties.roles[nic];
    inventory.nics[nic].gpu = ties.gpus[nic];
  }
  for (std::size_t rank = 0; rank < inventory.ranks.size(); ++rank) {
    inventory.ranks[rank].nic = ties.first_nics[rank] < 0 ? "" : inventory.nics[ties.first_nics[rank]].name;
    inventory.ranks[rank].nic_group = ties.nic_groups[rank];
  }
}

}  // namespace fabricvet::topology
