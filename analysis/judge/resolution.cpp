#include "judge/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using topology::Hop;
using topology::Machine;
using topology::PartType;

constexpr std::array kResolved{PartType::host_link, PartType::nvlinks, PartType::port, PartType::uplinks};
constexpr std::array kResolvedNames{"host links", "NVLinks", "NICs"};

/// The share of its speed that a part could keep and still be failed by these readings of one case.
struct Margin {
  const Reading* best = nullptr;
  double headroom = 1;  ///< How much wider the part is than the narrowest on that path.
  int figures = 0;

  /// A suspect is retested, which adds a figure.
  [[nodiscard]] double keeps(bool by_scatter_alone) const {
    if (best->collides) return thresholds::kLeastWhenHashed * best->fail_below / headroom * (1 - thresholds::kRedrawn);
    const double scatter = best->scatter(figures + 1);
    const double redrawn = std::max(thresholds::kRedrawn, thresholds::kRedrawnOfScatter * (1 - scatter));
    return (by_scatter_alone ? scatter : std::min(best->fail_below, scatter) / headroom) / best->ratio * (1 - redrawn);
  }
};

double headroom_of(const Hop& hop, const Reading& reading, const Machine& machine) {
  const auto width = [&](const Hop& each) { return machine.part(each.part).capacity / each.flows; };
  double narrowest = kUnknown;
  for (const Hop& each : reading.path->hops) narrowest = std::fmin(narrowest, width(each));
  return std::fmax(1, width(hop) / narrowest);
}

/// For each part, the most that it could keep and be failed; 0 if no reading could fail it. With
/// `fewest_peers`, as far as scatter among so many decides that. `at_best` is raised to what any case allows.
std::vector<double> failing_shares(const Readings& readings, const RunIndex& index, int fewest_peers,
                                   std::vector<double>& at_best) {
  const Machine& machine = index.machine();
  std::vector<double> keeps(machine.parts());
  std::map<int, std::vector<const Reading*>> able;  // By case.
  for (const Reading& reading : readings) {
    const bool counts = reading.peers >= fewest_peers && (reading.collides || !reading.falls_short());
    if (counts && reading.may_fail && reading.fail_below > 0 && !reading.path->opaque &&
        reading.path->hops.front().gbps > 0)
      able[reading.case_id].push_back(&reading);
  }
  std::vector<Margin> margins(machine.parts());
  std::vector<bool> has_met_several(machine.parts());
  for (const auto& [case_id, of_case] : able) {
    std::vector<PartId> seen;
    for (const Reading* reading : of_case) {
      for (const Hop& hop : reading->path->hops) {
        if (std::find(kResolved.begin(), kResolved.end(), machine.part(hop.part).type) == kResolved.end()) continue;
        if (reading->on_every_path && !machine.part(hop.part).is_bundle()) continue;
        if (reading->collides &&
            (hop.flows < thresholds::kFlowsForHashedUplinks || !machine.part(hop.part).is_bundle()))
          continue;
        // A link inside a node is named by its own tests, whatever a NIC's traffic through it shows.
        const bool of_network = machine.part(hop.part).type == PartType::port || machine.part(hop.part).is_bundle();
        if (!of_network && index.task(reading->row).what.test == Test::net) continue;
        Margin& margin = margins[hop.part];
        const double headroom = headroom_of(hop, *reading, machine);
        if (margin.figures++ == 0) seen.push_back(hop.part);
        // The row that loads it most decides, then one that no collision touched, then its best.
        const auto merit = [](const Reading* each, double room) {
          return std::tuple(-room, !each->collides, each->ratio);
        };
        if (margin.best == nullptr || merit(reading, headroom) > merit(margin.best, margin.headroom))
          margin = {reading, headroom, margin.figures};
      }
    }
    for (const PartId part : seen) {
      const Margin margin = std::exchange(margins[part], {});
      if (fewest_peers == 0) at_best[part] = std::max(at_best[part], margin.keeps(false));
      // With one partner, a figure each way, a port may be faster than it shows, and so have more to lose.
      const bool met_several = fewest_peers == 0 && machine.part(part).type == PartType::port && margin.figures > 2;
      if (met_several && !has_met_several[part]) keeps[part] = 0;
      if (met_several) has_met_several[part] = true;
      if (met_several || !has_met_several[part]) keeps[part] = std::max(keeps[part], margin.keeps(fewest_peers > 0));
    }
  }
  return keeps;
}

/// NaN if no part of the type can be failed.
double loss_in(PartType type, const std::vector<double>& keeps, const Machine& machine, double quantile) {
  std::vector<double> own;
  for (PartId part = 0; part < machine.parts(); ++part) {
    if (machine.part(part).type == type && keeps[part] > 0 && keeps[part] < 1) own.push_back(keeps[part]);
  }
  if (own.empty()) return kUnknown;
  std::sort(own.begin(), own.end());
  return 1 - own[static_cast<std::size_t>((1 - quantile) * static_cast<double>(own.size()))];
}

}  // namespace

Sensitivity sensitivity_of(const RunIndex& index, std::span<const Readings* const> yardsticks) {
  const Machine& machine = index.machine();
  std::vector<double> keeps(machine.parts());
  std::vector<double> among_peers(machine.parts());
  std::vector<double> at_best(machine.parts());
  for (const Readings* readings : yardsticks) {
    if (readings->empty()) continue;
    const std::vector<double> own = failing_shares(*readings, index, 0, at_best);
    std::transform(own.begin(), own.end(), keeps.begin(), keeps.begin(),
                   [](double a, double b) { return std::max(a, b); });
    if (readings->front().by == Yardstick::peers)
      among_peers = failing_shares(*readings, index, thresholds::kPeersForScatter, at_best);
  }
  return {std::move(keeps), std::move(among_peers), std::move(at_best)};
}

void state_resolution(const RunIndex& index, Sensitivity sensitivity, const std::vector<Culprit>& culprits,
                      Verdict& verdict) {
  const Machine& machine = index.machine();
  std::vector<double>& keeps = sensitivity.keeps;
  std::vector<double>& at_best = sensitivity.at_best;
  for (const Culprit& culprit : culprits) {
    const bool hides_all = culprit.part == machine.spine();
    for (const PartId part : hides_all ? machine.part(culprit.part).members : culprit.members)
      keeps[part] = at_best[part] = 0;
    keeps[culprit.part] = at_best[culprit.part] = 0;
  }
  const double coarse = thresholds::kCoarseFactor * index.criteria().fail;
  for (std::size_t i = 0; i < kResolved.size(); ++i) {
    const double loss = loss_in(kResolved.at(i), keeps, machine, thresholds::kResolutionQuantile);
    verdict.resolution.at(i).loss = loss;
    if (i >= kResolvedNames.size() || index.run().suite != Suite::acceptance || !index.has_plan()) continue;
    const auto is_coarse = [&](const std::vector<double>& shares) {
      return loss_in(kResolved.at(i), shares, machine, thresholds::kCoarseQuantile) > coarse;
    };
    if (!is_coarse(at_best) || !is_coarse(sensitivity.among_peers)) continue;
    verdict.findings.push_back(
        {.severity = Severity::warn,
         .code = "coarse",
         .basis = Basis::peers,
         .measured = std::round(100 * loss),
         .expected = 100 * index.criteria().fail,
         .unit = "%",
         .summary =
             fmt::format("The {} differ so much among themselves that one could have lost {:.0f}% and not failed.",
                         kResolvedNames.at(i), 100 * loss),
         .action =
             "Look for other load and for differing settings, or give --criteria or --baseline, which need no peers."});
  }
}

}  // namespace fabricvet::judge
