#include "judge/expect/witnesses.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

/// The figures of one pair of ends and one flow label, which take one path through a hashed fabric.
struct LonePath {
  std::array<int, 2> leaves;
  std::array<int, 2> nodes;
  std::vector<const Reading*> slow;
  std::size_t figures = 0;

  [[nodiscard]] bool wavers() const { return !slow.empty() && slow.size() < figures; }
  /// TCP draws another path after a timeout, so a good figure does not undo two slow ones.
  [[nodiscard]] bool is_slow() const { return slow.size() >= (wavers() ? 2 : 1); }
  [[nodiscard]] bool ends_at(int node) const { return nodes[0] == node || nodes[1] == node; }
};

/// Transfers that had their leaves' uplinks to themselves. A figure is slow only if both its ends have done better.
std::vector<LonePath> lone_paths(const RunIndex& index, const FabricNorms& fabric) {
  const topology::Machine& machine = index.machine();
  const auto is_lone = [](const Reading* flow) { return flow->plain && !flow->shares_uplinks; };
  std::map<std::tuple<Engine, Memory, End, bool>, double> best;  // The flag says whether that end sent.
  const auto best_at = [&](const Reading* flow, bool source) -> double& {
    const Task& task = index.task(flow->row);
    return best[{task.what.engine, task.what.memory, task.end(source), source}];
  };
  for (const Reading* flow : fabric.flows()) {
    // Under load, a library's flows take from each other.
    if (!is_lone(flow) && index.task(flow->row).src_port < 0) continue;
    for (const bool source : {true, false}) best_at(flow, source) = std::max(best_at(flow, source), flow->measured);
  }
  std::vector<LonePath> paths;
  std::map<int, std::size_t> of_series;
  for (const Reading* flow : fabric.flows()) {
    const Task& task = index.task(flow->row);
    if (!is_lone(flow) || !machine.crosses_leaves(task)) continue;
    const auto [place, is_new] = of_series.try_emplace(flow->series, paths.size());
    if (is_new)
      paths.push_back({machine.leaves_under(task), {machine.rank(task.src).node, machine.rank(task.dst).node}});
    LonePath& path = paths[place->second];
    ++path.figures;
    if (flow->level() == Severity::fail &&
        flow->measured < flow->fail_below * std::min(best_at(flow, true), best_at(flow, false)))
      path.slow.push_back(flow);
  }
  return paths;
}

/// A bad uplink picks its flows by chance, so it would hardly have picked all the slow ones at one node of several.
bool stands_out(int node, const std::vector<LonePath>& slow, const std::vector<LonePath>& all) {
  std::set<int> leaves;
  for (const LonePath& path : slow) leaves.insert(path.leaves[path.nodes[0] == node ? 0 : 1]);
  double own = 0;
  double tried = 0;
  for (const LonePath& path : all) {
    for (const int end : {0, 1}) {
      if (!leaves.contains(path.leaves[end])) continue;
      ++tried;
      own += path.nodes[end] == node ? 1 : 0;
    }
  }
  return std::pow(own / tried, slow.size() - 1) < thresholds::kFalseAlarm;
}

/// While one node is in all the slow paths, it may be a port of that node that is slow at times; while two are, their
/// route.
bool may_be_a_node(const std::vector<LonePath>& slow, std::size_t figures, const std::vector<LonePath>& all) {
  const auto is_in_all = [&](int node) {
    return std::ranges::all_of(slow, [&](const LonePath& path) { return path.ends_at(node); });
  };
  const auto may_be_it = [&](int node) {
    const auto wavers_there = [&](const LonePath& path) { return path.wavers() && path.ends_at(node); };
    return is_in_all(node) && (figures < thresholds::kFiguresAgainstBetter || stands_out(node, slow, all) ||
                               std::ranges::any_of(all, wavers_there));
  };
  return std::ranges::all_of(slow.front().nodes, is_in_all) || std::ranges::any_of(slow.front().nodes, may_be_it);
}

/// Transfers over every path, and how many of them are low.
struct Tally {
  double low = 0;
  double all = 0;
  std::set<int> met;      ///< The leaves of the low ones.
  std::set<int> moments;  ///< Each is one draw of the hash.

  /// Those that speak against this leaf, since one of the others may be what is slow.
  [[nodiscard]] double draws() const { return static_cast<double>(std::min(moments.size(), met.size() - 2)); }
};

}  // namespace

Witnesses::Witnesses(const RunIndex& index, const FabricNorms& fabric) : index_(&index), light_leaves_(index, fabric) {
  find_slow_alone(fabric);
  if (!fabric.has_slow_spine()) find_held_back(fabric);
  for (const Reading* flow : light_leaves_.slow_with_room()) add(*flow, light_leaves_.lighter_first(*flow));
}

Reading& Witnesses::add(const Reading& shortfall, std::span<const int> leaves) {
  const topology::Machine& machine = index_->machine();
  Witness& witness = witnesses_.emplace_back(Witness{shortfall});
  const std::span<const topology::Hop> hops = shortfall.path->hops;
  const auto is_uplinks = [&](const topology::Hop& hop) { return machine.part(hop.part).is_bundle(); };
  std::ranges::copy_if(hops, std::back_inserter(witness.hops), std::not_fn(is_uplinks));
  for (const int leaf : leaves) {
    std::ranges::copy_if(hops, std::back_inserter(witness.hops), [&](const topology::Hop& hop) {
      return is_uplinks(hop) && machine.part(hop.part).index == leaf;
    });
  }
  witness.path.hops = witness.hops;
  witness.reading.path = &witness.path;
  witness.reading.witness = true;
  readings_.push_back(&witness.reading);
  return witness.reading;
}

void Witnesses::find_slow_alone(const FabricNorms& fabric) {
  const std::vector<LonePath> all = lone_paths(*index_, fabric);
  std::vector<LonePath> slow;
  std::ranges::copy_if(all, std::back_inserter(slow), &LonePath::is_slow);
  std::size_t figures = 0;
  bool retested = false;
  for (const LonePath& path : slow) {
    figures += path.slow.size();
    retested = retested || path.slow.back()->repeated;
  }
  const bool unconfirmed = figures == slow.size() && !(retested && figures > 2) && index_->has_plan();
  if (slow.empty() || (unconfirmed && figures == 1)) return;
  if (unconfirmed || may_be_a_node(slow, figures, all)) {
    unproven_ = slow.front().slow.back();
    return;
  }
  for (const LonePath& path : slow) {
    for (const Reading* flow : path.slow) add(*flow, path.leaves);
  }
}

/// A transfer over every path is held back by any bad cable of its two leaves, even one too wide to slow a lone flow.
void Witnesses::find_held_back(const FabricNorms& fabric) {
  const topology::Machine& machine = index_->machine();
  std::vector<const Reading*> low;
  std::vector<Tally> at_leaf(machine.leaves().size());
  std::set<int> series;  // Each has one voice: only slow rounds are repeated, and would outvote the good ones.
  for (const Reading* flow : fabric.flows()) {
    if (!flow->on_every_path || !index_->is_current(flow->row) || !series.insert(flow->series).second) continue;
    const std::array leaves = machine.leaves_under(index_->task(flow->row));
    for (const int leaf : leaves) ++at_leaf[leaf].all;
    if (flow->ratio >= (1 - thresholds::kHeldBackLoss) * fabric.ends_allow(*flow)) continue;
    low.push_back(flow);
    for (const int leaf : leaves) {
      ++at_leaf[leaf].low;
      at_leaf[leaf].met.insert(leaves.begin(), leaves.end());
      at_leaf[leaf].moments.insert(flow->moment);
    }
  }
  // Good flows clear a leaf. So does being low with only one other, which may be that one, or no lower than the rest.
  const auto is_cleared = [&](int leaf) {
    const Tally& own = at_leaf[leaf];
    return own.low < thresholds::kHeldBackShare * own.all || own.met.size() <= 2 ||
           static_cast<double>(low.size()) - own.low >
               thresholds::kHeldBackShare * (static_cast<double>(series.size()) - own.all);
  };
  for (const Reading* flow : low) {
    std::vector<int> leaves;
    std::ranges::copy_if(machine.leaves_under(index_->task(flow->row)), std::back_inserter(leaves), [&](int leaf) {
      return !is_cleared(leaf) && flow->level(at_leaf[leaf].draws()) > Severity::info;
    });
    if (!leaves.empty()) add(*flow, leaves);
  }
}

void Witnesses::add_suspects(std::vector<Suspect>& suspects) const {
  if (index_->is_soak() || !index_->has_plan()) return;
  light_leaves_.add_suspects(suspects);
  if (unproven_ != nullptr) suspects.push_back({.row = unproven_->row, .repeats = 0, .leaves_in_doubt = true});
}

}  // namespace fabricvet::judge
