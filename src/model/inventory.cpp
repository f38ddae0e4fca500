#include "model/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace fabricvet {
namespace {

std::vector<std::int32_t> column_of(const Inventory& inventory, std::int32_t Rank::*member) {
  std::vector<std::int32_t> values;
  values.reserve(inventory.ranks.size());
  for (const Rank& rank : inventory.ranks) values.push_back(rank.*member);
  return values;
}

}  // namespace

const PeerLink* find_link(const Inventory& inventory, int from, int to) {
  const auto found = std::partition_point(inventory.links.begin(), inventory.links.end(), [&](const PeerLink& link) {
    return std::pair(link.from, link.to) < std::pair(from, to);
  });
  return found != inventory.links.end() && found->from == from && found->to == to ? &*found : nullptr;
}

std::string name_of_rank(const Inventory& inventory, int rank) {
  const Rank& found = inventory.ranks.at(rank);
  return fmt::format("{} GPU {}", inventory.nodes.at(found.node).name, found.gpu);
}

std::string name_of_port(const Inventory& inventory, int port) {
  const Nic& found = inventory.nics.at(port);
  return fmt::format("{} {}", inventory.nodes.at(found.node).name, found.name);
}

std::vector<std::string> nodes_of_world(const Inventory& inventory, int group) {
  std::vector<std::string> names;
  for (const Member& member : inventory.members) {
    if (member.group == group) names.push_back(inventory.nodes.at(member.node).name);
  }
  if (!inventory.members.empty()) return names;
  for (const Node& node : inventory.nodes) names.push_back(node.name);
  return names;
}

std::vector<std::string> nodes_of_world(const Inventory& inventory, const Task& task) {
  if (task.first_node < 0) return nodes_of_world(inventory, task.group);
  std::vector<std::string> names;
  for (int i = 0; i < task.node_count; ++i) names.push_back(inventory.nodes.at(task.first_node + i).name);
  return names;
}

std::vector<std::int32_t> racks_of(const Inventory& inventory) {
  std::map<std::pair<std::string_view, std::int64_t>, std::vector<int>> cliques;
  std::vector<const std::vector<int>*> in_order;
  for (int rank = 0; rank < std::ssize(inventory.ranks); ++rank) {
    const NvlinkDomain& domain = inventory.ranks[rank].domain;
    if (domain.uuid.empty()) continue;
    std::vector<int>& clique = cliques[{domain.uuid, domain.clique}];
    if (clique.empty()) in_order.push_back(&clique);
    clique.push_back(rank);
  }
  std::vector<std::int32_t> racks(inventory.ranks.size(), -1);
  int next = 0;
  for (const std::vector<int>* clique : in_order) {
    const int first_node = inventory.ranks[clique->front()].node;
    if (std::ranges::all_of(*clique, [&](int rank) { return inventory.ranks[rank].node == first_node; })) continue;
    for (const int rank : *clique) racks[rank] = next;
    ++next;
  }
  return racks;
}

std::string name_of_rack(const Inventory& inventory, const std::vector<int>& ranks) {
  const Rank& first = inventory.ranks.at(ranks.front());
  const std::string& block = inventory.nodes.at(first.node).block;
  const auto is_in_block = [&](int rank) { return inventory.nodes[inventory.ranks[rank].node].block == block; };
  if (!block.empty() && std::ranges::all_of(ranks, is_in_block)) return block;
  return first.domain.chassis.empty() ? first.domain.uuid : first.domain.chassis;
}

Layout::Layout(const Inventory& inventory)
    : Layout(column_of(inventory, &Rank::node), column_of(inventory, &Rank::gpu), column_of(inventory, &Rank::rail),
             column_of(inventory, &Rank::nic_group), racks_of(inventory)) {
  on_node_.resize(inventory.nodes.size());
  for (const Member& member : inventory.members) {
    worlds_.resize(std::max<std::size_t>(worlds_.size(), member.group + 1));
    worlds_[member.group].push_back(member.node);
  }
}

Layout::Layout(std::vector<std::int32_t> nodes, const std::vector<std::int32_t>& gpus,
               const std::vector<std::int32_t>& rails, std::vector<std::int32_t> nic_groups,
               std::vector<std::int32_t> racks)
    : node_of_(std::move(nodes)),
      rail_of_(node_of_.size()),
      nic_groups_(std::move(nic_groups)),
      rack_of_(std::move(racks)) {
  rack_of_.resize(node_of_.size(), -1);
  nic_groups_.resize(node_of_.size(), -1);
  for (int rank = 0; rank < ranks(); ++rank) {
    on_node_.resize(std::max<std::size_t>(on_node_.size(), node_of_[rank] + 1));
    on_node_[node_of_[rank]].push_back(rank);
  }
  for (std::vector<int>& local : on_node_) {
    std::stable_sort(local.begin(), local.end(), [&](int a, int b) { return gpus.at(a) < gpus.at(b); });
    int next = 0;
    for (const int rank : local) {
      rail_of_[rank] = rails.empty() ? next : std::max(next, rails.at(rank));
      next = rail_of_[rank] + 1;
      if (rack_of_[rank] < 0) continue;
      in_rack_.resize(std::max<std::size_t>(in_rack_.size(), rack_of_[rank] + 1));
      in_rack_[rack_of_[rank]].push_back(rank);
    }
    rails_ = std::max(rails_, next);
  }
}

int Layout::at(int node, int rail) const {
  const std::vector<int>& local = on_node(node);
  const auto found = std::partition_point(local.begin(), local.end(), [&](int rank) { return rail_of_[rank] < rail; });
  return found != local.end() && rail_of_[*found] == rail ? *found : -1;
}

std::vector<int> Layout::group(Scope scope, int index) const {
  if (scope == Scope::node) return on_node(index);
  if (scope == Scope::rack) return in_rack(index);
  std::vector<int> found;
  if (scope == Scope::world && !worlds_.empty()) {
    for (const int node : worlds_.at(index)) found.insert(found.end(), on_node(node).begin(), on_node(node).end());
    return found;
  }
  for (int node = 0; node < nodes(); ++node) {
    if (scope == Scope::world) {
      found.insert(found.end(), on_node(node).begin(), on_node(node).end());
    } else if (at(node, index) >= 0) {
      found.push_back(at(node, index));
    }
  }
  return found;
}

std::vector<int> Layout::members(const Task& task) const {
  if (task.first_node >= 0) {
    std::vector<int> found;
    for (int node = task.first_node; node < task.first_node + task.node_count; ++node)
      found.insert(found.end(), on_node(node).begin(), on_node(node).end());
    return found;
  }
  if (task.what.test == Test::collective) return group(task.what.scope, task.group);
  if (task.src == task.dst) return {task.src};
  return {task.src, task.dst};
}

std::vector<int> Layout::communicator_of(const Task& task) const {
  if (task.what.test == Test::collective) return members(task);
  if (!crosses_nodes(task)) return on_node(node_of(task.src));
  if (task.what.test == Test::rack) return in_rack(rack_of(task.src));
  std::vector<int> found;
  const auto add_group_of = [&](int end) {
    std::vector<int> rails;
    for (const int rank : on_node(node_of(end))) {
      if (rank != end && (nic_groups_[end] < 0 || nic_groups_[rank] != nic_groups_[end])) continue;
      found.push_back(rank);
      rails.push_back(rail_of(rank));
    }
    return rails;
  };
  // Between groups that differ, a rank would be in several communicators at once.
  if (add_group_of(task.src) != add_group_of(task.dst)) found = {task.src, task.dst};
  std::sort(found.begin(), found.end());
  return found;
}

CommunicatorKind Layout::kind_of_communicator(const Task& task) const {
  if (task.what.test == Test::collective) return {task.what.scope, false};
  // Pairs inside a node use the node's communicator: one that spans nodes would give them fewer channels.
  if (!crosses_nodes(task)) return {Scope::node, false};
  if (task.what.test == Test::rack) return {Scope::rack, false};
  return {Scope::none, communicator_of(task).size() > 2};
}

bool Layout::crosses_nodes(const Task& task) const {
  if (task.what.test == Test::collective) return task.what.scope != Scope::node && nodes() > 1;
  return node_of(task.src) != node_of(task.dst);
}

}  // namespace fabricvet
