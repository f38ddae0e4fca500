#include "judge/expect/norms.hpp"

#include <algorithm>
#include <cmath>

#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

/// Allows for a deviation that is itself estimated from few parts.
double widening_for(double parts) { return 1 + thresholds::kDoubtOfDeviation / std::sqrt(parts); }

}  // namespace

int rack_of_peers(const RunIndex& index, std::size_t row) {
  const bool large = index.steadiness(row) <= Steadiness::loaded && !index.traffic().path(row).opaque;
  return large ? index.machine().rack_under(index.task(row)) : -1;
}

bool is_even_in_rack(const RunIndex& index, std::size_t row) {
  const Case& what = index.task(row).what;
  return what.engine == Engine::ce && what.load == Load::alone && index.is_sampled(row) &&
         rack_of_peers(index, row) >= 0;
}

double finer(double tolerance, double stated, double usual) {
  return stated > usual ? stated : std::min(tolerance, stated);
}

std::size_t cables_of(const topology::Machine& machine, int leaf) {
  const auto is_summary = [&](const fabric::SwitchLink& link) {
    return link.here->port.empty() || machine.inventory().cables[link.cable].source == CableSource::excerpt;
  };
  return std::ranges::any_of(machine.uplinks_of(leaf), is_summary) ? 0 : machine.uplinks_of(leaf).size();
}

double unevenness_of(const RunIndex& index, std::size_t row, const topology::Hop& uplinks) {
  const auto cables = static_cast<double>(cables_of(index.machine(), index.machine().part(uplinks.part).index));
  // The count on a cable is binomial. Unless they are known, there are taken to be many, and one for each flow.
  return std::sqrt((cables > 0 ? (cables - 1) / uplinks.flows : 1) / index.task(row).what.queue_pairs);
}

double imbalance_of(const RunIndex& index, std::size_t row) {
  double most = 0;
  for (const topology::Hop& hop : index.traffic().path(row).hops) {
    if (index.machine().part(hop.part).type == topology::PartType::uplinks)
      most = std::max(most, unevenness_of(index, row, hop));
  }
  return std::min(thresholds::kEveryPath.warn, 1 - 1 / (1 + thresholds::kDeviationsOfFullest * most));
}

thresholds::Tolerance tolerance_for(const RunIndex& index, std::size_t row) {
  using namespace thresholds;
  const Criteria& criteria = index.criteria();
  const Task& task = index.task(row);
  Tolerance tolerance{criteria.warn, criteria.fail};
  const auto at_least = [&](const Tolerance& least) {
    tolerance = {std::max(tolerance.warn, least.warn), std::max(tolerance.fail, least.fail)};
  };
  const Steadiness steadiness = index.steadiness(row);
  // A CPU's copies are all uneven, so a tolerance that is stated for them can only be meant as it stands.
  if (index.run().source == Source::cpu && criteria.states_tolerance && steadiness != Steadiness::brief)
    return tolerance;
  const auto has_own_port = [&] {
    return task.src_port >= 0 ||
           index.machine().part(index.machine().part_at(task.src, topology::PartType::port)).ranks.size() == 1;
  };
  if (steadiness == Steadiness::loaded && (task.what.test != Test::net || !has_own_port()))
    at_least({kLoadedFactor * criteria.warn, kLoadedFactor * criteria.fail});
  // Peer copies that meet in the PCIe tree share it as its arbiters please.
  const bool tangled =
      task.what.test == Test::p2p && task.what.load != Load::alone && !index.machine().over_nvlink(task);
  const bool through_host = index.row(row).transport.starts_with("SHM");
  if (steadiness >= Steadiness::uneven || tangled || through_host) at_least(kUneven);
  if (takes_every_path(task.what) && index.machine().crosses_leaves(task))
    at_least({std::max(kLoadedFactor * criteria.warn, imbalance_of(index, row)), kEveryPath.fail});
  if (steadiness == Steadiness::uneven && is_only_staged(index.inventory(), task))
    tolerance.warn = std::max(criteria.warn, kOnlyStagedWarn);
  if (!index.is_sampled(row))
    at_least(steadiness == Steadiness::brief ? Tolerance{kOneBriefTimingWarn, 1} : kOneTiming);
  return tolerance;
}

bool is_only_staged(const Inventory& inventory, const Task& task) {
  if (task.what.route != Route::staged || task.what.duplex || task.what.load != Load::alone) return false;
  const PeerLink* link = find_link(inventory, task.src, task.dst);
  return link != nullptr && !link->peer_access;
}

Reading reading_of(const RunIndex& index, std::size_t row, Yardstick by) {
  return {.path = &index.traffic().path(row),
          .row = static_cast<std::uint32_t>(row),
          .case_id = index.case_id(row),
          .series = index.series_id(row),
          .moment = index.traffic().moment(row),
          .measured = figure_of(index.row(row)),
          .by = by,
          .repeated = index.is_repeated(row),
          .sampled = index.is_sampled(row),
          .plain = index.steadiness(row) == Steadiness::plain};
}

double deviations_allowed(int parts) {
  // Hastings' approximation of the normal quantile.
  const double t = std::sqrt(2 * std::log(parts / thresholds::kFalseAlarm));
  return (t - (2.31 + 0.27 * t) / (1 + 0.99 * t + 0.045 * t * t)) * widening_for(parts);
}

Norm norm_of(std::vector<double> logs, double quantile, double least_reach) {
  constexpr int kMostSteps = 20;
  std::sort(logs.begin(), logs.end());
  const std::size_t last = logs.size() - 1;
  Norm norm{.centre = logs[last == 1 ? 1 : static_cast<std::size_t>(quantile * static_cast<double>(last))],
            .parts = static_cast<int>(logs.size())};
  // From a higher quantile the window is narrower, or it would slide down to what a slow leaf has made of the rest.
  if (quantile > thresholds::kHealthyQuantile) least_reach = thresholds::kAlike;
  const double first_reach = std::min(least_reach, thresholds::kAlike);
  double reach = first_reach;
  // The window follows its own middle, and widens with what it holds, until it takes in nothing more.
  std::span<const double> window;
  for (int step = 0; step < kMostSteps; ++step) {
    const std::span<const double> next(std::lower_bound(logs.begin(), logs.end(), norm.centre - reach),
                                       std::upper_bound(logs.begin(), logs.end(), norm.centre + reach));
    if (next.empty() || (next.data() == window.data() && next.size() == window.size())) break;
    window = next;
    norm.centre = (window[window.size() / 2] + window[(window.size() - 1) / 2]) / 2;
    double squares = thresholds::kUsualSpread * thresholds::kUsualSpread;
    for (const double value : window) squares += (value - norm.centre) * (value - norm.centre);
    const auto count = static_cast<double>(window.size());
    norm.spread = std::sqrt(squares / count);
    // Among a few parts that agree closely, a slow one would otherwise supply the scatter that excuses it.
    const double plausible = std::clamp(deviations_allowed(norm.parts) * norm.spread, first_reach, least_reach);
    reach = std::max(plausible, thresholds::kDeviationsOfReach * widening_for(count) * norm.spread);
  }
  return norm;
}

void hold_to(Reading& reading, double expected, const Norm& norm, const RunIndex& index) {
  const Measurement& row = index.row(reading.row);
  thresholds::Tolerance tolerance = tolerance_for(index, reading.row);
  if (reading.by == Yardstick::peers && is_even_in_rack(index, reading.row))
    tolerance = {finer(thresholds::kInRackWarn, index.criteria().warn, Criteria().warn), index.criteria().fail};
  reading.expected = expected;
  reading.ratio = is_latency(row.task.what) ? expected / reading.measured : reading.measured / expected;
  reading.warn_below = 1 - tolerance.warn;
  reading.fail_below = 1 - tolerance.fail;
  reading.peers = norm.parts;
  double noise = norm.noise;
  // Transfers that share a link trade speed from sample to sample, which leaves their mean as it is.
  if (reading.ratio < reading.warn_below && row.samples_us.size() > 2 && reading.measured == figure_of(row)) {
    noise = std::max(noise, median_uncertainty(std::vector<double>(row.samples_us.begin(), row.samples_us.end())));
  }
  const double allowed = deviations_allowed(norm.parts);
  reading.spread = static_cast<float>(allowed * norm.spread);
  reading.noise = static_cast<float>(allowed * noise);
  // On a workstation, any other program can halve a copy by the CPU for as long as it runs.
  const bool workstation =
      index.run().source == Source::cpu && index.layout().nodes() == 1 && !index.criteria().states_tolerance;
  reading.may_fail = !workstation && (reading.sampled || index.steadiness(reading.row) < Steadiness::uneven);
}

}  // namespace fabricvet::judge
