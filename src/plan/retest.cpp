#include "plan/retest.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "topology/rails.hpp"

namespace fabricvet::plan {
namespace {

using topology::AllRails;
using topology::Machine;
using topology::Rails;

// However much is wrong, an attempt takes no longer than the suite did. What is left over waits for the next.
constexpr std::size_t kMostRounds = 200;

/// Packs tasks into rounds of one case in which no node has two jobs, and no uplink two that are to be alone.
class Packer {
 public:
  explicit Packer(const Machine& machine) : machine_(&machine) {}

  /// The tasks have one case and the same nodes, and run together.
  void add(const std::vector<Task>& tasks) {
    if (tasks.empty()) return;
    const Task& first = tasks.front();
    std::set<int> needs{machine_->rank(first.src).node, machine_->rank(first.dst).node};
    if (first.what.load == Load::alone && machine_->crosses_leaves(first))
      needs.insert({~machine_->leaf_of(first.end(true)), ~machine_->leaf_of(first.end(false))});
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
  Partners(const Run& run, const Machine& machine, const AllRails& rails)
      : machine_(&machine), rails_(&rails), uses_(machine.layout().nodes()) {
    for (const Measurement& row : run.measurements) {
      const Task& task = row.task;
      if (task.what.test != Test::net) continue;
      const int src = task.end(true).id();
      const int dst = task.end(false).id();
      met_.emplace(task.what, src, dst);
      if (row.status != Status::ok) continue;
      std::vector<std::array<double, 2>>& best = best_[task.what];
      best.resize(rails.of(task.what.engine).ids());
      best[src][0] = std::fmax(best[src][0], row.gbps);
      best[dst][1] = std::fmax(best[dst][1], row.gbps);
    }
  }

  /// A node for the source of the row, or else for its destination; -1 if there is none. Best is one that has done as
  /// well as any, then one on the same leaf, since no uplink is then in the way.
  int find(const Measurement& row, bool for_source, bool may_have_met) {
    constexpr double kAsWell = 0.95;
    const Layout& layout = machine_->layout();
    const Task& task = row.task;
    const Rails& rails = rails_->of(task.what.engine);
    const End own = task.end(for_source);
    std::vector<std::array<double, 2>>& best = best_[task.what];
    best.resize(rails.ids());
    const auto end_at = [&](int node) { return rails.at(node, rails.rail_of(own)); };
    const auto rate_of = [&](int other) { return best[end_at(other).id()][for_source ? 1 : 0]; };
    std::vector<int> others(layout.nodes());
    std::iota(others.begin(), others.end(), 0);
    std::erase_if(others, [&](int other) {
      return other == layout.node_of(task.src) || other == layout.node_of(task.dst) || end_at(other).rank < 0 ||
             takes_nvlink(task, own.rank, end_at(other).rank) || rate_of(other) < row.gbps;
    });
    double top = 0;
    for (const int other : others) top = std::max(top, rate_of(other));
    const auto pair_with = [&](int other) {
      const int id = end_at(other).id();
      return for_source ? std::tuple(task.what, own.id(), id) : std::tuple(task.what, id, own.id());
    };
    const auto flaws = [&](int other) {
      return std::tuple(rate_of(other) < kAsWell * top, machine_->leaf_of(end_at(other)) != machine_->leaf_of(own),
                        uses_[other]);
    };
    std::vector<std::pair<decltype(flaws(0)), int>> ranked;
    for (const int other : others) ranked.emplace_back(flaws(other), other);
    std::make_heap(ranked.begin(), ranked.end(), std::greater());
    for (auto end = ranked.end(); end != ranked.begin(); --end) {
      std::pop_heap(ranked.begin(), end, std::greater());
      const int other = (end - 1)->second;
      if (!met_.insert(pair_with(other)).second && !may_have_met) continue;
      ++uses_[other];
      return other;
    }
    return -1;
  }

 private:
  [[nodiscard]] bool takes_nvlink(const Task& task, int from, int to) const {
    return task.what.engine == Engine::nccl && machine_->rank(from).domain.mnnvl == Mnnvl::on &&
           machine_->layout().rack_of(from) == machine_->layout().rack_of(to);
  }

  const Machine* machine_;
  const AllRails* rails_;
  std::set<std::tuple<Case, int, int>> met_;
  std::map<Case, std::vector<std::array<double, 2>>> best_;  ///< By end: its best rate out, and in.
  std::vector<int> uses_;                                    ///< By node.
};

/// The task's case from one node to another: on its own rail, or under load on all that the two share.
std::vector<Task> between(const Task& task, const Rails& rails, int from, int to) {
  std::vector<Task> tasks;
  for (int rail = 0; rail < rails.count(); ++rail) {
    const std::optional<Task> each = rails.between(task.what, from, to, rail);
    if (!each || (task.what.load != Load::together && rail != rails.rail_of(task.end(true)))) continue;
    tasks.push_back(*each);
    if (task.what.duplex) tasks.push_back(topology::reversed(*each));
  }
  return tasks;
}

/// Verbs ran before the library, so a port may have gone bad in between. Only now can they vouch for it.
void add_verbs_beneath(const Run& run, const Machine& machine, const Rails& ports, const std::vector<Suspect>& suspects,
                       Packer& packer) {
  std::map<int, Case> plain_writes;  // By port.
  for (const Task& task : run.plan) {
    const Case& what = task.what;
    if (what.engine == Engine::verbs && what.route == Route::direct && what.op == Op::copy &&
        what.initiator == Initiator::src && what.load == Load::alone && !what.duplex && task.round >= 0)
      plain_writes[task.src_port] = what;
  }
  std::set<Task> tasks;
  for (const Suspect& suspect : suspects) {
    const Task& task = run.measurements[suspect.row].task;
    if (task.what.test != Test::net || task.what.engine != Engine::nccl || suspect.repeats == 0) continue;
    for (const Nic* nic : machine.own_nics(task.src)) {
      const End end{task.src, static_cast<int>(nic - run.inventory.nics.data())};
      if (!plain_writes.contains(end.port)) continue;
      const auto each =
          ports.between(plain_writes[end.port], nic->node, machine.rank(task.dst).node, ports.rail_of(end));
      if (each && tasks.insert(*each).second) packer.add({*each});
    }
  }
}

/// Plain transfers between the leaf and others, both ways: along rails, and with verbs across them too.
std::vector<Task> ways_out_of(int leaf, const Case& what, const Machine& machine, const Rails& rails) {
  std::vector<Task> tasks;
  const int nodes = machine.layout().nodes();
  for (int near = 0; near < nodes; ++near) {
    for (int rail = 0; rail < rails.count(); ++rail) {
      if (rails.at(near, rail).rank < 0 || machine.leaf_of(rails.at(near, rail)) != leaf) continue;
      for (int far = 0; far < nodes; ++far) {
        std::optional<Task> task = far == near ? std::nullopt : rails.between(what, near, far, rail);
        if (!task) continue;
        if (machine.crosses_leaves(*task)) tasks.insert(tasks.end(), {*task, topology::reversed(*task)});
        const End next = rails.at(far, (rail + 1) % rails.count());
        if (next.port < 0) continue;
        std::tie(task->dst, task->dst_port) = std::pair(next.rank, next.port);
        if (machine.crosses_leaves(*task) && machine.are_joined(*task))
          tasks.insert(tasks.end(), {*task, topology::reversed(*task)});
      }
    }
  }
  return tasks;
}

/// Lone transfers between each of the task's two leaves and, if there are any, other leaves. Each has other ends or
/// another flow label than any before, and so may take another path.
void add_probes(const Run& run, const Machine& machine, const Rails& rails, const Task& task, Packer& packer) {
  constexpr std::size_t kProbes = 16;
  constexpr std::size_t kLargePrime = 2654435761;
  std::set<std::tuple<End, End, int>> tried;
  for (const Task& each : run.plan) {
    if (each.what == task.what) tried.emplace(each.end(true), each.end(false), each.flow_label);
  }
  const std::array leaves{machine.leaf_of(task.end(true)), machine.leaf_of(task.end(false))};
  const auto joins_the_two = [&](const Task& probe) {
    return std::ranges::is_permutation(leaves,
                                       std::array{machine.leaf_of(probe.end(true)), machine.leaf_of(probe.end(false))});
  };
  for (const int leaf : leaves) {
    std::vector<Task> probes = ways_out_of(leaf, task.what, machine, rails);
    if (!std::ranges::all_of(probes, joins_the_two)) std::erase_if(probes, joins_the_two);
    // Evenly over the list, so that they meet many leaves.
    std::size_t made = 0;
    for (std::size_t i = 0; !probes.empty() && made < kProbes && i < 8 * kProbes; ++i) {
      Task probe = probes[i * kLargePrime % probes.size()];
      if (probe.flow_label > 0) probe.flow_label = 1 + static_cast<int>((probe.flow_label + i) % kFlowLabels);
      if (!tried.emplace(probe.end(true), probe.end(false), probe.flow_label).second) continue;
      packer.add({probe});
      ++made;
    }
  }
}

/// The suspects' groups, in the order of their numbers, as far as they fit into a few rounds.
void add_groups(const Run& run, const Machine& machine, const std::vector<Suspect>& suspects,
                std::vector<Round>& rounds) {
  constexpr std::size_t kMostBins = 16;
  std::map<int, std::vector<Task>> groups;
  for (const Suspect& suspect : suspects) {
    if (suspect.group >= 0) groups[suspect.group].emplace_back(run.measurements[suspect.row].task).what.duplex = false;
  }
  std::vector<Round> bins;
  std::vector<std::set<int>> busy;  // Leaves, by bin.
  for (const auto& [group, tasks] : groups) {
    std::set<int> leaves;
    for (const Task& task : tasks) leaves.insert({machine.leaf_of(task.end(true)), machine.leaf_of(task.end(false))});
    // What is to confirm a slow retest runs by itself, since groups may meet above the spines.
    std::size_t bin = tasks.front().attempt > 0 ? bins.size() : 0;
    const auto is_taken = [&](int leaf) { return busy[bin].contains(leaf); };
    while (bin < bins.size() &&
           (bins[bin].tasks.front().what != tasks.front().what || std::ranges::any_of(leaves, is_taken)))
      ++bin;
    if (bin == kMostBins) continue;
    bins.resize(std::max(bins.size(), bin + 1));
    busy.resize(bins.size());
    busy[bin].merge(leaves);
    bins[bin].tasks.insert(bins[bin].tasks.end(), tasks.begin(), tasks.end());
  }
  rounds.insert(rounds.end(), bins.begin(), bins.end());
}

void add_partners(const Run& run, const Machine& machine, const AllRails& rails, const std::vector<Suspect>& suspects,
                  Packer& packer) {
  const Layout& layout = machine.layout();
  Partners partners(run, machine, rails);
  std::set<std::tuple<Case, int, bool>> served;
  for (const Suspect& suspect : suspects) {
    const Measurement& row = run.measurements[suspect.row];
    const Task& task = row.task;
    for (const bool outward : {true, false}) {
      if (task.what.test != Test::net || task.src == task.dst ||
          !(outward ? suspect.src_in_doubt : suspect.dst_in_doubt))
        continue;
      const int rank = outward ? task.src : task.dst;
      // Under load, one round serves all of the node's rails.
      if (!served
               .emplace(task.what, task.what.load == Load::together ? layout.node_of(rank) : task.end(outward).id(),
                        outward)
               .second)
        continue;
      // What is looked for many times may meet the same partner again.
      const int times = std::max(1, suspect.repeats / 2);
      for (int time = 0; time < times; ++time) {
        const int other = partners.find(row, outward, times > 1);
        if (other >= 0)
          packer.add(outward ? between(task, rails.of(task.what.engine), layout.node_of(rank), other)
                             : between(task, rails.of(task.what.engine), other, layout.node_of(rank)));
      }
    }
  }
}

}  // namespace

std::vector<Round> retest_rounds(const Run& run, const std::vector<Suspect>& suspects, int attempt) {
  const Machine machine(run.inventory, run.source);
  std::set<Test> seen_alone;
  std::map<std::pair<Engine, Memory>, Case> plain_cases;  // Between nodes. A retest alone needs peers in its case.
  for (const Task& task : run.plan) {
    const Case& what = task.what;
    if (what.load != Load::alone || task.attempt > 0 || is_latency(what)) continue;
    seen_alone.insert(what.test);
    if (what.test == Test::net && task.src != task.dst && what.initiator != Initiator::dst && !what.duplex &&
        task.round >= 0)
      plain_cases[{what.engine, what.memory}] = what;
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
    const bool lacks_alone =
        !seen_alone.contains(task.what.test) || (machine.crosses_leaves(task) && !takes_every_path(task.what));
    if (task.what.load == Load::together && !is_latency(task.what) && lacks_alone && row.status == Status::ok) {
      task.what.load = Load::alone;
      task.what.duplex = false;
      const auto plain = plain_cases.find({task.what.engine, task.what.memory});
      if (task.what.test == Test::net && task.what.initiator != Initiator::dst && plain != plain_cases.end())
        task.what = plain->second;
      packer.add({task});
    }
  }
  const AllRails rails(machine);
  add_partners(run, machine, rails, suspects, packer);
  for (const Suspect& suspect : suspects) {
    const Task& task = run.measurements[suspect.row].task;
    if (suspect.leaves_in_doubt) add_probes(run, machine, rails.of(task.what.engine), task, packer);
  }
  add_verbs_beneath(run, machine, rails.of(Engine::verbs), suspects, packer);

  std::vector<Round> rounds;
  for (const std::vector<Task>& chosen : under_load) {
    for (Round& round : repeats(run, machine.layout(), chosen)) rounds.push_back(std::move(round));
  }
  packer.move_to(rounds);
  add_groups(run, machine, suspects, rounds);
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
