// What healthy switches do to flows: uplinks may be oversubscribed by design, and hashed flows collide.

#include <fmt/format.h>

#include <map>
#include <set>

#include "judge/expect/norms.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

using topology::Hop;

/// The uplinks that the flow shared with others.
std::vector<const Hop*> shared_uplinks(const Reading& flow, const topology::Machine& machine) {
  std::vector<const Hop*> hops;
  for (const Hop& hop : flow.path->hops) {
    if (hop.flows > 1 && machine.part(hop.part).type == topology::PartType::uplinks) hops.push_back(&hop);
  }
  return hops;
}

/// Ports and ranks in one list.
int place_of(End end) { return 2 * end.id() + int{end.port >= 0}; }

/// Whether no one thing is in all of the sets.
bool have_nothing_in_common(const std::set<std::set<int>>& sets) {
  return !sets.empty() && std::none_of(sets.begin()->begin(), sets.begin()->end(), [&](int thing) {
    return std::all_of(sets.begin(), sets.end(), [&](const std::set<int>& set) { return set.contains(thing); });
  });
}

}  // namespace

Fabric::Fabric(const RunIndex& index, const Readings& of_peers) : index_(&index) {
  if (index.machine().leaves().size() < 2) return;
  std::vector<const Reading*> flows;
  for (const Reading& reading : of_peers) {
    const Task& task = index.task(reading.row);
    if (task.what.test == Test::net && task.src != task.dst && index.steadiness(reading.row) <= Steadiness::loaded)
      flows.push_back(&reading);
  }
  ends_.resize(2 * std::max(index.inventory().ranks.size(), index.inventory().nics.size()));
  for (const Reading* flow : flows) {
    const Task& task = index.task(flow->row);
    for (double* best : {&ends_[place_of(task.end(true))].front(), &ends_[place_of(task.end(false))].back()})
      *best = std::max(*best, flow->ratio);
  }
  find_hashing(flows);
  find_limit(flows);
}

double Fabric::ends_allow(const Reading& flow) const {
  const Task& task = index_->task(flow.row);
  return std::min({1.0, ends_[place_of(task.end(true))].front(), ends_[place_of(task.end(false))].back()});
}

/// A slow end or a slow leaf slows all of its flows alike. Collisions slow some, all over the fabric.
void Fabric::find_hashing(const std::vector<const Reading*>& flows) {
  std::map<std::tuple<int, int, topology::Way>, double> of_uplinks;
  const auto each_best = [&](const Reading* flow, auto&& visit) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine()))
      visit(of_uplinks[{flow->moment, hop->part, hop->way}]);
  };
  for (const Reading* flow : flows) each_best(flow, [&](double& best) { best = std::max(best, flow->ratio); });
  // Where a leaf has few flows, all may collide. Then other leaves carry as many at full rate, and several do not.
  std::set<std::set<int>> crowded;
  std::map<int, float> most_at_full_rate;  // By case.
  for (const Reading* flow : flows) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      if (hop->gbps >= flow->warn_below * hop->flows * flow->expected)
        most_at_full_rate[flow->case_id] = std::max(most_at_full_rate[flow->case_id], hop->flows);
    }
  }
  const auto is_crowded_out = [&](const Reading* flow) {
    const std::vector<const Hop*> hops = shared_uplinks(*flow, index_->machine());
    const auto has_few = [&](const Hop* hop) {
      return hop->flows < thresholds::kFlowsForUplinks && hop->flows <= most_at_full_rate[flow->case_id];
    };
    return !hops.empty() && std::all_of(hops.begin(), hops.end(), has_few) &&
           flow->ratio < (thresholds::kLeastWhenHashed + thresholds::kAlike) * ends_allow(*flow);
  };
  for (const Reading* flow : flows) {
    const Task& task = index_->task(flow->row);
    if (is_crowded_out(flow))
      crowded.insert({index_->machine().leaf_of(task.end(true)), index_->machine().leaf_of(task.end(false))});
  }
  const bool several_crowded = have_nothing_in_common(crowded);
  double crossing = 0;
  double collided = 0;
  double squares = 0;
  double kept = 0;
  std::set<std::set<int>> nodes;
  for (const Reading* flow : flows) {
    if (shared_uplinks(*flow, index_->machine()).empty()) continue;
    double possible = ends_allow(*flow);
    if (!several_crowded || !is_crowded_out(flow))
      each_best(flow, [&](double best) { possible = std::min(possible, best); });
    const double share = flow->ratio / possible;
    ++crossing;
    kept += share;
    squares += std::log(share) * std::log(share);
    if (share >= std::min(flow->warn_below, static_cast<double>(std::exp(-flow->spread)))) continue;
    ++collided;
    const Task& task = index_->task(flow->row);
    nodes.insert({index_->layout().node_of(task.src), index_->layout().node_of(task.dst)});
  }
  if (collided < thresholds::kCollidingShare * crossing || !have_nothing_in_common(nodes)) return;
  collision_noise_ = deviations_allowed(static_cast<int>(crossing)) * std::sqrt(squares / crossing);
  collision_loss_ = 1 - kept / crossing;
}

void Fabric::find_limit(const std::vector<const Reading*>& flows) {
  std::vector<double> inside;
  double carried = 0;
  std::map<std::tuple<int, int, topology::Way>, double> offers;  // In flows at full rate.
  for (const Reading* flow : flows) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      carried = std::max<double>(carried, hop->gbps);
      busiest_flows_ = std::max(busiest_flows_, offers[{flow->moment, hop->part, hop->way}] += ends_allow(*flow));
    }
    if (!flow->plain && !index_->machine().crosses_leaves(index_->task(flow->row))) inside.push_back(flow->expected);
  }
  // Where every node has a leaf to itself, or one rail, only a transfer alone shows what a port can do.
  for (auto flow = flows.begin(); inside.empty() && flow != flows.end(); ++flow) {
    if ((*flow)->plain)
      inside.push_back((*flow)->expected /
                       static_cast<double>(index_->machine().part((*flow)->path->hops[1].part).ranks.size()));
  }
  const double free_gbps = median(std::move(inside));
  offered_gbps_ = busiest_flows_ * free_gbps;
  if (!(offered_gbps_ > 0)) return;
  // The limit is design unless a single leaf would explain every flow that meets it.
  const bool hashed = collision_noise_ > 0;
  std::set<std::set<int>> leaves;
  for (const Reading* flow : flows) {
    const Task& task = index_->task(flow->row);
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      const bool full = hop->gbps >= (hashed ? thresholds::kFullWhenHashed : 1 - thresholds::kNormReach) * carried;
      if (full && flow->measured < (1 - index_->criteria().warn) * free_gbps * ends_allow(*flow))
        leaves.insert({index_->machine().leaf_of(task.end(true)), index_->machine().leaf_of(task.end(false))});
    }
  }
  const double ratio = index_->criteria().oversubscription;
  std::map<int, int> below;
  int fullest = 0;
  for (int rank = 0; rank < index_->layout().ranks(); ++rank) {
    if (const int leaf = index_->machine().leaf_of(rank); leaf >= 0) fullest = std::max(fullest, ++below[leaf]);
  }
  design_gbps_ = std::min(offered_gbps_, fullest * free_gbps / ratio);
  limited_ = carried < thresholds::kFullBisection * offered_gbps_ && have_nothing_in_common(leaves);
  const double shown = fullest * free_gbps / carried;
  maybe_design_ = ratio == 1 && index_->machine().leaves().size() == 2 && shown > 1 + thresholds::kAlike &&
                  shown < thresholds::kMostUsualRatio + 1 &&
                  std::abs(shown / std::round(shown) - 1) < thresholds::kAlike;
  if (limited_) {
    uplink_gbps_ = carried;
  } else if (ratio > 1 || hashed) {
    uplink_gbps_ = std::max(carried, design_gbps_);
  }
}

void Fabric::allow_for(Readings& readings) const {
  if (index_->machine().leaves().size() < 2) return;
  for (Reading& reading : readings) {
    // Which uplinks a library takes is not known, and so neither is its share. The links alone have allowed for it.
    if (reading.path->opaque && reading.by != Yardstick::links_alone && !std::isinf(uplink_gbps_)) {
      const Task& task = index_->task(reading.row);
      reading.collides =
          index_->machine().crosses_leaves(task) || (task.what.scope > Scope::node && collision_noise_ > 0);
    }
    for (const Hop* hop : shared_uplinks(reading, index_->machine())) {
      const double share = uplink_gbps_ / hop->flows / (reading.measured / reading.ratio);
      if (share < 1) {
        reading.ratio /= share;
        reading.expected *= share;
        reading.uplink_share *= static_cast<float>(share);
      }
      reading.shares_uplinks = true;
      reading.collides = collision_noise_ > 0;
      reading.may_fail = reading.may_fail && !maybe_design_;
      reading.noise = std::max(reading.noise, static_cast<float>(collision_noise_));
    }
  }
}

void Fabric::report(std::vector<Finding>& findings) const {
  if (collision_noise_ > 0) {
    findings.push_back(
        {.code = "collisions",
         .basis = Basis::peers,
         .summary = fmt::format(
             "Flows between leaves collide, as they do on a fabric that hashes them, and lose {:.0f}% on average.",
             100 * collision_loss_),
         .action = "Adaptive routing, or more queue pairs (NCCL_IB_QPS_PER_CONNECTION), spreads them."});
  }
  const double ratio = index_->criteria().oversubscription;
  if (!limited_ || uplink_gbps_ >= thresholds::kFullBisection * design_gbps_) return;
  const double measured = uplink_gbps_ / busiest_flows_;
  const double expected = design_gbps_ / busiest_flows_;
  const bool by_collisions = collision_noise_ > 0 && measured >= thresholds::kLeastWhenHashed * expected;
  const Severity severity = by_collisions ? Severity::info : ratio > 1 ? Severity::fail : Severity::warn;
  findings.push_back(
      {.severity = severity,
       .code = "oversubscribed",
       .basis = ratio > 1 ? Basis::criteria : Basis::peers,
       .measured = measured,
       .expected = expected,
       .unit = "GB/s",
       .summary = fmt::format(
           "Under load, traffic between any two leaves gets at most {} GB/s for each NIC, where {} is expected.",
           format_figure(measured), format_figure(expected)),
       .action = "If the uplinks are oversubscribed by design, state the ratio in the criteria. Else check the spine "
                 "switches and routing."});
}

}  // namespace fabricvet::judge
