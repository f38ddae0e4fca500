// Where the switches are unknown, the figures may show them: groups of nodes that are fast inside and slow across.

#include <algorithm>
#include <numeric>
#include <set>

#include "judge/locate/evidence.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using RouteEnds = std::array<PartId, 2>;

/// The parts that fast routes join, directly or through others.
class Groups {
 public:
  explicit Groups(PartId parts) : parents_(parts), joined_(parts) { std::iota(parents_.begin(), parents_.end(), 0); }

  void join(const RouteEnds& ends) {
    parents_[of(ends[0])] = of(ends[1]);
    joined_[ends[0]] = joined_[ends[1]] = true;
  }
  PartId of(PartId part) {
    while (parents_[part] != part) part = parents_[part] = parents_[parents_[part]];
    return part;
  }
  /// An end that is fast with nobody is in no group: it is a suspect itself.
  bool lie_apart(const RouteEnds& ends) { return joined_[ends[0]] && joined_[ends[1]] && of(ends[0]) != of(ends[1]); }

 private:
  std::vector<PartId> parents_;
  std::vector<bool> joined_;
};

/// The two ports or nodes that the path's route joins, if it is between two nodes.
std::optional<RouteEnds> ends_of_route(const topology::Path& path, const topology::Machine& machine) {
  const topology::Part& route = machine.part(path.hops.front().part);
  if (!route.is_route() || route.node >= 0) return std::nullopt;
  if (route.has_two_ends()) return RouteEnds{route.members.front(), route.members.back()};
  if (!route.is_job() || path.hops.size() != 3) return std::nullopt;
  return RouteEnds{path.hops[1].part, path.hops[2].part};
}

}  // namespace

std::optional<Hypothesis> Evidence::split() const {
  if (!machine_->leaves().empty()) return std::nullopt;
  Groups groups(machine_->parts());
  std::vector<std::pair<Level, RouteEnds>> slow;
  std::vector<RouteEnds> fast;
  for (PartId route = 0; route < machine_->parts(); ++route) {
    const std::span<const Crossing> all = crossings_of(route);
    if (all.empty() || !machine_->part(route).is_route()) continue;
    const std::optional<RouteEnds> ends = ends_of_route(*reading(all.front()).path, *machine_);
    if (!ends) continue;
    if (std::none_of(all.begin(), all.end(), [&](const Crossing& each) { return reading(each).falls_short(); })) {
      groups.join(fast.emplace_back(*ends));
    } else if (std::any_of(all.begin(), all.end(), [&](const Crossing& each) { return is_open(each); })) {
      const Level& level = *std::min_element(levels_of(route).begin(), levels_of(route).end(), is_more_telling);
      if (level.typical->is_lapse()) slow.emplace_back(level, *ends);
    }
  }
  std::erase_if(slow, [&](const auto& each) { return !groups.lie_apart(each.second); });
  std::map<PartId, std::multiset<PartId>> exits;  // By group: its own end of each slow route that leaves it.
  for (const auto& [level, ends] : slow) {
    for (const PartId end : ends) exits[groups.of(end)].insert(end);
  }
  const auto is_in_doubt = [&](PartId end) {
    const std::multiset<PartId>& own = exits[groups.of(end)];
    return own.size() < thresholds::kRoutesForCommonCause || *own.begin() == *own.rbegin();
  };
  std::erase_if(slow, [&](const auto& each) { return is_in_doubt(each.second[0]) || is_in_doubt(each.second[1]); });
  if (slow.size() < thresholds::kRoutesForCommonCause) return std::nullopt;

  Hypothesis hypothesis;
  std::map<PartId, std::set<int>> nodes;
  for (const auto& [level, ends] : slow) {
    hypothesis.members.push_back(level.hop.part);
    for (const PartId end : ends) nodes[groups.of(end)];
    for (const Crossing& each : crossings_of(level.hop.part)) {
      if (is_open(each)) hypothesis.explains.push_back(each.reading);
    }
  }
  for (const RouteEnds& ends : fast) {
    const auto group = nodes.find(groups.of(ends[0]));
    if (group != nodes.end()) group->second.insert({machine_->part(ends[0]).node, machine_->part(ends[1]).node});
  }
  for (auto& [group, members] : nodes) hypothesis.groups.insert(std::move(members));
  const auto middle = slow.begin() + std::ssize(slow) / 2;
  std::nth_element(slow.begin(), middle, slow.end(),
                   [](const auto& a, const auto& b) { return is_more_telling(a.first, b.first); });
  hypothesis.levels = {middle->first};
  hypothesis.levels.front().keeps = 0;
  hypothesis.part = middle->first.hop.part;
  return hypothesis;
}

}  // namespace fabricvet::judge
