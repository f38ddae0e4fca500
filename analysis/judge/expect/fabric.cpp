// What healthy switches do to flows: uplinks may be oversubscribed by design, and hashed flows collide.

#include "judge/expect/fabric.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "judge/expect/norms.hpp"
#include "model/statistics.hpp"
#include "topology/rails.hpp"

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

/// Whether the Ethernet ports of some rail lie on more than one leaf.
bool has_roce_across_leaves(const topology::Machine& machine) {
  const auto is_ethernet = [](const Nic* nic) { return nic->link_layer == "Ethernet"; };
  std::map<int, int> leaves;  // By rail.
  for (int rank = 0; rank < machine.layout().ranks(); ++rank) {
    const int leaf = machine.leaf_of(rank);
    if (leaf < 0 || std::ranges::none_of(machine.own_nics(rank), is_ethernet)) continue;
    if (leaves.try_emplace(machine.layout().rail_of(rank), leaf).first->second != leaf) return true;
  }
  return false;
}

}  // namespace

FabricNorms::FabricNorms(const RunIndex& index, const Readings& of_peers) : index_(&index) {
  if (index.machine().leaves().size() < 2) return;
  std::vector<const Reading*>& flows = flows_;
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
  for (std::size_t row = 0; row < index.run().measurements.size(); ++row) {
    if (index.row(row).status != Status::corrupt) continue;
    for (const Hop& hop : index.traffic().path(row).hops)
      beside_wrong_data_.emplace(index.traffic().moment(row), hop.part);
  }
  std::vector<const Reading*> on_one_path = flows;
  std::erase_if(on_one_path, [&](const Reading* flow) { return takes_every_path(index.task(flow->row).what); });
  find_hashing(on_one_path);
  const auto is_rdma = [&](const Reading* flow) { return index.task(flow->row).what.engine != Engine::mpi; };
  roce_ = std::ranges::any_of(flows, is_rdma) && has_roce_across_leaves(index.machine());
  // RoCE needs less proof, since a few nodes could give no more.
  hashed_ = collision_noise_ > 0 || (roce_ && are_slow_beyond_one_port(on_one_path));
  if (!flows.empty()) find_limit(telling_flows());
}

std::vector<const Reading*> FabricNorms::telling_flows() const {
  std::map<std::tuple<bool, bool, bool>, std::vector<const Reading*>> by_merit;
  for (const Reading* flow : flows_) {
    const Case& what = index_->task(flow->row).what;
    const bool shares = !shared_uplinks(*flow, index_->machine()).empty();
    by_merit[{shares, takes_every_path(what), what.engine == Engine::verbs}].push_back(flow);
  }
  return by_merit.rbegin()->second;
}

/// Of one of a node's flows under load that no uplink holds back.
double FabricNorms::free_flow_gbps(Engine engine) const {
  std::vector<double> inside;
  std::vector<double> alone;
  for (const Reading* flow : flows_) {
    const Task& task = index_->task(flow->row);
    if (task.what.engine != engine) continue;
    const auto sharers = task.src_port >= 0 ? 1 : index_->machine().part(flow->path->hops[1].part).ranks.size();
    if (flow->plain) alone.push_back(flow->expected / static_cast<double>(sharers));
    if (!flow->plain && !index_->machine().crosses_leaves(task)) inside.push_back(flow->expected);
  }
  // Where every node has a leaf to itself, or one rail, only a transfer alone shows what a port can do.
  return median(inside.empty() ? alone : inside);
}

double FabricNorms::ends_allow(const Reading& flow) const {
  const Task& task = index_->task(flow.row);
  return std::min({1.0, ends_[place_of(task.end(true))].front(), ends_[place_of(task.end(false))].back()});
}

/// Whether flows that shared uplinks fell short, and no one port that is always slow explains them.
bool FabricNorms::are_slow_beyond_one_port(const std::vector<const Reading*>& flows) const {
  const topology::Machine& machine = index_->machine();
  const auto port_of = [&](End end) {
    return end.port >= 0 ? ~end.port : machine.part_at(end.rank, topology::PartType::port);
  };
  std::set<std::set<int>> ports;
  for (const Reading* flow : flows) {
    if (!flow->falls_short() || shared_uplinks(*flow, machine).empty()) continue;
    if (flow->ratio < flow->fail_below * ends_allow(*flow)) return true;
    const Task& task = index_->task(flow->row);
    ports.insert({port_of(task.end(true)), port_of(task.end(false))});
  }
  return have_nothing_in_common(ports);
}

/// A slow end or a slow leaf slows all of its flows alike. Collisions slow some, all over the fabric.
void FabricNorms::find_hashing(const std::vector<const Reading*>& flows) {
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

void FabricNorms::find_limit(const std::vector<const Reading*>& flows) {
  const Case& what = index_->task(flows.front()->row).what;
  const Criteria& criteria = index_->criteria();
  double carried = 0;
  std::map<std::tuple<int, int, topology::Way>, double> offers;  // In flows at full rate.
  for (const Reading* flow : flows) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      carried = std::max<double>(carried, hop->gbps);
      offers.try_emplace({flow->moment, hop->part, hop->way}, hop->flows).first->second -= 1 - ends_allow(*flow);
    }
  }
  for (const auto& [uplinks, offer] : offers) busiest_flows_ = std::max(busiest_flows_, offer);
  const double free_gbps = free_flow_gbps(what.engine);
  const double offered_gbps = busiest_flows_ * free_gbps;
  if (!(offered_gbps > 0)) return;
  every_path_ = takes_every_path(what);
  hashed_ = hashed_ || every_path_;
  // The limit is design unless a single leaf would explain every flow that meets it.
  std::set<std::set<int>> leaves;
  for (const Reading* flow : flows) {
    const Task& task = index_->task(flow->row);
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      const bool full = hop->gbps >= (hashed_ ? thresholds::kFullWhenHashed : 1 - thresholds::kNormReach) * carried;
      if (full && flow->measured < (1 - index_->criteria().warn) * free_gbps * ends_allow(*flow))
        leaves.insert({index_->machine().leaf_of(task.end(true)), index_->machine().leaf_of(task.end(false))});
    }
  }
  const double ratio = criteria.oversubscription;
  const topology::Rails rails(index_->machine(), what.engine);
  std::map<int, int> below;
  int fullest = 0;
  for (int node = 0; node < index_->layout().nodes(); ++node) {
    for (int rail = 0; rail < rails.count(); ++rail) {
      const int leaf = rails.at(node, rail).rank < 0 ? -1 : index_->machine().leaf_of(rails.at(node, rail));
      if (leaf >= 0) fullest = std::max(fullest, ++below[leaf]);
    }
  }
  leaf_gbps_ = fullest * free_gbps / ratio;
  design_gbps_ = std::min(offered_gbps, leaf_gbps_);
  flows_per_leaf_ = (criteria.states_oversubscription ? leaf_gbps_ : carried) / free_gbps;
  find_rates(flows, free_gbps);
  full_share_ = every_path_ ? 1 - thresholds::kEveryPath.fail
                : hashed_   ? thresholds::kFullBisection
                            : 1 - criteria.fail;
  limited_ = carried < (hashed_ ? full_share_ : 1 - criteria.warn) * offered_gbps && have_nothing_in_common(leaves);
  const double shown = fullest * free_gbps / carried;
  const bool is_usual = shown > 1 + thresholds::kAlike && std::round(shown) <= thresholds::kMostUsualRatio &&
                        std::abs(shown / std::round(shown) - 1) < thresholds::kAlike;
  if (is_usual && !criteria.states_oversubscription) maybe_design_gbps_ = (1 - thresholds::kNormReach) * carried;
  if (limited_) {
    uplink_gbps_ = carried;
  } else if (ratio > 1 || hashed_) {
    uplink_gbps_ = std::max(carried, design_gbps_);
  }
}

/// A leaf counts by its best round, and by its slower way.
void FabricNorms::find_rates(const std::vector<const Reading*>& flows, double free_gbps) {
  std::map<int, std::array<UplinkRate, 2>> of_leaf;
  std::map<int, std::map<int, UplinkRate>> sent;  // By moment and leaf.
  for (const Reading* flow : flows) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine())) {
      const int leaf = index_->machine().part(hop->part).index;
      const UplinkRate rate{index_->machine().leaves()[leaf], hop->gbps, std::min(hop->flows * free_gbps, leaf_gbps_)};
      UplinkRate& best = of_leaf[leaf].at(static_cast<std::size_t>(hop->way));
      if (!(best.gbps >= rate.gbps)) best = rate;
      if (hop->way == topology::Way::out) sent[flow->moment][leaf] = rate;
    }
  }
  const auto is_slower = [](const UplinkRate& a, const UplinkRate& b) {
    return a.gbps / a.design_gbps < b.gbps / b.design_gbps;
  };
  for (const auto& [leaf, ways] : of_leaf)
    rates_.push_back(ways[0].leaf.empty() || is_slower(ways[1], ways[0]) ? ways[1] : ways[0]);
  std::stable_sort(rates_.begin(), rates_.end(), is_slower);
  for (const auto& [moment, leaves] : sent) {
    const double sides = index_->task(moment).what.duplex ? 2 : 1;
    UplinkRate sum{"", 0, 0};
    for (const auto& [leaf, rate] : leaves)
      sum = {"", sum.gbps + rate.gbps / sides, sum.design_gbps + rate.design_gbps / sides};
    if (!(bisection_.gbps >= sum.gbps)) bisection_ = sum;
  }
}

/// Between two leaves, the flows over every path all cross the same uplinks, and so are no peers of each other. They
/// should get what such flows do inside a leaf, as far as the design lets that through where paths fill unevenly.
void FabricNorms::hold_to_the_design(Readings& of_peers) const {
  const auto kind_of = [&](const Reading& flow) {
    Case what = index_->task(flow.row).what;
    what.queue_pairs = -1;
    return what;
  };
  std::map<Case, double> inside;
  for (const Reading* flow : flows_) {
    if (index_->machine().crosses_leaves(index_->task(flow->row))) continue;
    double& slowest = inside.try_emplace(kind_of(*flow), flow->expected).first->second;
    slowest = std::min(slowest, flow->expected);
  }
  const Criteria& criteria = index_->criteria();
  for (Reading& reading : of_peers) {
    if (!takes_every_path(index_->task(reading.row).what) || index_->on_software_port(reading.row)) continue;
    const std::vector<const Hop*> hops = shared_uplinks(reading, index_->machine());
    const auto free = inside.find(kind_of(reading));
    if (hops.empty() || free == inside.end()) continue;
    const double share = leaf_gbps_ / hops.front()->flows;
    reading.expected = std::min(free->second, share);
    reading.ratio = reading.measured / reading.expected;
    const double uneven = std::min(1.0, (1 - imbalance_of(*index_, reading.row)) * share / reading.expected);
    reading.warn_below = std::min(uneven, 1 - thresholds::kLoadedFactor * criteria.warn);
    reading.fail_below = uneven * (1 - thresholds::kLoadedFactor * criteria.fail);
    reading.may_fail = reading.may_fail && criteria.states_oversubscription;
  }
}

/// The most that one draw of the hash takes from a flow over every path, as a logarithm. Cables with room take nothing.
double FabricNorms::bad_luck_of(const Reading& flow) const {
  const topology::Machine& machine = index_->machine();
  double fullest = 1;
  for (const Hop* hop : shared_uplinks(flow, machine)) {
    const auto cables = static_cast<double>(cables_of(machine, machine.part(hop->part).index));
    const double load = std::fmin(1, hop->flows / std::fmax(flows_per_leaf_, cables));
    const double excess = thresholds::kDeviationsOfUnluckiest * unevenness_of(*index_, flow.row, *hop);
    fullest = std::max(fullest, load * (1 + excess));
  }
  return std::log(fullest);
}

void FabricNorms::allow_for(Readings& readings) const {
  const std::size_t leaves = index_->machine().leaves().size();
  if (leaves < 2) return;
  if (leaves == 2 && leaf_gbps_ > 0 && !readings.empty() && readings.front().by == Yardstick::peers)
    hold_to_the_design(readings);
  for (Reading& reading : readings) {
    // Which uplinks a library takes is not known, and so neither is its share. The links alone have allowed for it.
    if (reading.path->opaque && reading.by != Yardstick::links_alone && !std::isinf(uplink_gbps_)) {
      const Task& task = index_->task(reading.row);
      reading.collides = index_->machine().crosses_leaves(task) || (task.what.scope > Scope::node && hashed_);
    }
    // A short suite's flows may all have been luckier than the slowest of a collective's.
    if (reading.by == Yardstick::links_alone && roce_ && !every_path_ &&
        index_->task(reading.row).what.scope > Scope::node) {
      reading.warn_below *= thresholds::kLeastWhenHashed;
      reading.fail_below = 0;
    }
    for (const Hop* hop : shared_uplinks(reading, index_->machine())) {
      const double share = uplink_gbps_ / hop->flows / (reading.measured / reading.ratio);
      if (share < 1) {
        reading.ratio /= share;
        reading.expected *= share;
        reading.uplink_share *= static_cast<float>(share);
      }
      reading.shares_uplinks = true;
      reading.on_every_path = takes_every_path(index_->task(reading.row).what);
      reading.collides = hashed_ && !reading.on_every_path;
      // What took the rest of these uplinks has no reading, so collisions with it cannot be seen.
      reading.collides = reading.collides || beside_wrong_data_.contains({reading.moment, hop->part});
      reading.may_fail = reading.may_fail && hop->gbps < maybe_design_gbps_;
      if (reading.collides) reading.noise = std::max(reading.noise, static_cast<float>(collision_noise_));
    }
    // Its peers scatter by how full their leaves are, which excuses nothing. What its own ends lack does.
    if (!reading.on_every_path || reading.by != Yardstick::peers) continue;
    reading.spread = static_cast<float>(-std::log((1 - thresholds::kAlike) * ends_allow(reading)));
    reading.noise = static_cast<float>(bad_luck_of(reading));
  }
}

bool FabricNorms::is_short() const {
  const bool by_collisions = hashed_ && !every_path_;
  return limited_ && uplink_gbps_ < (by_collisions ? thresholds::kLeastWhenHashed : full_share_) * design_gbps_;
}

bool FabricNorms::has_slow_spine() const {
  // By design all paths are alike, and flows that take one each could then carry no more than those that take all.
  double on_one_path = 0;
  for (const Reading* flow : flows_) {
    for (const Hop* hop : shared_uplinks(*flow, index_->machine()))
      on_one_path = std::max<double>(on_one_path, hop->gbps);
  }
  return is_short() && every_path_ && uplink_gbps_ <= (1 - thresholds::kEveryPath.warn) * on_one_path;
}

void FabricNorms::report(Verdict& verdict) const {
  std::vector<Finding>& findings = verdict.findings;
  verdict.uplinks = rates_;
  verdict.bisection = bisection_;
  if (collision_noise_ > 0) {
    findings.push_back(
        {.code = "collisions",
         .basis = Basis::peers,
         .summary = fmt::format(
             "Flows between leaves collide, as they do on a fabric that hashes them, and lose {:.0f}% on average.",
             100 * collision_loss_),
         .action = "Adaptive routing, or more queue pairs (NCCL_IB_QPS_PER_CONNECTION), spreads them."});
  }
  if (!is_short()) return;
  const Finding lack = shortage();
  const auto explains_it = [&](const Finding& finding) {
    return (finding.code == "slow-spine" && finding.severity >= lack.severity) ||
           (finding.code == "slow-switch" && finding.severity == Severity::fail && !is_surely_short());
  };
  if (std::ranges::none_of(findings, explains_it)) findings.push_back(lack);
}

Finding FabricNorms::shortage() const {
  const bool stated = index_->criteria().states_oversubscription;
  const double measured = uplink_gbps_ / busiest_flows_;
  const double expected = design_gbps_ / busiest_flows_;
  Finding finding{
      .severity = stated ? Severity::fail : Severity::warn,
      .code = "oversubscribed",
      .basis = stated ? Basis::criteria : Basis::peers,
      .measured = measured,
      .expected = expected,
      .unit = "GB/s",
      .summary = fmt::format(
          "Under load, traffic between any two leaves gets at most {} GB/s for each NIC, where {} is expected.",
          format_figure(measured), format_figure(expected)),
      .alternatives = {"a slow or missing spine"},
      .action =
          "If the uplinks are oversubscribed by design, state the ratio in the criteria. Otherwise check the spine "
          "switches and routing."};
  if (!has_slow_spine()) return finding;
  finding.severity = Severity::fail;
  finding.code = "slow-spine";
  finding.part = PartKind::spine;
  finding.evidence = {
      "Transfers that take every path are slower than those that take one, so some paths are slow at all leaves."};
  finding.alternatives.clear();
  finding.action = kSpineAction;
  return finding;
}

}  // namespace fabricvet::judge
