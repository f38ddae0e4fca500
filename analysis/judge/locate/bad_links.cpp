#include "judge/locate/bad_links.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "judge/remark.hpp"
#include "judge/thresholds.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {

using topology::PartType;

namespace {

constexpr const char* kSpineAction = "Compare the spine switches' port rates, counters and firmware. Drain no node.";

/// The same loss at a quarter of the leaves, and at three or more, is likelier to lie in what they share.
void join_as_spine(std::vector<Finding>& findings, std::size_t leaves) {
  const auto is_of_leaf = [](const Finding& each) {
    return each.code == "slow-switch" && each.severity > Severity::info && each.basis <= Basis::peers;
  };
  std::vector<Finding> slow;
  std::ranges::copy_if(findings, std::back_inserter(slow), is_of_leaf);
  if (slow.size() < thresholds::kRoutesForCommonCause || thresholds::kLeavesPerFault * slow.size() < leaves) return;
  const auto ratio_of = [](const Finding& each) { return each.measured / each.expected; };
  const auto [worst, best] = std::ranges::minmax(slow, {}, ratio_of);
  if (1 - ratio_of(best) < thresholds::kCommonShortfall * (1 - ratio_of(worst))) return;
  Finding spine = worst;
  spine.severity = std::ranges::max(slow, {}, &Finding::severity).severity;
  spine.code = "slow-spine";
  spine.part = PartKind::spine;
  spine.leaf.clear();
  spine.summary =
      fmt::format("A spine switch is slow: transfers across {} leaves get {} GB/s, where others give {} GB/s.",
                  slow.size(), format_figure(worst.measured), format_figure(worst.expected));
  spine.evidence.clear();
  for (const Finding& each : slow) spine.evidence.push_back(each.summary);
  spine.alternatives = {"a bad uplink at each of several leaves"};
  spine.action = kSpineAction;
  std::erase_if(findings, is_of_leaf);
  findings.push_back(std::move(spine));
}

}  // namespace

BadLinks::BadLinks(const RunIndex& index, const FabricNorms& fabric)
    : index_(&index), light_leaves_(index, fabric), spine_is_told_(fabric.has_slow_spine()) {
  find_slow_paths(fabric);
  if (!spine_ && !spine_is_told_) find_slow_leaves(fabric);
  if (!spine_ && !spine_is_told_) find_slow_light_leaves();
}

void BadLinks::find_slow_paths(const FabricNorms& fabric) {
  const RunIndex& index = *index_;
  const topology::Machine& machine = index.machine();
  std::map<int, std::vector<const Reading*>> lone;               // By series.
  std::map<std::tuple<Engine, Memory, End, bool>, double> best;  // The flag says whether that end sent.
  const auto best_at = [&](const Reading* flow, bool source) -> double& {
    const Task& task = index.task(flow->row);
    return best[{task.what.engine, task.what.memory, task.end(source), source}];
  };
  for (const Reading* flow : fabric.flows()) {
    const Task& task = index.task(flow->row);
    const bool is_lone = flow->plain && !flow->shares_uplinks;
    if (is_lone && machine.crosses_leaves(task)) lone[flow->series].push_back(flow);
    if (!is_lone && task.src_port < 0) continue;  // Under load, a library's flows take from each other.
    for (const bool source : {true, false}) best_at(flow, source) = std::max(best_at(flow, source), flow->measured);
  }
  // Both of its ends have done better.
  const auto is_slow = [&](const Reading* flow) {
    return flow->level() == Severity::fail &&
           flow->measured < flow->fail_below * std::min(best_at(flow, true), best_at(flow, false));
  };
  std::map<int, int> at_node;
  std::set<int> wavering;                    // Nodes with a path that was slow only at times.
  std::map<std::pair<int, int>, int> tried;  // Paths, by leaf and node.
  std::set<std::pair<int, int>> slow_ends;
  int paths = 0;
  std::size_t slow_figures = 0;
  bool retested = false;
  for (auto& [series, figures] : lone) {
    const Task& task = index.task(figures.back()->row);
    const std::array nodes{machine.rank(task.src).node, machine.rank(task.dst).node};
    const std::array ends{std::pair(machine.leaf_of(task.end(true)), nodes[0]),
                          std::pair(machine.leaf_of(task.end(false)), nodes[1])};
    for (const auto& end : ends) ++tried[end];
    // TCP draws another path after a timeout, so a good figure does not undo two slow ones.
    const bool wavers = std::erase_if(figures, std::not_fn(is_slow)) > 0;
    if (wavers && !figures.empty()) wavering.insert(nodes.begin(), nodes.end());
    if (figures.size() < (wavers ? 2 : 1)) continue;
    const LeafPair leaves = std::minmax({ends[0].first, ends[1].first});
    slow_ends.insert(ends.begin(), ends.end());
    slow_[leaves].push_back(figures.back());
    figures_[leaves] += figures.size();
    for (const int node : nodes) ++at_node[node];
    slow_figures += figures.size();
    retested = retested || figures.back()->repeated;
    ++paths;
  }
  const bool unconfirmed = std::cmp_equal(slow_figures, paths) && !(retested && paths > 2) && index.has_plan();
  // While one node is in all of them, it may be a port of that node that is slow at times; while two are, their route.
  const bool one_pair = at_node.size() == 2;
  // A bad uplink picks its flows by chance, so it would hardly have picked all of them at one node of several.
  const auto stands_out = [&](int node) {
    double own = 0;
    double all = 0;
    for (const auto& [end, count] : tried) {
      if (slow_ends.contains({end.first, node})) all += count;
      if (slow_ends.contains(end) && end.second == node) own += count;
    }
    return std::pow(own / all, paths - 1) < thresholds::kFalseAlarm;
  };
  const auto may_be_it = [&](const auto& node) {
    return node.second == paths && (one_pair || stands_out(node.first) || wavering.contains(node.first) ||
                                    slow_figures < thresholds::kFiguresAgainstBetter);
  };
  if (paths == 0 || (unconfirmed && paths == 1)) return;
  for (const auto& entry : slow_) open_.push_back(entry.first);
  if (!unconfirmed && std::ranges::none_of(at_node, may_be_it)) choose_leaves(fabric.is_surely_short());
}

/// A transfer over every path is held back by any bad cable of its two leaves, even one too wide to slow a lone flow.
void BadLinks::find_slow_leaves(const FabricNorms& fabric) {
  const topology::Machine& machine = index_->machine();
  std::map<int, std::vector<const Reading*>> at_leaf;
  std::set<int> series;  // Each has one voice: only slow rounds are repeated, and would outvote the good ones.
  for (const Reading* flow : fabric.flows()) {
    const Task& task = index_->task(flow->row);
    if (!takes_every_path(task.what) || !flow->shares_uplinks || !index_->is_current(flow->row)) continue;
    if (!series.insert(flow->series).second) continue;
    for (const bool source : {true, false}) at_leaf[machine.leaf_of(task.end(source))].push_back(flow);
  }
  const auto is_low = [&](const Reading* flow) {
    return flow->ratio < (1 - thresholds::kHeldBackLoss) * fabric.ends_allow(*flow);
  };
  const auto are_held_back = [&](const std::vector<const Reading*>& flows) {
    return static_cast<double>(std::ranges::count_if(flows, is_low)) >=
               thresholds::kHeldBackShare * static_cast<double>(flows.size()) &&
           std::ranges::any_of(flows, &Reading::falls_short);
  };
  const auto leaves_of = [&](const Reading* flow) {
    const Task& task = index_->task(flow->row);
    return std::set{machine.leaf_of(task.end(true)), machine.leaf_of(task.end(false))};
  };
  // A leaf that mostly meets a bad one looks bad too, but has fared better with others.
  std::multimap<double, int> by_best;
  for (const auto& [leaf, flows] : at_leaf) {
    if (are_held_back(flows)) by_best.emplace(std::ranges::max(flows, {}, &Reading::ratio)->ratio, leaf);
  }
  for (const auto& [best, leaf] : by_best) {
    std::vector<const Reading*> flows = at_leaf[leaf];
    std::erase_if(flows, [&](const Reading* flow) {
      return std::ranges::any_of(leaves_of(flow), [&](int each) { return held_back_.contains(each); });
    });
    std::set<int> met;  // While it is slow with only one other leaf, it may be that one.
    for (const Reading* flow : flows) {
      if (is_low(flow)) met.merge(leaves_of(flow));
    }
    if (met.size() > 2 && are_held_back(flows)) held_back_[leaf] = std::move(flows);
  }
  if (held_back_.size() > std::max<std::size_t>(1, at_leaf.size() / thresholds::kLeavesPerFault)) held_back_.clear();
  for (const auto& entry : held_back_) {
    const int leaf = entry.first;
    const auto has_it = [&](const LeafPair& pair) { return pair.first == leaf || pair.second == leaf; };
    for (const LeafPair& pair : open_) {
      if (has_it(pair)) std::erase(leaves_, pair.first);
    }
    std::erase_if(open_, has_it);
    if (std::ranges::count(leaves_, leaf) == 0) leaves_.push_back(leaf);
  }
}

void BadLinks::find_slow_light_leaves() {
  auto slow = light_leaves_.slow_with_room();
  const auto drop_flows_of = [&](int leaf) {
    std::erase_if(slow, [&](const auto& each) { return each.first.first == leaf || each.first.second == leaf; });
  };
  for (const int leaf : leaves_) drop_flows_of(leaf);
  for (const LeafPair& pair : leaves_.empty() ? std::vector<LeafPair>() : open_) drop_flows_of(pair.second);
  while (!slow.empty()) {
    std::map<int, std::vector<const Reading*>> at_leaf;
    for (const auto& [pair, flow] : slow) {
      at_leaf[pair.first].push_back(flow);
      at_leaf[pair.second].push_back(flow);
    }
    const auto& [leaf, flows] = *std::ranges::max_element(at_leaf, {}, [&](const auto& each) {
      return std::pair(each.second.size(), light_leaves_.is_light(each.first));
    });
    std::erase_if(open_, [leaf = leaf](const LeafPair& pair) { return pair.first == leaf || pair.second == leaf; });
    for (const auto& [other, others] : at_leaf) {
      if (other != leaf && others == flows) open_.emplace_back(leaf, other);
    }
    leaves_.push_back(leaf);
    with_room_[leaf] = flows;
    drop_flows_of(leaf);
  }
}

/// A leaf is at fault if it is slow with two others. What a few such leaves do not explain lies in a spine.
void BadLinks::choose_leaves(bool all_are_short) {
  while (!open_.empty()) {
    std::map<int, std::pair<int, std::size_t>> weights;  // By leaf: its partners, and its slow figures.
    for (const LeafPair& pair : open_) {
      for (const int each : {pair.first, pair.second})
        weights[each] = {weights[each].first + 1, weights[each].second + figures_.at(pair)};
    }
    const int leaf = std::ranges::max_element(weights, {}, [](const auto& each) { return each.second; })->first;
    if (weights[leaf].first < 2) break;
    leaves_.push_back(leaf);
    std::erase_if(open_, [&](const LeafPair& pair) { return pair.first == leaf || pair.second == leaf; });
  }
  // One figure elsewhere does not make a spine of it.
  if (!leaves_.empty()) std::erase_if(open_, [&](const LeafPair& pair) { return figures_.at(pair) == 1; });
  const std::size_t most = std::clamp<std::size_t>(index_->machine().leaves().size() / thresholds::kLeavesPerFault, 1,
                                                   thresholds::kMostBadLeaves);
  spine_ = all_are_short || leaves_.size() + open_.size() > most;
  if (spine_) open_.clear();
  for (const LeafPair& pair : open_) leaves_.push_back(pair.first);
}

void BadLinks::presume_in(Locator& locator) const {
  const topology::Machine& machine = index_->machine();
  const bool all = spine_ || spine_is_told_;
  for (PartId id = 0; id < machine.parts() && (all || !leaves_.empty()); ++id) {
    const topology::Part& part = machine.part(id);
    if (part.type != PartType::uplinks || part.extent != topology::Extent::single) continue;
    const auto has_it = [&](const LeafPair& pair) { return pair.second == part.index; };
    if (all || std::count(leaves_.begin(), leaves_.end(), part.index) > 0 ||
        std::any_of(open_.begin(), open_.end(), has_it))
      locator.presume(id);
  }
}

std::vector<const Reading*> BadLinks::lone_paths_at(int leaf) const {
  std::vector<const Reading*> paths;
  for (const auto& [pair, readings] : slow_) {
    if (leaf < 0 || pair.first == leaf || pair.second == leaf)
      paths.insert(paths.end(), readings.begin(), readings.end());
  }
  return paths;
}

/// -1 for a spine.
Finding BadLinks::finding_for(int leaf) const {
  constexpr std::size_t kPathsShown = 3;
  const topology::Machine& machine = index_->machine();
  std::vector<const Reading*> paths = lone_paths_at(leaf);
  const bool alone = !paths.empty();
  const bool had_room = !alone && with_room_.contains(leaf);
  if (had_room) paths = with_room_.at(leaf);
  if (!alone && !had_room) std::ranges::copy_if(held_back_.at(leaf), std::back_inserter(paths), &Reading::falls_short);
  std::stable_sort(paths.begin(), paths.end(), [](const Reading* a, const Reading* b) { return a->ratio < b->ratio; });
  const Reading& typical = *paths[paths.size() / 2];
  Finding finding{.severity = std::max(Severity::warn, typical.level()),
                  .code = leaf < 0 ? "slow-spine" : "slow-switch",
                  .part = leaf < 0 ? PartKind::spine : PartKind::leaf,
                  .leaf = leaf < 0 ? "" : machine.leaves()[leaf],
                  .basis = Basis::peers,
                  .measured = typical.measured,
                  .expected = typical.expected,
                  .unit = "GB/s",
                  .row = typical.row};
  if (had_room) {
    // One path may have met another job's traffic, and only a stated ratio tells how wide a cable is meant to be.
    const bool is_sure =
        paths.size() > 1 && (light_leaves_.flows_per_cable() == 1 || index_->criteria().states_oversubscription);
    finding.severity = is_sure && typical.ratio < typical.fail_below ? Severity::fail : Severity::warn;
  }
  finding.summary =
      fmt::format("{} is slow: {} GB/s for a transfer {}, where others give {} GB/s.",
                  leaf < 0 ? "A spine switch" : "An uplink of switch " + finding.leaf, format_figure(typical.measured),
                  alone      ? "that crosses it alone"
                  : had_room ? "that crosses it under a light load"
                             : "over all of its uplinks under load",
                  format_figure(typical.expected));
  for (const Reading* path : std::span(paths).first(std::min(paths.size(), kPathsShown))) {
    const Task& task = index_->task(path->row);
    finding.evidence.push_back(fmt::format(
        "{}, {} to {}{}: {} GB/s", machine.name_of_ends(task), machine.leaves()[machine.leaf_of(task.end(true))],
        machine.leaves()[machine.leaf_of(task.end(false))],
        task.flow_label > 0 ? fmt::format(", flow label {}", task.flow_label) : "", format_figure(path->measured)));
  }
  if (alone)
    add_remark(finding, fmt::format("{} stayed slow with no other traffic on {} leaves.",
                                    counted(std::ssize(paths), "transfer"), paths.size() == 1 ? "its" : "their"));
  if (had_room)
    add_remark(finding, fmt::format("{} stayed slow at a load that one sound uplink carries: {} at a time.",
                                    counted(std::ssize(paths), "transfer"), light_leaves_.flows_per_cable()));
  if (std::string ports = leaf < 0 ? "" : uplinks_in_words(machine, leaf); !ports.empty())
    add_remark(finding, std::move(ports));
  for (const LeafPair& pair : open_) {
    if (pair.first == leaf) finding.alternatives.push_back("an uplink of switch " + machine.leaves()[pair.second]);
  }
  std::set<int> ranks_below;
  for (const Reading* path : paths) {
    const Task& task = index_->task(path->row);
    ranks_below.insert(task.end(machine.leaf_of(task.end(true)) == leaf).rank);
  }
  if (leaf >= 0 && ranks_below.size() == 1)
    finding.alternatives.push_back(machine.name_of(machine.part_at(*ranks_below.begin(), PartType::port)));
  if (leaf < 0) finding.alternatives.emplace_back("a bad uplink at each of several leaves");
  finding.action = leaf < 0 ? kSpineAction
                            : "Compare the rates and error counters of that switch's uplink ports, and replace the "
                              "cable of the port that differs. Drain no node.";
  return finding;
}

void BadLinks::report(std::vector<Finding>& findings) const {
  if (spine_is_told_ && !spine_) return;
  std::set<std::pair<std::string, int>> slow_gpus;
  for (const Finding& each : findings) {
    if (each.severity == Severity::info || (each.code != "slow-nic" && each.code != "slow-pcie")) continue;
    for (const int gpu : each.nodes.size() == 1 ? each.gpus : std::vector<int>()) slow_gpus.emplace(each.nodes[0], gpu);
  }
  // A few flows are weak evidence, and a part on their way that is slow at times explains them as well.
  const auto has_faulty_end = [&](const Reading* flow) {
    const Task& task = index_->task(flow->row);
    const auto is_slow = [&](int rank) {
      return slow_gpus.contains({index_->node_of(rank).name, index_->rank(rank).gpu});
    };
    return is_slow(task.src) || is_slow(task.dst);
  };
  for (const int leaf : spine_ ? std::vector{-1} : leaves_) {
    const std::vector<const Reading*> flows = with_room_.contains(leaf) ? with_room_.at(leaf) : lone_paths_at(leaf);
    if (leaf < 0 || flows.empty() || !std::ranges::all_of(flows, has_faulty_end)) findings.push_back(finding_for(leaf));
  }
  join_as_spine(findings, index_->machine().leaves().size());
}

void BadLinks::add_suspects(std::vector<Suspect>& suspects) const {
  if (index_->is_soak() || !index_->has_plan()) return;
  if (!spine_ && !spine_is_told_) light_leaves_.add_suspects(suspects);
  if (!open_.empty() && slow_.contains(open_.front()))
    suspects.push_back({.row = slow_.at(open_.front()).front()->row, .repeats = 0, .leaves_in_doubt = true});
}

std::string uplinks_in_words(const topology::Machine& machine, int leaf) {
  constexpr std::size_t kLinksShown = 8;
  std::vector<fabric::SwitchLink> links = machine.uplinks_of(leaf);
  const auto rate_of = [&](const fabric::SwitchLink& link) { return machine.inventory().cables[link.cable].rate_gbit; };
  std::stable_sort(links.begin(), links.end(), [&](const auto& a, const auto& b) { return rate_of(a) < rate_of(b); });
  const auto in_words = [](const fabric::SwitchLink& link) {
    const auto port = [](const CableEnd* end) { return end->port.empty() ? "" : " port " + end->port; };
    return fmt::format("{}{} to {}{}", link.here->device, port(link.here), link.there->device, port(link.there));
  };
  if (links.empty()) return {};
  if (rate_of(links.front()) > 0 && rate_of(links.front()) < rate_of(links.back()))
    return fmt::format("The cable from {} runs at {} Gb/s, and others at {}.", in_words(links.front()),
                       rate_of(links.front()), rate_of(links.back()));
  std::vector<std::string> names;
  for (const fabric::SwitchLink& link : std::span(links).first(std::min(links.size(), kLinksShown)))
    names.push_back(in_words(link));
  return fmt::format("Its uplinks: {}{}.", fmt::join(names, "; "),
                     links.size() > names.size() ? fmt::format("; and {} more", links.size() - names.size()) : "");
}

}  // namespace fabricvet::judge
