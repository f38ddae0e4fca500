#include "fabric/switches.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

namespace fabricvet::fabric {

Switches::Switches(std::span<const Cable> cables) {
  for (std::size_t i = 0; i < cables.size(); ++i) {
    const Cable& cable = cables[i];
    if (!cable.b.is_switch()) continue;
    const int b = index_of(cable.b);
    if (!cable.a.is_switch()) {
      switches_[b].host_cables.push_back(i);
    } else if (const int a = index_of(cable.a); a != b) {
      switches_[a].links.push_back({i, b, &cable.a, &cable.b});
      switches_[b].links.push_back({i, a, &cable.b, &cable.a});
    }
  }
  find_leaves();
  climb();
  find_empty_leaves();
  const std::vector<int> islands = groups(std::numeric_limits<int>::max());
  for (std::size_t i = 0; i < switches_.size(); ++i) switches_[i].island = islands[i];
}

const Switch* Switches::find(std::string_view name) const {
  const auto found = indices_.find(name);
  return found == indices_.end() ? nullptr : &switches_[found->second];
}

std::vector<SwitchLink> Switches::uplinks(const Switch& from) const {
  std::vector<SwitchLink> links = from.links;
  std::erase_if(links, [&](const SwitchLink& link) { return switches_[link.peer].tier <= from.tier; });
  return links;
}

int Switches::index_of(const CableEnd& end) {
  const auto [entry, is_new] = indices_.try_emplace(end.device, std::ssize(switches_));
  if (is_new) switches_.push_back({.end = &end});
  return entry->second;
}

void Switches::find_leaves() {
  const auto hosts = [&](int index) { return switches_[index].host_cables.size(); };
  std::vector<int> fullest_first(switches_.size());
  std::iota(fullest_first.begin(), fullest_first.end(), 0);
  std::stable_sort(fullest_first.begin(), fullest_first.end(), [&](int a, int b) { return hosts(a) > hosts(b); });
  for (const int index : fullest_first) {
    if (hosts(index) == 0) break;
    std::set<int> peers;
    std::set<int> fuller_leaves;
    for (const SwitchLink& link : switches_[index].links) {
      peers.insert(link.peer);
      if (switches_[link.peer].tier == 0 && hosts(link.peer) >= 2 * hosts(index)) fuller_leaves.insert(link.peer);
    }
    if (fuller_leaves.size() < 2 || 3 * fuller_leaves.size() < peers.size()) switches_[index].tier = 0;
  }
}

void Switches::climb() {
  std::vector<int> reached;
  for (int i = 0; i < std::ssize(switches_); ++i) {
    if (switches_[i].tier == 0) reached.push_back(i);
  }
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const Switch& from = switches_[reached[next]];
    for (const SwitchLink& link : from.links) {
      if (switches_[link.peer].tier >= 0) continue;
      switches_[link.peer].tier = from.tier + 1;
      reached.push_back(link.peer);
    }
  }
}

/// A leaf whose nodes are off lies as far from the others as a core does, but a core joins spines that share no leaf.
void Switches::find_empty_leaves() {
  const std::vector<int> pods = groups(1);
  for (Switch& each : switches_) {
    const auto stays_in_pod = [&](const SwitchLink& link) { return pods[link.peer] == pods[each.links.front().peer]; };
    if (each.tier == 2 && std::all_of(each.links.begin(), each.links.end(), stays_in_pod)) each.tier = 0;
  }
}

std::vector<int> Switches::groups(int highest_tier) const {
  std::vector<int> group(switches_.size(), -1);
  for (int first = 0; first < std::ssize(switches_); ++first) {
    if (group[first] >= 0) continue;
    group[first] = first;
    for (std::vector<int> open(switches_[first].tier <= highest_tier ? 1 : 0, first); !open.empty();) {
      const Switch& from = switches_[open.back()];
      open.pop_back();
      for (const SwitchLink& link : from.links) {
        if (group[link.peer] >= 0 || switches_[link.peer].tier > highest_tier) continue;
        group[link.peer] = first;
        open.push_back(link.peer);
      }
    }
  }
  return group;
}

}  // namespace fabricvet::fabric
