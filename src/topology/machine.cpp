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
      ties_(tie_ports(inventory)),
      used_(inventory.nics.size()),
      tested_(inventory.nics.size()),
      partnered_(inventory.nics.size()),
      ports_(inventory.nics.size(), kNoPart),
      adapters_(inventory.nics.size(), {kNoPart, kNoPart}),
      absent_ports_(inventory.nodes.size(), kNoPart) {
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
  learn_port_uses(rows);
  for (int node = 0; node < layout_.nodes(); ++node) add_ports(node);
  for (int node = 0; node < layout_.nodes(); ++node) add_adapters(node);
  add_uplinks();
  add_groups();
}

PartId Machine::add(Part part) {
  parts_.push_back(std::move(part));
  return parts() - 1;
}

void Machine::learn(std::span<const Measurement> rows) {
  for (const Measurement& row : rows) {
    const Task& task = row.task;
    if (has_gpus_ && task.what.test == Test::p2p && rank(task.src).nvlinks < 0 &&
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

void Machine::add_groups() {
  std::map<std::tuple<PartType, Extent, int, int>, std::vector<PartId>> sets;
  std::map<std::pair<PartType, int>, int> at_rank;  // Where a GPU has several ports, each has a position of its own.
  for (PartId id = 0; id < parts(); ++id) {
    const Part& each = part(id);
    // A port that no transfer takes would only water a group down.
    if (each.type == PartType::port && !uplinks_of_port_.contains(id)) continue;
    sets[{each.type, Extent::cluster, -1, 0}].push_back(id);
    if (each.ranks.empty()) continue;
    sets[{each.type, Extent::node, each.node, 0}].push_back(id);
    if (const int rack = layout_.rack_of(each.ranks.front()); rack >= 0 && each.type == PartType::nvlinks)
      sets[{each.type, Extent::rack, rack, 0}].push_back(id);
    const bool singly = !each.nics.empty() && tested_[each.nics.front()];
    const int ordinal = singly ? at_rank[{each.type, each.ranks.front()}]++ : 0;
    sets[{each.type, Extent::position, layout_.rail_of(each.ranks.front()), ordinal}].push_back(id);
  }
  for (const auto& [key, members] : sets) {
    const auto [type, extent, place, ordinal] = key;
    const bool whole = members.size() == sets.at({type, Extent::cluster, -1, 0}).size();
    if (members.size() < 2 || (extent == Extent::cluster && layout_.nodes() < 2)) continue;
    if (extent == Extent::position && (whole || members.size() < kNodesForPositions)) continue;
    const bool is_one_rack =
        type == PartType::nvlinks && layout_.racks() == 1 && layout_.in_rack(0).size() == members.size();
    if (extent == Extent::cluster && is_one_rack) continue;
    Part group{.type = type, .extent = extent, .members = members};
    (extent == Extent::node ? group.node : group.index) = place;
    if (extent == Extent::node) group.ranks = layout_.on_node(place);
    if (extent == Extent::rack) group.ranks = layout_.in_rack(place);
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

int Machine::leaf_of(End end) const {
  const PartId uplinks = end.port >= 0 ? uplinks_of_nic_[end.port] : part_at(end.rank, PartType::uplinks);
  return uplinks == kNoPart ? -1 : part(uplinks).index;
}

bool Machine::crosses_leaves(const Task& task) const {
  if (task.what.test != Test::net) return false;
  const int from = leaf_of(task.end(true));
  const int to = leaf_of(task.end(false));
  return from >= 0 && to >= 0 && from != to;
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
  return rank(index).nvlinks < 0 && !rank(index).mig && spec(index) != nullptr && spec(index)->mount >= Mount::board;
}

int Machine::designed_nvlinks(int from, int to) const {
  const PeerLink* link = find_link(*inventory_, from, to);
  return link == nullptr ? -1 : designed_nvlinks_[link - inventory_->links.data()];
}

int Machine::rack_under(const Task& task) const {
  if (task.src == task.dst || task.what.test == Test::net || task.what.route == Route::staged) return -1;
  return layout_.rack_of(task.src) == layout_.rack_of(task.dst) ? layout_.rack_of(task.src) : -1;
}

Wiring Machine::wiring(int from, int to) const {
  if (rank(from).nvswitch || rank(to).nvswitch || rack_under({.src = from, .dst = to}) >= 0)
    return {Wiring::By::nvswitch};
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
  return rack_under(task) >= 0 || rank(task.src).nvswitch || rank(task.dst).nvswitch ||
         presumes_nvlink(task.src, task.dst) || designed_nvlinks(task.src, task.dst) > 0 ||
         shown_nvlinks_.contains(std::minmax(task.src, task.dst));
}

}  // namespace fabricvet::topology
