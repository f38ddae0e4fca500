#include "plan/retest.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "topology/machine.hpp"

namespace fabricvet::plan {
namespace {

using topology::Machine;

// However much is wrong, an attempt takes no longer than the suite did. What is left over waits for the next.
constexpr std::size_t kMostRounds = 200;

/// Packs tasks into rounds of one case in which no node has two jobs, and no uplink two that are to be alone.
class Packer {
 public:
  explicit Packer(const Machine& machine) : machine_(&machine) {}

  /// The tasks have one case and the same nodes, and run together.
  void add(const std::vector<Task>& tasks) {
    const Task& first = tasks.front();
    std::set<int> needs{machine_->rank(first.src).node, machine_->rank(first.dst).node};
    if (first.what.load == Load::alone && machine_->crosses_leaves(first))
      needs.insert({~machine_->leaf_of(first.src), ~machine_->leaf_of(first.dst)});
    auto bin = std::find_if(bins_.begin(), bins_.end(), [&](const Bin& each) {
      return each.round.tasks.front().what == first.what &&
             std::none_of(needs.begin(), needs.end(), [&](int need) { return each.busy.contains(need); });
    });
    if (bin == bins_.end()) bin = bins_.emplace(bins_.end());
    bin->busy.insert(needs.begin(), needs.end());
    bin->round.tasks.insert(bin->round.tasks.end(), tasks.begin(), tasks.end());
  }

  void move_to(std::vector<Round>& rounds) {
    for (Bin& bin : bins_) rounds.push_back(std::move(bin.round));
  }

 private:
  struct Bin {
    Round round;
    std::set<int> busy;  ///< Nodes, and the complements of leaves.
  };

  const Machine* machine_;
  std::vector<Bin> bins_;
};

/// The chosen tasks in their own rounds again, each with the tasks that made its load.
std::vector<Round> repeats(const Run& run, const Layout& layout, const std::vector<Task>& chosen) {
  constexpr int kWholeJob = -1;
  std::set<std::pair<int, int>> loaded;  // Round and node.
  std::set<Task> single;
  for (const Task& task : chosen) {
    const bool with_others = (task.what.load != Load::alone || task.what.duplex) && task.what.scope != Scope::node;
    if (with_others) {
      loaded.emplace(task.round, layout.crosses_nodes(task) || task.src < 0 ? kWholeJob : layout.node_of(task.src));
    } else {
      single.insert(task);
    }
  }
  std::set<int> wanted;
  for (const Task& task : chosen) wanted.insert(task.round);
  std::map<int, Round> rounds;
  for (const Measurement& row : run.measurements) {
    const Task& task = row.task;
    if (row.status > Status::ok && row.status < Status::corrupt) continue;  // It would only be skipped or hang again.
    if (wanted.contains(task.round) && (single.contains(task) || loaded.contains({task.round, kWholeJob}) ||
                                        (task.src >= 0 && loaded.contains({task.round, layout.node_of(task.src)})))) {
      rounds[task.round].tasks.push_back(task);
    }
  }
  std::vector<Round> ordered;
  for (auto& [number, round] : rounds) ordered.push_back(std::move(round));
  return ordered;
}

/// Finds partners that would tell an end of a slow transfer from whatever else that crossed.
class Partners {
 public:
  Partners(const Run& run, const Machine& machine) : machine_(&machine), uses_(machine.layout().nodes()) {
    for (const Measurement& row : run.measurements) {
      const Task& task = row.task;
      if (task.what.test != Test::net) continue;
      met_.emplace(task.what, task.src, task.dst);
      if (row.status != Status::ok) continue;
      std::vector<std::array<double, 2>>& best = best_[task.what];
      best.resize(machine.layout().ranks());
      best[task.src][0] = std::fmax(best[task.src][0], row.gbps);
      best[task.dst][1] = std::fmax(best[task.dst][1], row.gbps);
    }
  }

  /// A node for the source of the row, or else for its destination; -1 if there is none. Best is one that has done as
  /// well as any, then one on the same leaf, since no uplink is then in the way.
  int find(const Measurement& row, bool for_source, bool may_have_met) {
    constexpr double kAsWell = 0.95;
    const Layout& layout = machine_->layout();
    const Task& task = row.task;
    const int rank = for_source ? task.src : task.dst;
    const int old = layout.node_of(for_source ? task.dst : task.src);
    std::vector<std::array<double, 2>>& best = best_[task.what];
    best.resize(layout.ranks());
    const auto rate_of = [&](int other) { return best[other][for_source ? 1 : 0]; };
    std::vector<int> others = layout.group(Scope::rail, layout.rail_of(rank));
    std::erase_if(
        others, [&](int other) { return other == rank || layout.node_of(other) == old || rate_of(other) < row.gbps; });
    double top = 0;
    for (const int other : others) top = std::max(top, rate_of(other));
    const auto pair_with = [&](int other) {
      return for_source ? std::tuple(task.what, rank, other) : std::tuple(task.what, other, rank);
    };
    const auto flaws = [&](int other) {
      return std::tuple(rate_of(other) < kAsWell * top, machine_->leaf_of(other) != machine_->leaf_of(rank),
                        uses_[layout.node_of(other)]);
    };
    std::vector<std::pair<decltype(flaws(0)), int>> ranked;
    for (const int other : others) ranked.emplace_back(flaws(other), other);
    std::make_heap(ranked.begin(), ranked.end(), std::greater());
    for (auto end = ranked.end(); end != ranked.begin(); --end) {
      std::pop_heap(ranked.begin(), end, std::greater());
      const int other = (end - 1)->second;
      if (!met_.insert(pair_with(other)).second && !may_have_met) continue;
      ++uses_[layout.node_of(other)];
      return layout.node_of(other);
    }
    return -1;
  }

 private:
  const Machine* machine_;
  std::set<std::tuple<Case, int, int>> met_;
  std::map<Case, std::vector<std::array<double, 2>>> best_;  ///< By rank: its best rate out, and in.
  std::vector<int> uses_;                                    ///< By node.
};

/// The task's case from one node to another: on its own rail, or under load on all that the two share.
std::vector<Task> between(const Task& task, const Layout& layout, int from, int to) {
  std::vector<Task> tasks;
  for (int rail = 0; rail < layout.rails(); ++rail) {
    const int src = layout.at(from, rail);
    const int dst = layout.at(to, rail);
    if (src < 0 || dst < 0 || (task.what.load != Load::together && rail != layout.rail_of(task.src))) continue;
    tasks.push_back({.what = task.what, .src = src, .dst = dst});
    if (task.what.duplex) tasks.push_back({.what = task.what, .src = dst, .dst = src});
  }
  return tasks;
}

void add_partners(const Run& run, const Machine& machine, const std::vector<Suspect>& suspects, Packer& packer) {
  const Layout& layout = machine.layout();
  Partners partners(run, machine);
  std::set<std::tuple<Case, int, bool>> served;
  for (const Suspect& suspect : suspects) {
    const Measurement& row = run.measurements[suspect.row];
    const Task& task = row.task;
    for (const bool outward : {true, false}) {
      if (task.what.test != Test::net || !(outward ? suspect.src_in_doubt : suspect.dst_in_doubt)) continue;
      const int rank = outward ? task.src : task.dst;
      // Under load, one round serves all of the node's rails.
      if (!served.emplace(task.what, task.what.load == Load::together ? layout.node_of(rank) : rank, outward).second)
        continue;
      // What is looked for many times may meet the same partner again.
      const int times = std::max(1, suspect.repeats / 2);
      for (int time = 0; time < times; ++time) {
        const int other = partners.find(row, outward, times > 1);
        if (other >= 0)
          packer.add(outward ? between(task, layout, layout.node_of(rank), other)
                             : between(task, layout, other, layout.node_of(rank)));
      }
    }
  }
}

}  // namespace

std::vector<Round> retest_rounds(const Run& run, const std::vector<Suspect>& suspects, int attempt) {
  const Machine machine(run.inventory, run.source);
  std::set<Test> seen_alone;
  for (const Task& task : run.plan) {
    if (task.what.load == Load::alone && task.attempt == 0 && !is_latency(task.what)) seen_alone.insert(task.what.test);
  }
  Packer packer(machine);
  std::vector<std::vector<Task>> under_load;  // By repeat.
  for (const Suspect& suspect : suspects) {
    const Measurement& row = run.measurements[suspect.row];
    Task task = row.task;
    // What has hung or raised an error would only be skipped, or hang again.
    if (suspect.repeats == 0 || row.status == Status::timeout || row.status == Status::error) continue;
    under_load.resize(std::max<std::size_t>(under_load.size(), suspect.repeats));
    for (int repeat = 0; repeat < suspect.repeats; ++repeat) {
      if (task.what.load == Load::alone && !task.what.duplex) {
        packer.add({task});
      } else {
        under_load[repeat].push_back(task);
      }
    }
    const bool lacks_alone = !seen_alone.contains(task.what.test) || machine.crosses_leaves(task);
    if (task.what.load == Load::together && !is_latency(task.what) && lacks_alone && row.status == Status::ok) {
      task.what.load = Load::alone;
      task.what.duplex = false;
      packer.add({task});
    }
  }
  add_partners(run, machine, suspects, packer);

  std::vector<Round> rounds;
  for (const std::vector<Task>& chosen : under_load) {
    for (Round& round : repeats(run, machine.layout(), chosen)) rounds.push_back(std::move(round));
  }
  packer.move_to(rounds);
  rounds.resize(std::min(rounds.size(), kMostRounds));
  int number = 0;
  for (const Task& task : run.plan) number = std::max(number, task.round + 1);
  for (Round& round : rounds) {
    for (Task& task : round.tasks) std::tie(task.round, task.attempt) = std::pair(number, attempt);
    ++number;
  }
  return rounds;
}

}  // namespace fabricvet::plan
