#include "plan/retest.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace fabricvet::plan {
namespace {

/// Packs tasks into rounds of one case in which no node has two jobs.
class Packer {
 public:
  explicit Packer(const Layout& layout) : layout_(&layout) {}

  /// The tasks have one case and the same nodes, and run together.
  void add(const std::vector<Task>& tasks) {
    const Task& first = tasks.front();
    const std::set<int> nodes{layout_->node_of(first.src), layout_->node_of(first.dst)};
    auto bin = std::find_if(bins_.begin(), bins_.end(), [&](const Bin& each) {
      return each.round.tasks.front().what == first.what &&
             std::none_of(nodes.begin(), nodes.end(), [&](int node) { return each.nodes.contains(node); });
    });
    if (bin == bins_.end()) bin = bins_.emplace(bins_.end());
    bin->nodes.insert(nodes.begin(), nodes.end());
    bin->round.tasks.insert(bin->round.tasks.end(), tasks.begin(), tasks.end());
  }

  void move_to(std::vector<Round>& rounds) {
    for (Bin& bin : bins_) rounds.push_back(std::move(bin.round));
  }

 private:
  struct Bin {
    Round round;
    std::set<int> nodes;
  };

  const Layout* layout_;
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

/// Finds nodes that a suspect has not met, and that are not under suspicion themselves if there are such.
class Partners {
 public:
  Partners(const Run& run, const Layout& layout, const std::vector<Task>& chosen) : run_(&run), layout_(&layout) {
    for (const Measurement& row : run.measurements) {
      if (row.task.what.test == Test::net)
        met_.insert(std::minmax({layout.node_of(row.task.src), layout.node_of(row.task.dst)}));
    }
    for (const Task& task : chosen) {
      if (task.src >= 0) suspected_.insert({layout.node_of(task.src), layout.node_of(task.dst)});
    }
  }

  /// -1 if there is none. One on the same leaf is best: no uplink is then in the way.
  int find(int rank) {
    const int own = layout_->node_of(rank);
    std::tuple<bool, bool, bool> best_flaws{};
    int best = -1;
    for (int step = 1; step < layout_->nodes(); ++step) {
      const int node = (own + step) % layout_->nodes();
      if (met_.contains(std::minmax(own, node)) || layout_->at(node, layout_->rail_of(rank)) < 0) continue;
      const std::tuple flaws(suspected_.contains(node), taken_.contains(node),
                             run_->inventory.nodes[node].leaf != run_->inventory.nodes[own].leaf);
      if (best < 0 || flaws < best_flaws) std::tie(best, best_flaws) = std::pair(node, flaws);
    }
    if (best < 0) return best;
    met_.insert(std::minmax(own, best));
    taken_.insert(best);
    return best;
  }

 private:
  const Run* run_;
  const Layout* layout_;
  std::set<std::pair<int, int>> met_;
  std::set<int> suspected_;
  std::set<int> taken_;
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

}  // namespace

std::vector<Round> retest_rounds(const Run& run, const std::vector<std::vector<std::size_t>>& suspects,
                                 std::size_t each, int attempt) {
  const Layout layout(run.inventory);
  std::vector<Task> chosen;
  for (const std::vector<std::size_t>& rows : suspects) {
    for (std::size_t i = 0; i < std::min(each, rows.size()); ++i) chosen.push_back(run.measurements[rows[i]].task);
  }
  std::vector<Round> rounds = repeats(run, layout, chosen);

  std::set<Test> seen_alone;
  for (const Task& task : run.plan) {
    if (task.what.load == Load::alone && task.attempt == 0 && !is_latency(task.what)) seen_alone.insert(task.what.test);
  }
  Partners partners(run, layout, chosen);
  Packer others(layout);
  Packer alone(layout);
  for (const std::vector<std::size_t>& rows : suspects) {
    const Task& task = run.measurements[rows.front()].task;
    if (task.what.test == Test::net) {
      for (const bool outward : {true, false}) {
        const int own = layout.node_of(outward ? task.src : task.dst);
        const int other = partners.find(outward ? task.src : task.dst);
        if (other >= 0) others.add(outward ? between(task, layout, own, other) : between(task, layout, other, own));
      }
    }
    if (task.what.load == Load::together && !is_latency(task.what) && !seen_alone.contains(task.what.test) &&
        run.measurements[rows.front()].status == Status::ok) {
      Task unloaded = task;
      unloaded.what.load = Load::alone;
      unloaded.what.duplex = false;
      alone.add({unloaded});
    }
  }
  others.move_to(rounds);
  alone.move_to(rounds);

  int number = 0;
  for (const Task& task : run.plan) number = std::max(number, task.round + 1);
  for (Round& round : rounds) {
    for (Task& task : round.tasks) std::tie(task.round, task.attempt) = std::pair(number, attempt);
    ++number;
  }
  return rounds;
}

}  // namespace fabricvet::plan
