#include "topology/machine.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/statistics.hpp"

namespace fabricvet::topology {

std::string_view pcie_switch_of(std::string_view pci_path) {
  const std::size_t root_port = pci_path.find('/');
  const std::size_t upstream_port = root_port == std::string_view::npos ? root_port : pci_path.find('/', root_port + 1);
  return upstream_port == std::string_view::npos ? "" : pci_path.substr(0, upstream_port);
}

Machine::Machine(const Inventory& inventory, Source source, std::span<const Measurement> rows)
    : inventory_(&inventory),
      layout_(inventory),
      has_gpus_(source != Source::cpu),
      serving_(inventory.ranks.size()),
      nics_on_node_(inventory.nodes.size()),
      fabric_(inventory.nics.size()) {
  for (auto& parts : serving_) parts.fill(kNoPart);
  for (int nic = 0; nic < std::ssize(inventory.nics); ++nic) nics_on_node_[inventory.nics[nic].node].push_back(nic);
  std::map<std::string_view, const GpuSpec*> specs;
  for (const Rank& each : inventory.ranks) {
    if (!specs.contains(each.model)) specs[each.model] = spec_of(each.model);
    specs_.push_back(specs[each.model]);
    bridges_.push_back(split(each.pci_path, '/'));
  }
  learn(rows);
  find_designed_links();
  for (int node = 0; node < layout_.nodes(); ++node) add_node(node);
  add_network();
  add_groups();
}

PartId Machine::add(Part part) {
  parts_.push_back(std::move(part));
  return parts() - 1;
}

void Machine::learn(std::span<const Measurement> rows) {
  for (const Measurement& row : rows) {
    const Task& task = row.task;
    if (task.what.test == Test::net) {
      for (const auto& [end, names] : {std::pair(task.src, &row.src_nic), std::pair(task.dst, &row.dst_nic)}) {
        if (names->empty() || *names == rank(end).nic) continue;
        for (const std::string_view name : split(*names, '+')) {
          if (const Nic* nic = find_nic(rank(end).node, name)) fabric_[nic - inventory_->nics.data()] = true;
        }
      }
    } else if (has_gpus_ && task.what.test == Test::p2p && rank(task.src).nvlinks < 0 &&
               row.gbps > fastest_pcie_gbps(spec(task.src))) {
      shown_nvlinks_.insert(std::minmax(task.src, task.dst));
      models_with_nvlink_.insert(rank(task.src).model);
    }
  }
}

/// A pair is meant to have the links that most nodes have between those two positions.
void Machine::find_designed_links() {
  const auto position = [&](const PeerLink& link) {
    return std::tuple(spec(link.from), rank(link.from).gpu, rank(link.to).gpu);
  };
  std::map<decltype(position(PeerLink{})), std::map<int, int>> counts;
  for (const PeerLink& link : inventory_->links) ++counts[position(link)][link.nvlinks];
  for (const PeerLink& link : inventory_->links) {
    designed_nvlinks_.push_back(std::max(link.nvlinks, commonest(counts[position(link)])));
  }
}

void Machine::add_node(int node) {
  std::map<std::pair<PartType, std::string>, PartId> known;
  for (const int index : layout_.on_node(node)) {
    const Rank& gpu = rank(index);
    // The ranks that give the same `place` share the part.
    const auto serve = [&](PartType type, const std::string& place, double capacity = kUnknown) -> Part& {
      const auto [entry, is_new] = known.try_emplace({type, place});
      if (is_new) entry->second = add({.type = type, .node = node});
      serving_[index][static_cast<int>(type)] = entry->second;
      Part& part = parts_[entry->second];
      part.ranks.push_back(index);
      part.capacity = std::fmax(part.capacity, capacity);
      part.arbitrated = !std::isnan(part.capacity);
      return part;
    };
    const std::string own = std::to_string(index);
    serve(PartType::node, "");
    serve(PartType::memory, std::to_string(gpu.numa)).index = gpu.numa;
    serve(has_gpus_ ? PartType::gpu : PartType::process, own);
    if (!has_gpus_) continue;
    const double pcie = gpu.c2c ? kUnknown : pcie_capable_gbps(gpu.pcie);
    serve(PartType::host_link, own, pcie);
    serve(PartType::nvlinks, own,
          gpu.nvswitch && spec(index) ? spec(index)->nvlinks * spec(index)->gbps_per_nvlink : kUnknown);
    serve(PartType::socket_link, "");
    const std::string_view pcie_switch = pcie_switch_of(gpu.pci_path);
    if (!gpu.c2c && !pcie_switch.empty()) serve(PartType::switch_uplink, std::string(pcie_switch), pcie);
  }
}

void Machine::add_network() {
  std::map<std::string_view, PartId> known_leaves;
  const auto uplinks_of = [&](const std::string& leaf) {
    if (leaf.empty()) return kNoPart;
    const auto [entry, is_new] = known_leaves.try_emplace(leaf);
    if (is_new) {
      entry->second = add({.type = PartType::uplinks, .index = static_cast<int>(leaves_.size())});
      leaves_.push_back(leaf);
    }
    return entry->second;
  };
  for (const Rank& each : inventory_->ranks) {
    if (const Nic* nic = find_nic(each.node, each.nic)) fabric_[nic - inventory_->nics.data()] = true;
  }
  for (int index = 0; index < std::ssize(inventory_->nics); ++index) {
    const Nic& nic = inventory_->nics[index];
    const double capacity =
        nic.rdma && nic.rate_gbit > 0 ? std::fmin(nic.rate_gbit / 8.0, pcie_capable_gbps(nic.pcie)) : kUnknown;
    ports_.push_back(fabric_[index] ? add({PartType::port, Extent::single, nic.node, index, capacity, true}) : kNoPart);
    uplinks_of_nic_.push_back(
        fabric_[index] ? uplinks_of(nic.leaf.empty() ? inventory_->nodes[nic.node].leaf : nic.leaf) : kNoPart);
  }
  for (int node = 0; node < layout_.nodes(); ++node) {
    PartId unseen = kNoPart;
    for (const int index : layout_.on_node(node)) {
      const Nic* nic = find_nic(node, rank(index).nic);
      // Where no port can be seen, each GPU is taken to have its own, and the ranks of a CPU node to share one.
      if (nic == nullptr && (has_gpus_ || unseen == kNoPart))
        unseen = add({.type = PartType::port, .node = node, .arbitrated = true});
      const PartId port = nic == nullptr ? unseen : ports_[nic - inventory_->nics.data()];
      parts_[port].ranks.push_back(index);
      serving_[index][static_cast<int>(PartType::port)] = port;
      serving_[index][static_cast<int>(PartType::uplinks)] =
          nic == nullptr ? uplinks_of(inventory_->nodes[node].leaf) : uplinks_of_nic_[nic - inventory_->nics.data()];
    }
    // A port that is no GPU's own goes by the nearest.
    for (const int nic : nics_on_node_[node]) {
      if (!fabric_[nic] || !parts_[ports_[nic]].ranks.empty() || layout_.on_node(node).empty()) continue;
      const std::vector<int>& ranks = layout_.on_node(node);
      const auto near = std::find_if(ranks.begin(), ranks.end(),
                                     [&](int index) { return rank(index).gpu == inventory_->nics[nic].gpu; });
      parts_[ports_[nic]].ranks = {near == ranks.end() ? ranks.front() : *near};
    }
  }
  // A job may hold only some of a leaf's nodes, so every leaf is taken to be as large as the fullest.
  std::map<PartId, double> below;
  double fullest = kUnknown;
  for (std::size_t nic = 0; nic < ports_.size(); ++nic) {
    if (uplinks_of_nic_[nic] != kNoPart)
      fullest = std::fmax(fullest, below[uplinks_of_nic_[nic]] += parts_[ports_[nic]].capacity);
  }
  for (const auto& [leaf, uplinks] : known_leaves) parts_[uplinks].capacity = fullest;
}

void Machine::add_groups() {
  // In two nodes, the same position at fault is as likely two faults as one.
  constexpr std::size_t kNodesForPosition = 3;
  std::map<std::tuple<PartType, Extent, int>, std::vector<PartId>> sets;
  for (PartId id = 0; id < parts(); ++id) {
    const Part& each = part(id);
    sets[{each.type, Extent::cluster, -1}].push_back(id);
    if (each.ranks.empty()) continue;
    sets[{each.type, Extent::node, each.node}].push_back(id);
    sets[{each.type, Extent::position, layout_.rail_of(each.ranks.front())}].push_back(id);
  }
  for (const auto& [key, members] : sets) {
    const auto [type, extent, place] = key;
    const bool whole = members.size() == sets.at({type, Extent::cluster, -1}).size();
    if (members.size() < 2 || (extent == Extent::cluster && layout_.nodes() < 2)) continue;
    if (extent == Extent::position && (whole || members.size() < kNodesForPosition)) continue;
    Part group{.type = type, .extent = extent, .members = members};
    (extent == Extent::node ? group.node : group.index) = place;
    if (extent == Extent::node) group.ranks = layout_.on_node(place);
    const PartId id = add(std::move(group));
    for (const PartId member : members) parts_[member].groups.push_back(id);
  }
}

PartId Machine::group_of(PartId id, Extent extent) const {
  for (const PartId group : part(id).groups) {
    if (part(group).extent == extent) return group;
  }
  return id;
}

const Nic* Machine::find_nic(int node, std::string_view name) const {
  for (const int nic : nics_on_node_[node]) {
    if (inventory_->nics[nic].name == name) return &inventory_->nics[nic];
  }
  return nullptr;
}

const Nic* Machine::nic_of(int rank) const {
  const int nic = part(part_at(rank, PartType::port)).index;
  return nic < 0 ? nullptr : &inventory_->nics[nic];
}

int Machine::leaf_of(int rank) const {
  const PartId uplinks = part_at(rank, PartType::uplinks);
  return uplinks == kNoPart ? -1 : part(uplinks).index;
}

bool Machine::crosses_leaves(const Task& task) const {
  return task.what.test == Test::net && leaf_of(task.src) >= 0 && leaf_of(task.dst) >= 0 &&
         leaf_of(task.src) != leaf_of(task.dst);
}

std::string Machine::leaves_of(int node) const {
  std::string names;
  std::set<int> seen{-1};
  for (const int index : layout_.on_node(node)) {
    if (seen.insert(leaf_of(index)).second) names += (names.empty() ? "" : ",") + leaves_[leaf_of(index)];
  }
  return names;
}

bool Machine::on_unseen_board(int index) const {
  return rank(index).nvlinks < 0 && !rank(index).mig && spec(index) != nullptr && spec(index)->mount == Mount::board;
}

int Machine::designed_nvlinks(int from, int to) const {
  const PeerLink* link = find_link(*inventory_, from, to);
  return link == nullptr ? -1 : designed_nvlinks_[link - inventory_->links.data()];
}

Wiring Machine::wiring(int from, int to) const {
  if (rank(from).nvswitch || rank(to).nvswitch) return {Wiring::By::nvswitch};
  // Modules of which no pair is faster than PCIe talk over that, with its tiers.
  if (presumes_nvlink(from, to))
    return {models_with_nvlink_.contains(rank(from).model) ? Wiring::By::nvswitch : Wiring::By::hidden};
  if (const int links = designed_nvlinks(from, to); links > 0) return {Wiring::By::nvlink, links};
  return pcie_wiring(from, to);
}

Wiring Machine::pcie_wiring(int from, int to) const {
  const Bridges& a = bridges_[from];
  const Bridges& b = bridges_[to];
  if (a.size() < 2 || b.size() < 2) return {};
  const auto shared = std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
  return {Wiring::By::pcie, static_cast<int>(shared), rank(from).numa == rank(to).numa};
}

Distance Machine::distance(int from, int to) const {
  const Rank& a = rank(from);
  const Rank& b = rank(to);
  if (!a.pci_path.empty() && !b.pci_path.empty() && bridges_[from].front() == bridges_[to].front()) {
    const bool one_port = bridges_[from].size() > 1 && bridges_[to].size() > 1 && bridges_[from][1] == bridges_[to][1];
    return one_port ? Distance::pcie_switch : Distance::root_complex;
  }
  if (a.numa < 0 || b.numa < 0) return Distance::unknown;
  return a.numa == b.numa ? Distance::socket : Distance::across_sockets;
}

bool Machine::over_nvlink(const Task& task) const {
  if (task.what.route == Route::staged) return false;
  return rank(task.src).nvswitch || rank(task.dst).nvswitch || presumes_nvlink(task.src, task.dst) ||
         designed_nvlinks(task.src, task.dst) > 0 || shown_nvlinks_.contains(std::minmax(task.src, task.dst));
}

}  // namespace fabricvet::topology
