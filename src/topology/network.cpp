// The Machine's ports and uplinks.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "topology/machine.hpp"

namespace fabricvet::topology {

double nic_pcie_gbps(const Nic& nic) {
  // A NIC's link does not slow down when it is idle, so it shows what a hidden slot can do.
  return std::fmin(pcie_capable_gbps(nic.pcie),
                   nic.pcie.slot_gen > 0 ? kUnknown : pcie_line_gbps(nic.pcie.gen, nic.pcie.width));
}

double line_gbps_of(std::span<const Nic* const> nics) {
  std::map<std::string_view, std::pair<double, double>> cards;  // Its ports, and its link.
  for (const Nic* nic : nics) {
    if (!nic->rdma || nic->rate_gbit <= 0) return kUnknown;
    auto& [ports, link] = cards[card_of(*nic)];
    ports += nic->rate_gbit / 8.0;
    link = nic_pcie_gbps(*nic);
  }
  double sum = nics.empty() ? kUnknown : 0;
  for (const auto& [card, rates] : cards) sum += std::fmin(rates.first, rates.second);
  return sum;
}

const Nic* Machine::find_nic(int node, std::string_view name) const {
  for (const int nic : nics_on_node_[node]) {
    if (inventory_->nics[nic].name == name) return &inventory_->nics[nic];
  }
  return nullptr;
}

const Nic* Machine::nic_of(int rank) const {
  return ties_.first_nics[rank] < 0 ? nullptr : &inventory_->nics[ties_.first_nics[rank]];
}

std::vector<const Nic*> Machine::own_nics(int index) const {
  std::vector<const Nic*> own;
  for (const int nic : nics_on_node_[rank(index).node]) {
    if (nic == ties_.first_nics[index] || (ties_.roles[nic] == PortRole::fabric && ties_.gpus[nic] == rank(index).gpu))
      own.push_back(&inventory_->nics[nic]);
  }
  return own;
}

const PortUse& Machine::port_use(const Measurement& row, bool source) const {
  const std::vector<PortUse>& uses = port_uses_[source ? row.task.src : row.task.dst];
  const std::string& names = source ? row.src_nic : row.dst_nic;
  const auto found = std::find_if(uses.begin(), uses.end(), [&](const PortUse& use) { return use.names == names; });
  return found == uses.end() ? uses.front() : *found;
}

PortUse Machine::use_of(int index, const std::string& names) const {
  const Rank& gpu = rank(index);
  PortUse use{names};
  std::set<const Nic*> nics;
  for (const std::string_view name : names.empty() ? std::vector<std::string_view>() : split(names, '+')) {
    const Nic* named = find_nic(gpu.node, name);
    use.known = use.known && named != nullptr;
    if (named == nullptr) continue;
    nics.insert(named);
    // AWS's plugin gives NCCL all of a GPU's devices under the name of any one of them.
    for (const int nic : nics_on_node_[gpu.node]) {
      const Nic& other = inventory_->nics[nic];
      if (named->link_layer == "EFA" && other.link_layer == "EFA" && other.state == "up" &&
          gpu_of(other) == gpu_of(*named))
        nics.insert(&other);
    }
  }
  use.nics.assign(nics.begin(), nics.end());
  if (nics.empty()) use.nics = own_nics(index);
  const auto is_down = [](const Nic* nic) { return nic->state != "up"; };
  if (nics.empty() && !std::all_of(use.nics.begin(), use.nics.end(), is_down)) std::erase_if(use.nics, is_down);
  use.gpudirect = !use.nics.empty();
  for (const Nic* nic : use.nics) {
    const Nearness own = nearness(gpu, *nic).coarse();
    for (const int other : layout_.on_node(gpu.node))
      use.borrowed =
          use.borrowed || (other != index && !rank(other).pci.empty() && nearness(rank(other), *nic).coarse() > own);
    use.far = use.far || (nic->rdma && own.numa < 0);
    use.gpudirect = use.gpudirect && nic->rdma && allows_gpudirect(gpu, *nic);
  }
  return use;
}

void Machine::learn_port_uses(std::span<const Measurement> rows) {
  port_uses_.assign(layout_.ranks(), std::vector<PortUse>(1));
  std::set<std::pair<const GpuSpec*, int>> with_gpudirect;  // By model and rail.
  const auto learn_from = [&](bool verbs) {
    for (const Measurement& row : rows) {
      if (row.task.what.test != Test::net || (row.task.src_port >= 0 && row.task.dst_port >= 0) != verbs) continue;
      for (const bool source : {true, false}) {
        const End end = row.task.end(source);
        const std::string& names = source ? row.src_nic : row.dst_nic;
        if (verbs && row.status != Status::skipped) {
          tested_[end.port] = has_verbs_ = true;
          if (row.task.what.route != Route::loopback) partnered_[end.port] = true;
        }
        if (names.empty() || port_use(row, source).names == names || (verbs && !tested_[end.port])) continue;
        const PortUse& use = port_uses_[end.rank].emplace_back(use_of(end.rank, names));
        if (verbs) continue;
        for (const Nic* nic : use.nics) used_[index_of(*nic)] = used_[index_of(*nic)] || use.known;
        if (has_gpudirect(row, source) && !use.borrowed)
          with_gpudirect.emplace(spec(end.rank), layout_.rail_of(end.rank));
      }
    }
  };
  learn_from(false);
  for (int index = 0; index < layout_.ranks(); ++index) {
    std::vector<PortUse>& uses = port_uses_[index];
    // A row that names no port, as one that hung, most likely took those that the rank's other rows did.
    uses.front() = uses.size() > 1 ? uses[1] : use_of(index, "");
    uses.front().names.clear();
  }
  learn_from(true);
  std::map<std::tuple<std::size_t, bool, bool, bool, std::string_view>, int> designs;
  for (int index = 0; index < layout_.ranks(); ++index) {
    for (PortUse& use : port_uses_[index]) {
      const bool rdma = !use.nics.empty() && use.nics.front()->rdma;
      const bool as_elsewhere = rdma && role_of(*use.nics.front()) == PortRole::fabric &&
                                with_gpudirect.contains({spec(index), layout_.rail_of(index)});
      use.gpudirect = !use.borrowed && (use.gpudirect || as_elsewhere);
      const std::string_view card = rdma ? std::string_view(use.nics.front()->card) : "";
      use.design = designs
                       .try_emplace({rdma ? use.nics.size() : 1, rdma && use.borrowed, use.far, use.gpudirect, card},
                                    std::ssize(designs))
                       .first->second;
    }
  }
}

int Machine::driver_of(const Nic& nic) const {
  const std::vector<int>& ranks = layout_.on_node(nic.node);
  const auto own = std::find_if(ranks.begin(), ranks.end(), [&](int each) { return rank(each).gpu == gpu_of(nic); });
  return own == ranks.end() ? ranks.front() : *own;
}

void Machine::add_adapters(int node) {
  std::map<std::string_view, PartId> cards;
  for (const int index : nics_on_node_[node]) {
    if (!tested_[index]) continue;
    const Nic& nic = inventory_->nics[index];
    const auto [card, is_new] = cards.try_emplace(card_of(nic));
    if (is_new)
      card->second = add({.type = PartType::adapter, .node = node, .capacity = nic_pcie_gbps(nic), .arbitrated = true});
    Part& adapter = parts_[adapters_[index][0] = card->second];
    adapter.nics.push_back(index);
    if (adapter.ranks.empty() || adapter.ranks.back() != driver_of(nic)) adapter.ranks.push_back(driver_of(nic));
    if (has_gpus_ && why_no_gpudirect(rank(driver_of(nic)), nic).empty())
      adapters_[index][1] =
          add({.type = PartType::gpudirect, .node = node, .ranks = {driver_of(nic)}, .nics = {index}});
  }
}

void Machine::add_ports(int node) {
  const std::vector<int>& ranks = layout_.on_node(node);
  if (ranks.empty()) return;
  // Ports that the same transfers took are one part.
  std::map<const Nic*, std::vector<const PortUse*>> uses_of;
  std::map<const Nic*, std::vector<int>> users_of;
  for (const int index : ranks) {
    for (const PortUse& use : port_uses_[index]) {
      for (const Nic* nic : use.nics) {
        uses_of[nic].push_back(&use);
        if (users_of[nic].empty() || users_of[nic].back() != index) users_of[nic].push_back(index);
      }
    }
  }
  std::map<std::vector<const PortUse*>, PartId> known;
  int fabric_ports = 0;
  for (const int index : nics_on_node_[node]) {
    const Nic& nic = inventory_->nics[index];
    if (!is_fabric(nic)) continue;
    ++fabric_ports;
    const bool idle = uses_of[&nic].empty();
    const auto [entry, is_new] = known.try_emplace(uses_of[&nic]);
    if (is_new || idle)
      entry->second = add({.type = PartType::port, .node = node, .arbitrated = true, .ranks = users_of[&nic]});
    Part& port = parts_[ports_[index] = entry->second];
    port.nics.push_back(index);
    std::vector<const Nic*> together;
    for (const int each : port.nics) together.push_back(&inventory_->nics[each]);
    port.capacity = line_gbps_of(together);
    if (idle) port.ranks = {driver_of(nic)};
  }
  if (fabric_ports > 0) absent_ports_[node] = add({.type = PartType::port, .node = node, .ranks = ranks});
  PartId unseen = kNoPart;
  for (const int index : ranks) {
    for (PortUse& use : port_uses_[index]) {
      for (const Nic* nic : use.nics) {
        if (std::count(use.parts.begin(), use.parts.end(), part_of(*nic)) == 0) use.parts.push_back(part_of(*nic));
      }
      if (!use.parts.empty()) continue;
      // Where no port can be seen, each GPU is taken to have its own, and the ranks of a CPU node to share one.
      if (unseen == kNoPart || (has_gpus_ && parts_[unseen].ranks.back() != index))
        unseen = add({.type = PartType::port, .node = node, .arbitrated = true});
      if (parts_[unseen].ranks.empty() || parts_[unseen].ranks.back() != index) parts_[unseen].ranks.push_back(index);
      use.parts = {unseen};
    }
    serving_[index][static_cast<int>(PartType::port)] = port_uses_[index].front().parts.front();
  }
}

void Machine::add_uplinks() {
  std::map<std::string_view, PartId> known;
  const auto uplinks_above = [&](int node, const Nic* nic) {
    const std::string& leaf = nic != nullptr && !nic->leaf.empty() ? nic->leaf : inventory_->nodes[node].leaf;
    if (leaf.empty()) return kNoPart;
    if (!known.contains(leaf)) {
      known[leaf] = add({.type = PartType::uplinks, .index = static_cast<int>(leaves_.size())});
      leaves_.push_back(leaf);
    }
    return known[leaf];
  };
  std::map<PartId, double> below;
  double fullest = kUnknown;
  const auto link_up = [&](PartId port) {
    if (uplinks_of_port_.contains(port)) return;
    const std::vector<int>& nics = part(port).nics;
    const PartId uplinks = uplinks_above(part(port).node, nics.empty() ? nullptr : &inventory_->nics[nics.front()]);
    uplinks_of_port_[port] = uplinks;
    if (uplinks != kNoPart && part(port).capacity > 0)
      fullest = std::fmax(fullest, below[uplinks] += part(port).capacity);
  };
  for (int node = 0; node < layout_.nodes(); ++node) {
    for (const int index : layout_.on_node(node)) {
      for (const PortUse& use : port_uses_[index]) std::for_each(use.parts.begin(), use.parts.end(), link_up);
      serving_[index][static_cast<int>(PartType::uplinks)] = uplinks_of_port_.at(part_at(index, PartType::port));
    }
  }
  for (const Nic& nic : inventory_->nics)
    uplinks_of_nic_.push_back(is_fabric(nic) && (nic.mtu > 0 || is_tested(nic)) ? uplinks_above(nic.node, &nic)
                                                                                : kNoPart);
  // A job may hold only some of a leaf's nodes, so every leaf is taken to be as large as the fullest.
  if (known.size() > 1) spine_ = add({.type = PartType::spine});
  for (const auto& [leaf, uplinks] : known) {
    parts_[uplinks].capacity = fullest;
    parts_[uplinks].leads_to = spine_;
    if (spine_ != kNoPart) parts_[spine_].members.push_back(uplinks);
  }
  const fabric::Switches switches(inventory_->cables);
  for (const std::string& name : leaves_) {
    const fabric::Switch* leaf = switches.find(name);
    islands_.push_back(leaf == nullptr ? -1 : leaf->island);
    leaf_links_.push_back(leaf == nullptr ? std::vector<fabric::SwitchLink>() : switches.uplinks(*leaf));
  }
}

bool Machine::are_joined(const Task& task) const {
  const int island = islands_.at(leaf_of(task.end(true)));
  return island >= 0 && island == islands_.at(leaf_of(task.end(false)));
}

}  // namespace fabricvet::topology
