#include "campaign/resume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "campaign/quarantine.hpp"
#include "measure/placement.hpp"
#include "model/collective.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "plan/narrow.hpp"
#include "ports/health.hpp"

namespace fabricvet::campaign {
namespace {

/// The GPU indices of each node's ranks, in order.
std::map<std::string, std::vector<int>> gpus_by_node(const Inventory& inventory) {
  std::map<std::string, std::vector<int>> gpus;
  for (const Rank& rank : inventory.ranks) gpus[inventory.nodes.at(rank.node).name].push_back(rank.gpu);
  for (auto& [name, indices] : gpus) std::sort(indices.begin(), indices.end());
  return gpus;
}

/// A link that has been idle in this job reads slower than it is.
void update_link(PcieLink& earlier, const PcieLink& now) {
  if (now.gen >= earlier.gen) earlier = now;
}

void update_counter(Counter& earlier, const Counter& now) {
  // A counter that was reset in between must not hide the rise that had been seen.
  earlier.after = std::max(earlier.after, now.after);
}

}  // namespace

void require_resumable(const Run& earlier, const Inventory& now) {
  const auto then = gpus_by_node(earlier.inventory);
  const auto present = gpus_by_node(now);
  const std::vector<bool> lost = lost_nodes(earlier);
  std::vector<std::string> missing;
  std::vector<std::string> foreign;
  std::vector<std::string> changed;
  for (std::size_t node = 0; node < lost.size(); ++node) {
    const std::string& name = earlier.inventory.nodes[node].name;
    if (!lost[node] && !present.contains(name)) missing.push_back(name);
  }
  for (const auto& [name, gpus] : present) {
    if (!then.contains(name)) {
      foreign.push_back(name);
    } else if (then.at(name) != gpus) {
      changed.push_back(name);
    }
  }
  std::vector<std::string> problems;
  if (!missing.empty()) problems.push_back("it lacks " + compress_hostlist(missing));
  if (!foreign.empty()) problems.push_back("the run did not have " + compress_hostlist(foreign));
  if (!changed.empty()) problems.push_back("it has other ranks or GPUs on " + compress_hostlist(changed));
  if (problems.empty()) return;
  throw UsageError(
      fmt::format("this job cannot resume the run: {}. Launch it on the same nodes with the same ranks; only "
                  "nodes that were lost may be left out.",
                  fmt::join(problems, "; ")));
}

void refresh_inventory(Run& earlier, const Inventory& now) {
  const RankMap map(earlier, now);
  Inventory& inventory = earlier.inventory;
  std::vector<int> earlier_node(now.nodes.size());
  for (int rank = 0; rank < std::ssize(now.ranks); ++rank) {
    Rank& known = inventory.ranks.at(map.earlier_rank(rank));
    const int node = earlier_node.at(now.ranks[rank].node) = known.node;
    known = now.ranks[rank];
    known.node = node;
  }
  for (std::size_t node = 0; node < now.nodes.size(); ++node) {
    Node& known = inventory.nodes.at(earlier_node[node]);
    const std::string leaf = known.leaf;  // It may have come from a switch map.
    known = now.nodes[node];
    if (!leaf.empty()) known.leaf = leaf;
  }
  inventory.links.clear();
  for (PeerLink link : now.links) {
    std::tie(link.from, link.to) = std::pair(map.earlier_rank(link.from), map.earlier_rank(link.to));
    inventory.links.push_back(link);
  }
  std::sort(inventory.links.begin(), inventory.links.end(),
            [](const PeerLink& a, const PeerLink& b) { return std::pair(a.from, a.to) < std::pair(b.from, b.to); });
  if (!inventory.nics.empty()) return;
  inventory.nics = now.nics;
  for (Nic& nic : inventory.nics) nic.node = earlier_node.at(nic.node);
  std::stable_sort(inventory.nics.begin(), inventory.nics.end(),
                   [](const Nic& a, const Nic& b) { return a.node < b.node; });
}

Footprint footprint_to_resume(const Run& earlier, const Inventory& now, std::uint64_t window) {
  const RankMap map(earlier, now);
  std::vector<Round> rounds;
  const auto add = [&](const Round& round) {
    Round& mapped = rounds.emplace_back();
    for (const Task& task : round.tasks) {
      if (const std::optional<Task> here = map.task_now(task)) mapped.tasks.push_back(*here);
    }
  };
  for (const Round& round : rounds_of(earlier.plan)) add(round);
  for (const Round& round : plan::stand_in_rounds(earlier, lost_nodes(earlier))) add(round);
  for (const Round& round : plan::narrowing_samples(now, earlier.source, rounds)) rounds.push_back(round);
  return measure::footprint(rounds, map.layout_now(), window);
}

std::vector<Round> rounds_of(const std::vector<Task>& tasks) {
  std::vector<Round> rounds;
  for (const Task& task : tasks) {
    if (rounds.empty() || rounds.back().tasks.front().round != task.round) rounds.emplace_back();
    rounds.back().tasks.push_back(task);
  }
  return rounds;
}

std::vector<Round> missing_rounds(const Run& run) {
  std::map<Task, int> rows;
  for (const Measurement& row : run.measurements) ++rows[row.task];
  std::vector<Task> missing;
  for (const Task& task : run.plan) {
    if (--rows[task] < 0) missing.push_back(task);
  }
  return rounds_of(missing);
}

RankMap::RankMap(const Run& earlier, const Inventory& now)
    : earlier_layout_(earlier.inventory),
      layout_now_(now),
      now_of_(earlier.inventory.ranks.size(), -1),
      earlier_of_(now.ranks.size(), -1),
      node_now_(earlier.inventory.nodes.size(), -1) {
  require_resumable(earlier, now);
  std::map<std::string, int> by_name;
  for (int node = 0; node < layout_now_.nodes(); ++node) by_name[now.nodes[node].name] = node;
  for (int node = 0; node < earlier_layout_.nodes(); ++node) {
    const auto found = by_name.find(earlier.inventory.nodes[node].name);
    if (found == by_name.end()) continue;
    node_now_[node] = found->second;
    auto same_gpu = layout_now_.on_node(found->second).begin();
    for (const int rank : earlier_layout_.on_node(node)) {
      now_of_[rank] = *same_gpu++;
      earlier_of_.at(now_of_[rank]) = rank;
    }
  }
  std::map<std::pair<int, std::string_view>, int> ports;
  for (int port = 0; port < std::ssize(now.nics); ++port) ports[{now.nics[port].node, now.nics[port].name}] = port;
  for (const Nic& nic : earlier.inventory.nics)
    port_now_.push_back(ports.try_emplace({node_now_[nic.node], nic.name}, -1).first->second);
}

int RankMap::absent_node(const Task& task) const {
  const std::vector<int> members = earlier_layout_.members(task);
  const auto absent = [&](int rank) { return now_of_[rank] < 0; };
  const auto first = std::find_if(members.begin(), members.end(), absent);
  if (first == members.end()) return -1;
  const bool enough =
      task.what.test == Test::collective && std::ssize(members) - std::count_if(first, members.end(), absent) > 1;
  return enough ? -1 : earlier_layout_.node_of(*first);
}

int RankMap::rack_now(const Task& task) const {
  std::set<int> racks;
  for (const int rank : earlier_layout_.members(task)) {
    if (now_of_[rank] >= 0) racks.insert(layout_now_.rack_of(now_of_[rank]));
  }
  return racks.size() == 1 ? *racks.begin() : -1;
}

std::optional<Task> RankMap::task_now(Task task) const {
  const bool in_rack = task.what.test == Test::rack || task.what.scope == Scope::rack;
  if (absent_node(task) >= 0 || (in_rack && rack_now(task) < 0)) return std::nullopt;
  Case& what = task.what;
  if (what.test != Test::collective) {
    task.src = now_of_[task.src];
    task.dst = now_of_[task.dst];
    for (std::int32_t* port : {&task.src_port, &task.dst_port}) *port = *port < 0 ? -1 : port_now_[*port];
  } else if (what.scope == Scope::node) {
    task.group = node_now_[task.group];
  } else {
    if (what.scope == Scope::rack) task.group = rack_now(task);
    if (task.first_node >= 0) {
      const auto present = [&](int from, int count) {
        return static_cast<int>(std::count_if(node_now_.begin() + from, node_now_.begin() + from + count,
                                              [](int node) { return node >= 0; }));
      };
      std::tie(task.first_node, task.node_count) =
          std::pair(present(0, task.first_node), present(task.first_node, task.node_count));
    }
    what.bytes = usable_size(what.op, what.dtype, static_cast<int>(layout_now_.members(task).size()), what.bytes);
  }
  return task;
}

ResumedExecutor::ResumedExecutor(const Run& earlier, Inventory now, Executor& inner)
    : earlier_nodes_(earlier.inventory.nodes), now_(std::move(now)), map_(earlier, now_), inner_(&inner) {}

int ResumedExecutor::faulty_rank(const Task& task_now) const {
  const Layout& layout = map_.layout_now();
  const bool nccl_transfer = task_now.what.engine == Engine::nccl && task_now.src >= 0;
  const std::vector<int> needed = nccl_transfer ? layout.communicator_of(task_now) : layout.members(task_now);
  const auto found =
      std::find_if(needed.begin(), needed.end(), [&](int rank) { return !now_.ranks[rank].fault.empty(); });
  return found == needed.end() ? -1 : *found;
}

std::vector<Measurement> ResumedExecutor::execute(const Round& round) {
  std::vector<Measurement> rows(round.tasks.size());
  std::vector<std::size_t> places;
  Round here;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::optional<Task> task = map_.task_now(round.tasks[i]);
    if (!task && map_.absent_node(round.tasks[i]) < 0) {
      rows[i] = {.status = Status::skipped,
                 .reason = fmt::format("{}these GPUs are no longer in one NVLink clique", kNotTested)};
    } else if (!task) {
      rows[i].status = Status::skipped;
      rows[i].reason = fmt::format("node {} was lost", earlier_nodes_.at(map_.absent_node(round.tasks[i])).name);
    } else if (task->what.engine == Engine::verbs && std::min(task->src_port, task->dst_port) < 0) {
      rows[i] = {.status = Status::error, .reason = "a port has gone since the earlier job"};
    } else if (const int faulty = faulty_rank(*task); faulty >= 0) {
      rows[i] = {.status = Status::error, .fault_rank = faulty, .reason = now_.ranks[faulty].fault};
    } else {
      places.push_back(i);
      here.tasks.push_back(*task);
    }
  }
  if (!here.tasks.empty()) {
    std::vector<Measurement> measured = inner_->execute(here);
    for (std::size_t i = 0; i < places.size(); ++i) rows[places[i]] = std::move(measured.at(i));
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].task = round.tasks[i];
    if (rows[i].fault_rank >= 0) rows[i].fault_rank = map_.earlier_rank(rows[i].fault_rank);
  }
  return rows;
}

void ResumedExecutor::inspect(Inventory& inventory) {
  inner_->inspect(now_);
  for (int index = 0; index < std::ssize(now_.ranks); ++index) {
    const Rank& now = now_.ranks[index];
    Rank& rank = inventory.ranks.at(map_.earlier_rank(index));
    if (rank.fault.empty()) rank.fault = now.fault;
    update_link(rank.pcie, now.pcie);
    rank.xids_watched = now.xids_watched;
    append_xids(std::exchange(now_.ranks[index].xids, {}), rank.xids);
    for (const auto& [name, counter] : kGpuCounters) update_counter(rank.*counter, now.*counter);
  }
  std::map<std::pair<int, std::string>, const Nic*> nics_now;
  for (const Nic& nic : now_.nics) nics_now[{nic.node, nic.name}] = &nic;
  for (Nic& nic : inventory.nics) {
    const auto found = nics_now.find({map_.node_now(nic.node), nic.name});
    if (found == nics_now.end()) continue;
    if (nic.state == "up") nic.state = found->second->state;
    update_link(nic.pcie, found->second->pcie);
    for (const auto& [name, counter] : kPortCounters) update_counter(nic.*counter, found->second->*counter);
    update_counter(nic.sent, found->second->sent);
  }
}

std::vector<Stall> ResumedExecutor::take_stalls() {
  std::vector<Stall> stalls = inner_->take_stalls();
  for (Stall& stall : stalls) {
    for (std::int32_t* rank : {&stall.src, &stall.dst}) {
      if (*rank >= 0) *rank = map_.earlier_rank(*rank);
    }
  }
  return stalls;
}

}  // namespace fabricvet::campaign
