#include "judge/expect/light_leaves.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/expect/norms.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

/// The most flows that the transfer met on either of its leaves' uplinks, itself included. 0 inside a leaf.
float most_flows_beside(const Reading& flow, const topology::Machine& machine) {
  float most = 0;
  for (const topology::Hop& hop : flow.path->hops) {
    if (machine.part(hop.part).is_bundle()) most = std::max(most, hop.flows);
  }
  return most;
}

/// The most uplinks that any leaf has; 0 unless the description tells each one apart.
std::size_t cables_per_leaf(const topology::Machine& machine) {
  std::size_t most = 0;
  for (int leaf = 0; leaf < std::ssize(machine.leaves()); ++leaf) {
    if (cables_of(machine, leaf) < machine.uplinks_of(leaf).size()) return 0;
    most = std::max(most, machine.uplinks_of(leaf).size());
  }
  return most;
}

/// Infinite unless the rates are known.
double ports_per_slowest_uplink(const topology::Machine& machine) {
  const Inventory& inventory = machine.inventory();
  int port_gbit = 0;
  for (const Nic& nic : inventory.nics) port_gbit = std::max(port_gbit, nic.rate_gbit);
  double ports = HUGE_VAL;
  for (int leaf = 0; leaf < std::ssize(machine.leaves()) && port_gbit > 0; ++leaf) {
    for (const fabric::SwitchLink& link : machine.uplinks_of(leaf)) {
      const double gbit = inventory.cables[link.cable].rate_gbit;
      if (gbit > 0) ports = std::min(ports, gbit / port_gbit);
    }
  }
  return ports;
}

}  // namespace

LightLeaves::LightLeaves(const RunIndex& index, const FabricNorms& fabric)
    : index_(&index), leaves_(index.machine().leaves().size(), Leaf::light), slow_trails_(leaves_.size()) {
  if (!(fabric.flows_per_leaf() > 0) || !index.machine().has_verbs() || fabric.is_short()) return;
  find_light_leaves(fabric);
  if (std::ranges::count(leaves_, Leaf::light) > 0) follow_trails(fabric);
}

std::array<int, 2> LightLeaves::lighter_first(const Reading& flow) const {
  const auto [from, to] = index_->machine().leaves_under(index_->task(flow.row));
  const auto doubt_of = [&](int leaf) { return std::pair(is_light(leaf), slow_trails_[leaf]); };
  return doubt_of(from) >= doubt_of(to) ? std::array{from, to} : std::array{to, from};
}

void LightLeaves::find_light_leaves(const FabricNorms& fabric) {
  const topology::Machine& machine = index_->machine();
  // No uplink is narrower than a port.
  const auto cables = static_cast<double>(cables_per_leaf(machine));
  const double capacity = std::max(fabric.flows_per_leaf(), cables);
  if (cables > 0) {
    const double width = std::min(capacity / cables, ports_per_slowest_uplink(machine));
    flows_per_cable_ = std::max(1, static_cast<int>((1 + thresholds::kAlike) * width));
  }
  // Of the short flows, if three in four are. Only the greatest loads count: a few flows may fit on a bad cable.
  std::map<std::pair<int, topology::Way>, std::map<float, int>> leads;
  for (const Reading* flow : fabric.flows()) {
    if (index_->task(flow->row).src_port < 0) continue;  // A library may have several flows on one port.
    for (const topology::Hop& hop : flow->path->hops) {
      if (!machine.part(hop.part).is_bundle()) continue;
      if (hop.flows >= thresholds::kLoadForCables * capacity) leaves_[machine.part(hop.part).index] = Leaf::filled;
      if (flow->shares_uplinks && !flow->collides && hop.flows >= capacity / 2)
        leads[{machine.part(hop.part).index, hop.way}][hop.flows] += flow->falls_short() ? 1 : -3;
    }
  }
  for (const auto& [uplinks, by_load] : leads) {
    int lead = 0;
    for (const auto& [flows, count] : by_load)
      lead += flows >= thresholds::kNearFullLoad * by_load.rbegin()->first ? count : 0;
    if (lead >= 0) leaves_[uplinks.first] = Leaf::short_of_rate;
  }
}

void LightLeaves::follow_trails(const FabricNorms& fabric) {
  const topology::Machine& machine = index_->machine();
  const auto is_slow = [&](const Reading& flow) {
    return flow.ratio < std::min<double>(flow.warn_below, std::exp(-flow.spread)) * fabric.ends_allow(flow);
  };
  std::set<End> unsteady;  // Ports that were slow at times where no uplink can have been the cause.
  std::vector<const Reading*> flows;
  for (const Reading* flow : fabric.flows()) {
    const Task& task = index_->task(flow->row);
    if (task.src_port < 0) continue;
    if (!machine.crosses_leaves(task)) {
      if (is_slow(*flow)) unsteady.insert({task.end(true), task.end(false)});
      continue;
    }
    const auto [from, to] = machine.leaves_under(task);
    const bool on_one_path = task.what.queue_pairs == 1 && task.what.initiator == Initiator::src;
    const bool is_explained = leaves_[from] == Leaf::short_of_rate || leaves_[to] == Leaf::short_of_rate;
    if (task.what.load == Load::together && on_one_path && (is_light(from) || is_light(to)) && !is_explained)
      flows.push_back(flow);
  }
  std::ranges::sort(flows, {}, &Reading::row);
  for (const Reading* flow : flows) {
    const Task& task = index_->task(flow->row);
    if (unsteady.contains(task.end(true)) || unsteady.contains(task.end(false))) continue;
    const std::tuple path(task.end(true), task.end(false), task.flow_label);
    const bool had_room = task.attempt > 0 && !task.what.duplex &&
                          most_flows_beside(*flow, machine) <= static_cast<float>(flows_per_cable_);
    retested_ = retested_ || had_room;
    // The few flows of a retest may have had no peers but each other.
    Reading judged = *flow;
    const auto known = trails_.find(path);
    if (had_room && known != trails_.end() && known->second.latest_slow.expected > judged.expected) {
      judged.expected = known->second.latest_slow.expected;
      judged.ratio = judged.measured / judged.expected;
    }
    if (!is_slow(judged)) {
      if (had_room && known != trails_.end()) known->second.cleared = true;
    } else if (had_room || task.attempt == 0) {
      if (known == trails_.end()) {
        for (const int leaf : machine.leaves_under(task)) ++slow_trails_[leaf];
      }
      Trail& trail = trails_[path];
      trail.latest_slow = judged;
      if (!had_room) continue;
      judged.collides = false;
      judged.noise = 0;
      // Only a stated ratio tells how wide a cable is meant to be.
      judged.may_fail = flows_per_cable_ == 1 || index_->criteria().states_oversubscription;
      trail.slow_with_room.push_back(judged);
    }
  }
}

std::vector<const Reading*> LightLeaves::slow_with_room() const {
  std::vector<const Reading*> slow;
  for (const auto& [path, trail] : trails_) {
    if (trail.cleared || trail.slow_with_room.size() < 2) continue;
    for (const Reading& each : trail.slow_with_room) slow.push_back(&each);
  }
  return slow;
}

/// Flows that met on one cable were slow at one moment, one way through one leaf, and equally so.
void LightLeaves::add_suspects(std::vector<Suspect>& suspects) const {
  std::map<std::tuple<int, int, bool>, std::vector<const Reading*>> meetings;
  for (const auto& [path, trail] : trails_) {
    if (trail.cleared || std::ssize(trail.slow_with_room) != (retested_ ? 1 : 0)) continue;
    const auto [from, to] = index_->machine().leaves_under(index_->task(trail.latest_slow.row));
    meetings[{trail.latest_slow.moment, is_light(from) ? from : to, is_light(from)}].push_back(&trail.latest_slow);
  }
  std::vector<std::vector<const Reading*>> groups;
  for (auto& [key, flows] : meetings) {
    std::ranges::stable_sort(flows, {}, &Reading::measured);
    const std::size_t first = groups.size();
    for (const Reading* flow : flows) {
      if (groups.size() == first || std::ssize(groups.back()) == flows_per_cable_ ||
          groups.back().back()->measured < (1 - thresholds::kAlike) * flow->measured)
        groups.emplace_back();
      groups.back().push_back(flow);
    }
  }
  // The likeliest come first: many flows, which got little.
  const auto loss_in = [](const std::vector<const Reading*>& group) {
    double loss = 0;
    for (const Reading* flow : group) loss += 1 - flow->ratio;
    return loss;
  };
  std::ranges::stable_sort(groups, std::greater(), loss_in);
  for (int group = 0; group < std::ssize(groups); ++group) {
    for (const Reading* flow : groups[group]) suspects.push_back({.row = flow->row, .repeats = 0, .group = group});
  }
}

}  // namespace fabricvet::judge
