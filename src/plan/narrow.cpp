#include "plan/narrow.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "model/units.hpp"
#include "plan/schedule.hpp"
#include "topology/rails.hpp"

namespace fabricvet::plan {
namespace {

std::int64_t narrowing_bytes(const Task& collective) { return std::min(64 * kKiB, collective.what.bytes); }

Round narrowing_matching(const Layout& layout, const Task& failed, const std::set<int>& rails, const Matching& pairs) {
  const Case what{.test = Test::net,
                  .engine = failed.what.engine,
                  .load = rails.size() > 1 ? Load::together : Load::alone,
                  .bytes = narrowing_bytes(failed)};
  Round round;
  for (const Pair& pair : pairs) {
    for (const int rail : rails) {
      const Task task{.what = what, .attempt = 1, .src = layout.at(pair.a, rail), .dst = layout.at(pair.b, rail)};
      if (task.src >= 0 && task.dst >= 0) round.tasks.push_back(task);
    }
  }
  return round;
}

Task narrowing_copy(const Inventory& inventory, Source backend, const Task& failed, int src, int dst) {
  const PeerLink* link = find_link(inventory, src, dst);
  const bool direct = backend == Source::cpu || (link != nullptr && link->peer_access);
  const Case what{.test = Test::p2p,
                  .engine = backend == Source::cpu ? Engine::cpu : Engine::ce,
                  .initiator = Initiator::src,
                  .route = direct ? Route::direct : Route::staged,
                  .load = Load::alone,
                  .bytes = narrowing_bytes(failed)};
  return {.what = what, .attempt = 1, .src = src, .dst = dst};
}

/// The node's planned transfers with `gone`, with `partner` in its place.
std::vector<Round> with_partner(const Run& run, const Layout& layout, const topology::AllRails& all_rails, int node,
                                int gone, int partner) {
  std::map<int, Round> by_number;
  for (const Task& task : run.plan) {
    if (task.what.test != Test::net || task.attempt > 0 || task.round < 0) continue;
    const bool outward = layout.node_of(task.src) == node;
    const int far = outward ? task.dst : task.src;
    if (layout.node_of(outward ? task.src : task.dst) != node || layout.node_of(far) != gone) continue;
    const topology::Rails& rails = all_rails.of(task.what.engine);
    const std::optional<Task> other = rails.between(task.what, node, partner, rails.rail_of(task.end(true)));
    if (other) by_number[task.round].tasks.push_back(outward ? *other : topology::reversed(*other));
  }
  std::vector<Round> rounds;
  rounds.reserve(by_number.size());
  for (auto& [number, round] : by_number) rounds.push_back(std::move(round));
  return rounds;
}

}  // namespace

Round examining_gpus(const std::set<int>& ranks) {
  const Case what{.test = Test::local, .engine = Engine::ce, .load = Load::alone, .bytes = 64 * kKiB};
  Round round;
  for (const int rank : ranks) round.tasks.push_back({.what = what, .attempt = 1, .src = rank, .dst = rank});
  return round;
}

std::vector<Round> narrowing_across_nodes(const Inventory& inventory, const std::vector<Task>& failed) {
  const Layout layout(inventory);
  std::set<int> rails;
  for (const Task& task : failed) {
    if (!layout.crosses_nodes(task)) continue;
    for (const int rank : layout.members(task)) rails.insert(layout.rail_of(rank));
  }
  std::vector<Round> rounds;
  if (rails.empty()) return rounds;
  for (const Matching& pairs : round_robin(layout.nodes())) {
    Round round = narrowing_matching(layout, failed.front(), rails, pairs);
    if (!round.tasks.empty()) rounds.push_back(std::move(round));
    if (std::ssize(rounds) == kMostNarrowingMatchings) break;
  }
  return rounds;
}

std::vector<Round> narrowing_inside_nodes(const Inventory& inventory, Source backend, const std::vector<Task>& failed) {
  const Layout layout(inventory);
  std::set<int> nodes;
  for (const Task& task : failed) {
    if (task.what.scope == Scope::rail) continue;
    for (const int rank : layout.members(task)) nodes.insert(layout.node_of(rank));
  }
  std::vector<Round> rounds;
  for (const int node : nodes) {
    const std::vector<int>& ranks = layout.on_node(node);
    const std::size_t count = ranks.size();
    rounds.resize(std::max(rounds.size(), count * (count - 1)));
    // Ring by ring, so that every rank has met two others early on.
    for (std::size_t step = 0; step < count * (count - 1); ++step) {
      const int src = ranks[step % count];
      const int dst = ranks[(step + step / count + 1) % count];
      rounds[step].tasks.push_back(narrowing_copy(inventory, backend, failed.front(), src, dst));
    }
  }
  return rounds;
}

std::vector<Round> narrowing_samples(const Inventory& inventory, Source backend, const std::vector<Round>& rounds) {
  const Layout layout(inventory);
  std::set<std::pair<Engine, std::int64_t>> seen;
  std::vector<Round> samples;
  bool any_library = false;
  for (const Round& round : rounds) {
    for (const Task& task : round.tasks) {
      any_library = any_library || is_between_processes(task.what.engine);
      if (task.what.test != Test::collective || !seen.emplace(task.what.engine, narrowing_bytes(task)).second) continue;
      for (int rail = 0; rail < layout.rails(); ++rail) {
        const std::vector<int> on_rail = layout.group(Scope::rail, rail);
        if (on_rail.size() < 2) continue;
        samples.push_back(
            narrowing_matching(layout, task, {rail}, {{layout.node_of(on_rail[0]), layout.node_of(on_rail[1])}}));
        break;
      }
      for (int node = 0; node < layout.nodes(); ++node) {
        const std::vector<int>& ranks = layout.on_node(node);
        if (ranks.size() < 2) continue;
        samples.push_back({{narrowing_copy(inventory, backend, task, ranks[0], ranks[1])}});
        break;
      }
    }
  }
  if (any_library && backend != Source::cpu) samples.push_back(examining_gpus({0}));
  return samples;
}

std::vector<Round> stand_in_rounds(const Run& run, const std::vector<bool>& lost) {
  const Layout layout(run.inventory);
  std::map<int, int> orphans;  // Each with its first lost partner, which has been through every case.
  std::set<int> partnered;
  for (const Task& task : run.plan) {
    if (task.what.test != Test::net || task.attempt > 0 || task.round < 0) continue;
    const int a = layout.node_of(task.src);
    const int b = layout.node_of(task.dst);
    if (!lost[a] && !lost[b] && a != b) partnered.insert({a, b});
    if (lost[a] != lost[b]) orphans.try_emplace(lost[a] ? b : a, lost[a] ? a : b);
  }
  std::vector<Round> rounds;
  const topology::AllRails all_rails(topology::Machine(run.inventory, run.source));
  for (const auto& [node, gone] : orphans) {
    if (partnered.contains(node)) continue;
    // Best is a node that has all the rails, and then one that needs a partner too.
    const std::size_t rails = layout.on_node(node).size();
    const auto merit = [&](int other) {
      return std::pair(std::min(rails, layout.on_node(other).size()), !partnered.contains(other));
    };
    int partner = -1;
    for (int step = 1; step < layout.nodes(); ++step) {
      const int other = (node + step) % layout.nodes();
      if (!lost[other] && (partner < 0 || merit(other) > merit(partner))) partner = other;
    }
    if (partner < 0) continue;
    partnered.insert(node);
    if (layout.on_node(partner).size() <= rails) partnered.insert(partner);
    for (Round& round : with_partner(run, layout, all_rails, node, gone, partner)) rounds.push_back(std::move(round));
  }
  return rounds;
}

}  // namespace fabricvet::plan
