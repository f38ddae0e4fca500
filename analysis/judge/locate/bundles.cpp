// Bundles: parts of many links, of which a transfer takes an unknown one. A fault in one link shows in few rows, and
// the good ones do not clear it.

#include <algorithm>
#include <set>

#include "judge/locate/locate.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {

std::vector<Hypothesis> Evidence::witnessed() const {
  std::vector<Hypothesis> hypotheses;
  for (const PartId part : suspect_parts()) {
    if (!machine_->part(part).is_bundle()) continue;
    Hypothesis& hypothesis = hypotheses.emplace_back(Hypothesis{part});
    std::map<int, std::vector<Crossing>> cases;
    std::set<int> series;
    for (const Crossing& each : crossings_of(part)) {
      hypothesis.explains.push_back(each.reading);
      cases[reading(each).case_id].push_back(each);
      series.insert(reading(each).series);
    }
    for (auto& [id, crossings] : cases) {
      std::ranges::stable_sort(crossings, {}, [&](const Crossing& each) { return reading(each).ratio; });
      const Crossing& middle = crossings[crossings.size() / 2];
      const Reading& typical = reading(middle);
      // One path under load may have met another job's traffic.
      const Severity most = typical.plain || series.size() > 1 ? Severity::fail : Severity::warn;
      hypothesis.levels.push_back({.typical = &typical,
                                   .hop = *middle.hop,
                                   .severity = std::clamp(typical.level(), Severity::warn, most),
                                   .repeated = true,
                                   .keeps = typical.ratio,
                                   .figures = static_cast<int>(crossings.size())});
    }
    std::ranges::stable_sort(hypothesis.levels, is_more_telling);
  }
  return hypotheses;
}

void Locator::hear(std::span<const Reading* const> witnesses) {
  readings_ = witnesses;
  explained_.assign(witnesses.size(), false);
  if (witnesses.empty()) return;
  std::vector<Hypothesis> hypotheses = Evidence(*machine_, witnesses, carried_, explained_).witnessed();
  // Beside a bundle that is surely at fault, one figure elsewhere makes no second culprit.
  const auto is_sure = [](const Culprit& each) { return each.is_witnessed() && each.alternatives.empty(); };
  for (const int fewest : {2, 1}) {
    for (Hypothesis& each : hypotheses) each.fewest = fewest;
    if (std::ranges::none_of(culprits_, is_sure)) cover(hypotheses, nullptr);
  }
  join_bundles();
}

void Locator::conclude() {
  // A few flows are weak evidence, and a part on their way that is slow at times explains them as well.
  const auto is_explained_otherwise = [&](const Reading* each) {
    const auto is_in_faulty_part = [&](const topology::Hop& hop) {
      return machine_->part(hop.part).node >= 0 &&
             (is_faulty(hop.part) || is_faulty(machine_->group_of(hop.part, topology::Extent::node)));
    };
    return !each->witness || (!each->on_every_path && std::ranges::any_of(each->path->hops, is_in_faulty_part));
  };
  std::set<PartId> acquitted;
  for (const Culprit& each : culprits_) {
    if (each.is_witnessed() && std::ranges::all_of(each.readings, is_explained_otherwise)) acquitted.insert(each.part);
  }
  remove(acquitted);
  join_bundles();
}

/// Many bundles at fault are likelier to be one fault in the part that they all lead to.
void Locator::join_bundles() {
  std::vector<const Culprit*> accused;
  std::size_t with_slow_links = 0;  // That were slow with no other traffic.
  std::size_t by_those_alone = 0;   // That part would slow the transfers over every path of all bundles alike.
  for (const Culprit& each : culprits_) {
    if (machine_->part(each.part).leads_to == topology::kNoPart || each.presumed) continue;
    const Yardstick by = each.telling().typical->by;
    if (each.telling().severity == Severity::info || by < Yardstick::peers || by >= Yardstick::baseline) continue;
    accused.push_back(&each);
    const auto has_witness = [&](bool Reading::*kind) {
      return std::ranges::any_of(each.readings,
                                 [&](const Reading* reading) { return reading->witness && reading->*kind; });
    };
    if (!has_witness(&Reading::plain)) continue;
    ++with_slow_links;
    by_those_alone += has_witness(&Reading::on_every_path) ? 0 : 1;
  }
  if (accused.empty()) return;
  const PartId common = machine_->part(accused.front()->part).leads_to;
  const std::size_t all = machine_->part(common).members.size();
  const auto loss_of = [](const Culprit* each) { return 1 - each->telling().typical->ratio; };
  std::ranges::stable_sort(accused, std::greater(), loss_of);
  const auto alike = static_cast<std::size_t>(std::ranges::count_if(accused, [&](const Culprit* each) {
    return loss_of(each) >= thresholds::kCommonShortfall * loss_of(accused.front());
  }));
  const bool too_many = with_slow_links > std::max<std::size_t>(1, all / thresholds::kLeavesPerFault) ||
                        by_those_alone > (distrusted_.contains(common) ? 0 : thresholds::kMostBadLeaves) ||
                        (alike >= thresholds::kRoutesForCommonCause && thresholds::kLeavesPerFault * alike >= all);
  if (!too_many || places_.contains(common)) return;
  Culprit joined{common};
  for (const Culprit* each : accused) {
    joined.members.push_back(each->part);
    joined.readings.insert(joined.readings.end(), each->readings.begin(), each->readings.end());
    joined.add(each->telling());
  }
  remove({joined.members.begin(), joined.members.end()});
  add(std::move(joined));
}

}  // namespace fabricvet::judge
