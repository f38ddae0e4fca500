#include "campaign/quarantine.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace fabricvet::campaign {
namespace {

constexpr std::string_view kItself;
constexpr std::string_view kNic = "the NIC of ";
constexpr std::string_view kPeerLinks = "peer access of ";

std::pair<int, int> unordered(int a, int b) { return {std::min(a, b), std::max(a, b)}; }

}  // namespace

std::vector<bool> lost_nodes(const Run& run) {
  std::vector<bool> lost(run.inventory.nodes.size());
  for (const Loss& loss : run.losses) lost.at(run.inventory.ranks.at(loss.rank).node) = true;
  return lost;
}

Quarantine::Quarantine(const Run& run) : inventory_(&run.inventory), layout_(run.inventory), lost_(lost_nodes(run)) {
  for (int rank = 0; rank < layout_.ranks(); ++rank) {
    if (!inventory_->ranks[rank].fault.empty()) retired_.insert(rank);
  }
  const auto is_lost = [&](int rank) -> bool { return lost_[layout_.node_of(rank)]; };
  for (const Measurement& row : run.measurements) {
    if (!broke_down(row)) continue;
    // What failed beside a node that was then lost says nothing about the others, unless it names one of them.
    const std::vector<int> members = layout_.members(row.task);
    const bool names_survivor = row.fault_rank >= 0 && !is_lost(row.fault_rank) && row.status == Status::timeout;
    if (names_survivor || std::none_of(members.begin(), members.end(), is_lost)) learn(row);
  }
}

void Quarantine::Paths::add(int a, int b) {
  pairs.insert(unordered(a, b));
  if (ends.contains(a) || ends.contains(b)) return;
  partners[a].insert(b);
  partners[b].insert(a);
  for (const int end : {a, b}) {
    if (partners[end].size() < 2) continue;
    ends.insert(end);
    // Or a sound rank that happens to meet two bad ones would be set aside with them.
    for (const int other : partners[end]) partners[other].erase(end);
  }
}

void Quarantine::learn(const Measurement& row) {
  if (!broke_down(row)) return;
  const Task& task = row.task;
  const bool timed_out = row.status == Status::timeout;
  if (row.fault_rank >= 0 && (timed_out || !is_between_processes(task.what.engine))) {
    retire(row.fault_rank);
  } else if (task.what.test == Test::collective) {
    if (timed_out) hung_groups_.emplace(task.what.scope, task.group);
  } else if (task.src == task.dst && task.src_port < 0) {
    if (timed_out) retire(task.src);
  } else {
    failed_transfers_.push_back(task);
    add_path(task);
  }
}

/// The transfers that needed the rank no longer count against the others in them.
void Quarantine::retire(int rank) {
  retired_.insert(rank);
  const auto needed_it = [&](const Task& task) {
    const std::vector<int> ranks = ranks_needed(task);
    return std::count(ranks.begin(), ranks.end(), rank) > 0;
  };
  if (std::erase_if(failed_transfers_, needed_it) == 0) return;
  net_ = peer_ = ports_ = {};
  failed_rails_.clear();
  node_pairs_.clear();
  for (const Task& task : failed_transfers_) add_path(task);
}

std::vector<int> Quarantine::ranks_needed(const Task& task) const {
  return task.what.engine == Engine::nccl ? layout_.communicator_of(task) : layout_.members(task);
}

void Quarantine::add_path(const Task& task) {
  if (task.src_port >= 0) {
    ports_.add(task.src_port, task.dst_port);
    // A library would meet the dead port too, and wait far longer for it.
    for (const End end : {task.end(true), task.end(false)}) {
      if (ports_.ends.contains(end.port)) net_.ends.insert(end.rank);
    }
  } else if (task.what.test == Test::net) {
    net_.add(task.src, task.dst);
    const Pair nodes = unordered(layout_.node_of(task.src), layout_.node_of(task.dst));
    std::set<int>& rails = failed_rails_[nodes];
    rails.insert(layout_.rail_of(task.src));
    if (rails.size() > 1) node_pairs_.insert(nodes);
  } else {
    peer_.add(task.src, task.dst);
  }
}

std::string Quarantine::why_skipped(const Task& task) const {
  std::string reason = obstacle(task);
  if (!reason.empty() || task.what.test != Test::collective || !hung_groups_.contains({task.what.scope, task.group})) {
    return reason;
  }
  if (task.what.scope == Scope::world) return "a collective of all ranks has hung before";
  if (task.what.scope == Scope::rack) return "a collective of this rack has hung before";
  return fmt::format("a collective on {} has hung before", task.what.scope == Scope::node
                                                               ? inventory_->nodes.at(task.group).name
                                                               : fmt::format("rail {}", task.group));
}

bool Quarantine::has_bad_rank(int node) const {
  const std::vector<int>& ranks = layout_.on_node(node);
  return std::any_of(ranks.begin(), ranks.end(),
                     [&](int rank) { return retired_.contains(rank) || peer_.ends.contains(rank); });
}

std::string Quarantine::obstacle(const Task& task) const {
  if (retired_.empty() && net_.pairs.empty() && peer_.pairs.empty() && ports_.pairs.empty()) return {};
  return task.what.test == Test::collective ? group_obstacle(task) : transfer_obstacle(task);
}

std::string Quarantine::transfer_obstacle(const Task& task) const {
  const bool crosses = task.what.test == Test::net;
  for (const int rank : ranks_needed(task)) {
    if (retired_.contains(rank)) return rank_aside(kItself, rank);
  }
  if (task.src_port >= 0) return port_obstacle(task);
  if (task.src == task.dst) return {};
  const Paths& paths = crosses ? net_ : peer_;
  for (const int rank : {task.src, task.dst}) {
    if (paths.ends.contains(rank)) return rank_aside(crosses ? kNic : kPeerLinks, rank);
  }
  const Pair nodes = unordered(layout_.node_of(task.src), layout_.node_of(task.dst));
  if (crosses && node_pairs_.contains(nodes)) return nodes_aside(nodes);
  const Pair ranks = unordered(task.src, task.dst);
  return paths.pairs.contains(ranks) ? pair_aside(ranks) : "";
}

std::string Quarantine::port_obstacle(const Task& task) const {
  // A port's loopback shows whether the NIC is at fault or its cable, so it runs unless it has failed itself.
  for (const int port : {task.src_port, task.dst_port}) {
    if (ports_.ends.contains(port) && task.src_port != task.dst_port)
      return fmt::format("{} was set aside", name_of_port(*inventory_, port));
  }
  // Another port of the same node is no second opinion.
  const auto has_failed_with_node_of = [&](int port, int other) {
    const auto partners = ports_.partners.find(port);
    const auto is_there = [&](int each) { return inventory_->nics[each].node == inventory_->nics[other].node; };
    return partners != ports_.partners.end() && std::ranges::any_of(partners->second, is_there);
  };
  if (!ports_.pairs.contains(unordered(task.src_port, task.dst_port)) &&
      !has_failed_with_node_of(task.src_port, task.dst_port) && !has_failed_with_node_of(task.dst_port, task.src_port))
    return {};
  return fmt::format("the path between {} and {} was set aside", name_of_port(*inventory_, task.src_port),
                     name_of_port(*inventory_, task.dst_port));
}

std::string Quarantine::group_obstacle(const Task& task) const {
  const Scope scope = task.what.scope;
  const auto holds = [&](int rank) {
    if (scope == Scope::node) return layout_.node_of(rank) == task.group;
    const int in_block = layout_.node_of(rank) - task.first_node;
    if (task.first_node >= 0 && (in_block < 0 || in_block >= task.node_count)) return false;
    const int group = scope == Scope::rack ? layout_.rack_of(rank) : layout_.rail_of(rank);
    // A resumed job runs the wider groups without the lost nodes.
    return !lost_[layout_.node_of(rank)] && (scope == Scope::world || group == task.group);
  };
  const auto obstacle_in = [&](const Paths& paths, std::string_view part) -> std::string {
    for (const int rank : paths.ends) {
      if (holds(rank)) return rank_aside(part, rank);
    }
    for (const Pair& ranks : paths.pairs) {
      if (holds(ranks.first) && holds(ranks.second)) return pair_aside(ranks);
    }
    return {};
  };
  for (const int rank : retired_) {
    if (holds(rank)) return rank_aside(kItself, rank);
  }
  if (scope != Scope::rail) {
    if (std::string reason = obstacle_in(peer_, kPeerLinks); !reason.empty()) return reason;
  }
  if (scope == Scope::node || scope == Scope::rack) return {};
  const auto holds_node = [&](int node) {
    const int rank = scope == Scope::rail ? layout_.at(node, task.group) : layout_.on_node(node).front();
    return rank >= 0 && holds(rank);
  };
  for (const Pair& nodes : node_pairs_) {
    if (holds_node(nodes.first) && holds_node(nodes.second)) return nodes_aside(nodes);
  }
  return obstacle_in(net_, kNic);
}

std::string Quarantine::rank_aside(std::string_view part, int rank) const {
  return fmt::format("{}{} was set aside", part, name_of_rank(*inventory_, rank));
}

std::string Quarantine::pair_aside(Pair ranks) const {
  return fmt::format("the path between {} and {} was set aside", name_of_rank(*inventory_, ranks.first),
                     name_of_rank(*inventory_, ranks.second));
}

std::string Quarantine::nodes_aside(Pair nodes) const {
  return fmt::format("the path between {} and {} was set aside", inventory_->nodes[nodes.first].name,
                     inventory_->nodes[nodes.second].name);
}

}  // namespace fabricvet::campaign
