#include "history/latest.hpp"

#include <algorithm>
#include <unordered_map>

#include "judge/thresholds.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"

namespace fabricvet::history {
namespace {

using judge::kAnywhere;
using judge::PlaceId;
using judge::Places;
using judge::Trial;

/// A dump shows the state of every cable, which no plan or Slurm topology can take back.
int worth_of_description(const Inventory& inventory) {
  if (inventory.cables.empty()) return 0;
  return std::ranges::count(inventory.cables, CableSource::dump, &Cable::source) > 0 ? 2 : 1;
}

std::vector<PlaceId> sorted_members(const Task& task, const Places& places, const Layout& layout) {
  std::vector<PlaceId> members = places.members(task, layout);
  std::ranges::sort(members);
  return members;
}

/// More is better.
double merit_of(const Measurement& row) {
  if (row.status != Status::ok || !(figure_of(row) > 0)) return 0;
  return is_latency(row.task.what) ? 1 / figure_of(row) : figure_of(row);
}

/// Of each series, all but the median row and the failures.
void thin_out_soak(const std::vector<Measurement>& rows, std::vector<bool>& keep) {
  std::map<Task, std::vector<std::size_t>> series;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Task key = rows[i].task;
    key.round = 0;
    if (keep[i] && rows[i].status <= Status::skipped) series[key].push_back(i);
  }
  for (auto& [key, some] : series) {
    const auto middle = some.begin() + std::ssize(some) / 2;
    std::ranges::nth_element(some, middle, {}, [&](std::size_t i) { return merit_of(rows[i]); });
    for (const std::size_t i : some) keep[i] = i == *middle;
  }
}

/// The figures of an end that no later run has measured, though one has measured its partners.
struct LeftBehind {
  std::size_t best = 0;
  std::set<PlaceId> partners;
  bool has_other_rows = false;
  std::vector<std::size_t> rows;
};

/// The transfers of a node that ran together. They make its total, so all of them stay or none.
struct Sum {
  std::vector<std::size_t> rows;
  double of_best = 1;  ///< The least share that one has of the best figure at its end.
};

void keep_best_sum(const std::map<int, Sum>& by_round, std::vector<bool>& keep) {
  const Sum& sum = std::ranges::max_element(by_round, {}, [](const auto& each) { return each.second.of_best; })->second;
  if (sum.of_best < 1 - judge::thresholds::kAlikeUneven) return;
  for (const std::size_t row : sum.rows) keep[row] = true;
}

/// Gives a task the merged file's indices. False if a part that it used is no longer there.
class Renumbering {
 public:
  Renumbering(const Places& places, const std::map<PlaceId, int>& indices)
      : nodes_(mapped(places.nodes, indices)),
        ranks_(mapped(places.ranks, indices)),
        ports_(mapped(places.ports, indices)) {}

  [[nodiscard]] int node(int index) const { return nodes_[index]; }

  bool apply_to(Measurement& row, int first_world, const std::vector<int>& racks, const Layout& merged) const {
    Task& task = row.task;
    if (row.fault_rank >= 0) row.fault_rank = ranks_[row.fault_rank];
    if (task.what.test != Test::collective) {
      const auto move = [](std::int32_t& index, const std::vector<int>& to) {
        return index < 0 || (index = to[index]) >= 0;
      };
      if (!(move(task.src, ranks_) && move(task.dst, ranks_) && move(task.src_port, ports_) &&
            move(task.dst_port, ports_)))
        return false;
      return task.what.test != Test::rack ||
             (merged.rack_of(task.src) >= 0 && merged.rack_of(task.src) == merged.rack_of(task.dst));
    }
    if (task.what.scope == Scope::node) task.group = nodes_[task.group];
    if (task.what.scope == Scope::rack) {
      const int member = ranks_[racks[task.group]];
      return member >= 0 && (task.group = merged.rack_of(member)) >= 0;
    }
    if (task.what.scope == Scope::world) task.group += first_world;
    if (task.first_node >= 0) {
      const auto [low, high] = std::ranges::minmax(std::span(nodes_).subspan(task.first_node, task.node_count));
      task.first_node = high - low + 1 == task.node_count ? low : (task.node_count = -1);
    }
    return task.what.scope != Scope::rail || task.group < merged.rails();
  }

 private:
  static std::vector<int> mapped(const std::vector<PlaceId>& places, const std::map<PlaceId, int>& indices) {
    std::vector<int> found;
    for (const PlaceId place : places) found.push_back(indices.contains(place) ? indices.at(place) : -1);
    return found;
  }

  std::vector<int> nodes_;
  std::vector<int> ranks_;
  std::vector<int> ports_;
};

}  // namespace

void Latest::add_hosts(const Inventory& inventory, const Places& places) {
  std::vector<bool> is_new;
  for (std::size_t node = 0; node < inventory.nodes.size(); ++node) {
    const auto [entry, added] = hosts_.try_emplace(places.nodes[node], Host{inventory.nodes[node]});
    is_new.push_back(added);
    if (entry->second.node.leaf.empty()) entry->second.node.leaf = inventory.nodes[node].leaf;
  }
  std::vector<bool> taken;
  for (const Rank& rank : inventory.ranks) {
    Host& host = hosts_.at(places.nodes[rank.node]);
    // A later job may have had fewer ranks. But a GPU that has left the bus is no longer the node's.
    const bool is_there = host.node.pci_gpus >= inventory.nodes[rank.node].pci_gpus;
    taken.push_back(is_there && host.ranks.try_emplace(rank.gpu, rank).second);
  }
  for (PeerLink link : inventory.links) {
    if (!taken[link.from] && !taken[link.to]) continue;
    Host& host = hosts_.at(places.nodes[inventory.ranks[link.from].node]);
    std::tie(link.from, link.to) = std::pair(places.ranks[link.from], places.ranks[link.to]);
    host.links.push_back(link);
  }
  for (const Nic& nic : inventory.nics) {
    if (is_new[nic.node]) hosts_.at(places.nodes[nic.node]).nics.push_back(nic);
  }
  if (worth_of_description(inventory) > worth_of_description(fabric_)) fabric_ = inventory;
}

std::vector<bool> Latest::rows_to_keep(const Run& run, const Places& places) {
  const std::vector<Measurement>& rows = run.measurements;
  const bool in_soak = run.suite == Suite::soak;
  const Layout layout(run.inventory);
  std::vector<bool> keep(rows.size());
  std::unordered_map<Trial, LeftBehind, Trial::Hash> ends;
  std::map<int, std::vector<double>> merits;  // By case.
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Task& task = rows[i].task;
    if (task.round < 0) continue;
    const int id = names_.id_of(task.what, in_soak);
    if (task.what.test == Test::collective) {
      const std::vector<PlaceId> members = sorted_members(task, places, layout);
      keep[i] = judge::is_wide(task.what)
                    ? std::ranges::none_of(groups_[id],
                                           [&](const auto& later) { return std::ranges::includes(later, members); })
                    : !measured_.contains({id, places.nodes[task.group]});
      continue;
    }
    const PlaceId src = places.at(task.end(true));
    const PlaceId dst = places.at(task.end(false));
    if (!layout.crosses_nodes(task)) {
      keep[i] = !measured_.contains({id, src, dst});
      continue;
    }
    // Partners differ from job to job. A transfer is out of date once either end has been measured again.
    const std::array<Trial, 2> at{Trial{id, src, kAnywhere}, Trial{id, kAnywhere, dst}};
    const std::array again{measured_.contains(at[0]), measured_.contains(at[1])};
    keep[i] = !again[0] && !again[1];
    if (measured_.empty() || (again[0] && again[1])) continue;
    merits[id].push_back(merit_of(rows[i]));
    for (const int way : {0, 1}) {
      if (again.at(way)) continue;
      LeftBehind& end = ends.try_emplace(at.at(way), LeftBehind{i}).first->second;
      end.rows.push_back(i);
      end.has_other_rows = end.has_other_rows || keep[i];
      if (end.has_other_rows) continue;
      end.partners.insert(names_.node_of(way == 0 ? dst : src));
      if (merit_of(rows[i]) > merit_of(rows[end.best])) end.best = i;
    }
  }
  // Such an end keeps its best figure, unless that is slow with its only partner, which may have been mended since.
  std::map<int, double> usual;
  for (auto& [id, values] : merits) usual[id] = median(std::move(values));
  std::map<Trial, std::map<int, Sum>> sums;  // By the node at that end, and by round.
  for (const auto& [trial, end] : ends) {
    const double best = merit_of(rows[end.best]);
    const bool is_own = end.partners.size() > 1 || best > (1 - judge::thresholds::kAlike) * usual.at(trial.case_id);
    const bool is_wanted = !end.has_other_rows && is_own;
    if (rows[end.best].task.what.load != Load::together) {
      if (is_wanted) keep[end.best] = true;
      continue;
    }
    const auto node_of = [&](PlaceId place) { return place == kAnywhere ? place : names_.node_of(place); };
    for (const std::size_t i : end.rows) {
      if (rows[i].task.attempt > 0) continue;
      Sum& sum = sums[{trial.case_id, node_of(trial.src), node_of(trial.dst)}][rows[i].task.round];
      sum.rows.push_back(i);
      sum.of_best = std::min(sum.of_best, is_wanted && best > 0 ? merit_of(rows[i]) / best : 0);
    }
  }
  for (const auto& [trial, by_round] : sums) keep_best_sum(by_round, keep);
  if (in_soak && !keeps_series_) thin_out_soak(rows, keep);
  return keep;
}

void Latest::note_measured(const Run& run, const Places& places) {
  const Layout layout(run.inventory);
  for (const Measurement& row : run.measurements) {
    const Task& task = row.task;
    if (row.status == Status::skipped || task.round < 0) continue;
    const int id = names_.id_of(task.what, run.suite == Suite::soak);
    if (judge::is_wide(task.what)) {
      groups_[id].insert(sorted_members(task, places, layout));
    } else if (task.what.test == Test::collective) {
      measured_.insert({id, places.nodes[task.group]});
    } else if (layout.crosses_nodes(task)) {
      measured_.insert({id, places.at(task.end(true)), kAnywhere});
      measured_.insert({id, kAnywhere, places.at(task.end(false))});
    } else {
      measured_.insert({id, places.at(task.end(true)), places.at(task.end(false))});
    }
  }
}

void Latest::add(Run run) {
  Remains& remains = remains_.emplace_front(Remains{.places = names_.places_of(run.inventory),
                                                    .members = run.inventory.members,
                                                    .logs = run.logs,
                                                    .log_events = run.log_events,
                                                    .rounds = static_cast<std::int32_t>(run.logs.size())});
  // An import of one job lists no members.
  for (int node = 0; !run.logs.empty() && run.inventory.members.empty() && node < std::ssize(run.inventory.nodes);
       ++node)
    remains.members.push_back({0, node});
  const Layout layout(run.inventory);
  for (int rack = 0; rack < layout.racks(); ++rack) remains.racks.push_back(layout.in_rack(rack).front());
  add_hosts(run.inventory, remains.places);
  const std::vector<bool> keep = rows_to_keep(run, remains.places);
  note_measured(run, remains.places);
  remains.rows.reserve(std::ranges::count(keep, true));
  for (std::size_t i = 0; i < keep.size(); ++i) {
    remains.rounds = std::max(remains.rounds, run.measurements[i].task.round + 1);
    if (keep[i]) remains.rows.push_back(std::move(run.measurements[i]));
  }
}

std::map<PlaceId, int> Latest::write_inventory(Inventory& inventory) {
  std::vector<Host*> hosts;
  for (auto& [place, host] : hosts_) hosts.push_back(&host);
  std::ranges::sort(hosts, natural_less, [](const Host* host) -> std::string_view { return host->node.name; });
  for (const Host* host : hosts) {
    const int node = static_cast<int>(inventory.nodes.size());
    inventory.nodes.push_back(host->node);
    for (const auto& [gpu, rank] : host->ranks) inventory.ranks.emplace_back(rank).node = node;
    for (const Nic& nic : host->nics) inventory.nics.emplace_back(nic).node = node;
  }
  std::map<PlaceId, int> indices;
  const Places places = names_.places_of(inventory);
  for (const std::vector<PlaceId>* ids : {&places.nodes, &places.ranks, &places.ports}) {
    for (int i = 0; i < std::ssize(*ids); ++i) indices[(*ids)[i]] = i;
  }
  for (const Host* host : hosts) {
    for (PeerLink link : host->links) {
      if (!indices.contains(link.from) || !indices.contains(link.to)) continue;
      std::tie(link.from, link.to) = std::pair(indices.at(link.from), indices.at(link.to));
      inventory.links.push_back(link);
    }
  }
  std::ranges::stable_sort(inventory.links, {}, [](const PeerLink& link) { return std::pair(link.from, link.to); });
  const Layout layout(inventory);
  for (int rail = 0; rail < layout.rails(); ++rail) {
    if (!layout.group(Scope::rail, rail).empty()) continue;
    for (Rank& rank : inventory.ranks) rank.rail = -1;  // The only GPU of a rail has gone.
  }
  judge::adopt_fabric(fabric_, inventory);
  return indices;
}

void Latest::finish(Run& merged) {
  measured_ = {};
  const std::map<PlaceId, int> indices = write_inventory(merged.inventory);
  const Layout layout(merged.inventory);
  std::size_t count = 0;
  for (const Remains& remains : remains_) count += remains.rows.size();
  merged.measurements.reserve(count);
  std::int32_t first_round = 0;
  for (PastRun& past : merged.history) {
    Remains remains = std::move(remains_.front());
    remains_.pop_front();
    const Renumbering to(remains.places, indices);
    std::vector<Member>& members = merged.inventory.members;
    const int first_world = members.empty() ? 0 : members.back().group + 1;
    for (const Member& member : remains.members)
      members.push_back({first_world + member.group, to.node(member.node), member.pci});
    for (Log& log : remains.logs) {
      if (log.node >= 0) log.node = to.node(log.node);
      if (log.group >= 0) log.group += first_world;
      merged.logs.push_back(std::move(log));
    }
    for (LogEvent& event : remains.log_events) merged.log_events.emplace_back(std::move(event)).log += first_round;
    for (Measurement& row : remains.rows) {
      row.task.round += first_round;
      if (to.apply_to(row, first_world, remains.racks, layout)) merged.measurements.push_back(std::move(row));
    }
    past.first_round = std::exchange(first_round, first_round + remains.rounds);
  }
  if (merged.source == Source::imported) return;
  merged.plan.reserve(merged.measurements.size());
  for (const Measurement& row : merged.measurements) merged.plan.push_back(row.task);
}

}  // namespace fabricvet::history
