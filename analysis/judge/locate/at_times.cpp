// Parts that are at fault in some rounds and not in others, and how that is told from chance.

#include <algorithm>
#include <set>
#include <utility>

#include "judge/locate/chance.hpp"
#include "judge/locate/evidence.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kAlike;
using topology::Way;

/// The route whose own fault would explain a part's slow rounds, if those on other routes may be hiccups.
std::optional<PartId> route_at_fault(const std::map<std::pair<PartId, Way>, Rounds>& by_route, const Rounds& others,
                                     int fewest) {
  Rounds total;
  std::map<PartId, Rounds> slow_routes;  // Each in the directions in which it was ever slow.
  for (const auto& [key, rounds] : by_route) {
    total += rounds;
    if (rounds.slow > 0) slow_routes[key.first] += rounds;
  }
  if (slow_routes.size() < 2) return std::nullopt;
  const auto& [route, own] = *std::ranges::max_element(slow_routes, {}, [](auto& each) { return each.second.slow; });
  const Rounds rest{total.slow - own.slow, total.all - own.all};
  const bool beyond_chance = rest.slow >= fewest && rest.chance_beside(others) <= thresholds::kCoincidence;
  // One that has never been sound gets the benefit of the doubt, and with it the retests that remove that.
  const bool likelier = own.slow == own.all || own.likelihood() + rest.likelihood(others.share()) > total.likelihood();
  return own.slow > rest.slow && !beyond_chance && likelier ? std::optional(route) : std::nullopt;
}

}  // namespace

double Hypothesis::likelihood() const { return moments > 0 ? Rounds{slow_moments, moments}.likelihood() : 0; }

/// One part's open readings, by the direction and the moment in which they crossed it.
class Evidence::Timeline {
 public:
  Timeline(const Evidence& evidence, PartId part, bool failures, const SlowRounds& rounds)
      : evidence_(&evidence), part_(part), failures_(failures), elsewhere_(rounds) {
    if (note_lapses() || failures) note_moments();
  }

  /// That the part is at fault at times. None if it never varied, or if chance explains its slow moments.
  [[nodiscard]] std::optional<Hypothesis> hypothesis() const {
    const Rounds others{elsewhere_.slow + 1, elsewhere_.all + thresholds::kRoundsPerHiccup};
    // A slow route and a hiccup elsewhere do not add up to a fault in the part that they share.
    const std::optional<PartId> route =
        failures_ ? std::nullopt : route_at_fault(rounds_by_route(), others, elsewhere_.fewest);
    const auto is_hiccup = [&](int each) { return route && route_of(each) != *route; };
    Hypothesis hypothesis{part_};
    bool varies = failures_;
    for (const Way way : {Way::out, Way::in}) {
      std::vector<Crossing> slow;
      Rounds rounds;
      for (const auto& [key, crossings] : moments_) {
        if (key.first != way) continue;
        const bool counts = is_slow(crossings) && !is_hiccup(crossings.front().reading);
        rounds += {int{counts}, 1};
        if (counts) slow.insert(slow.end(), crossings.begin(), crossings.end());
      }
      if (slow.empty()) continue;
      hypothesis.slow_moments += rounds.slow;
      hypothesis.moments += rounds.all;
      varies = varies || std::ranges::any_of(slow, [&](const Crossing& each) { return has_done_better(each); });
      hypothesis.levels.push_back(level_of(std::move(slow), rounds));
    }
    if (hypothesis.levels.empty() || !varies) return std::nullopt;
    // Any of about so many parts might have been the unlucky one.
    const double parts = 1 + static_cast<double>(elsewhere_.all) / hypothesis.moments;
    const double coincidence = parts * Rounds{hypothesis.slow_moments, hypothesis.moments}.chance_beside(others);
    if (!failures_ && (hypothesis.slow_moments < elsewhere_.fewest || coincidence > thresholds::kCoincidence))
      return std::nullopt;
    evidence_->complete(hypothesis);
    // Its mild shortfalls tell it from no other part.
    std::erase_if(hypothesis.explains,
                  [&](int each) { return !is_slow(*evidence_->readings_[each]) || is_hiccup(each); });
    return hypothesis;
  }

 private:
  /// A series or a case, and the flows through the part: being fast under a lighter load shows no change in it.
  using UnderLoad = std::pair<int, float>;

  [[nodiscard]] const Reading& reading(const Crossing& each) const { return evidence_->reading(each); }
  [[nodiscard]] UnderLoad series_of(const Crossing& each) const { return {reading(each).series, each.hop->flows}; }
  [[nodiscard]] UnderLoad case_of(const Crossing& each) const { return {reading(each).case_id, each.hop->flows}; }
  [[nodiscard]] PartId route_of(int each) const { return evidence_->readings_[each]->path->hops.front().part; }
  [[nodiscard]] bool is_slow(const Reading& each) const { return (each.*elsewhere_.is_one)(); }
  [[nodiscard]] bool is_slow(const std::vector<Crossing>& moment) const {
    return std::ranges::all_of(moment, [&](const Crossing& each) { return is_slow(reading(each)); });
  }

  /// True if a series with a lapse has a good figure too.
  bool note_lapses() {
    for (const Crossing& each : evidence_->crossings_of(part_)) {
      if ((*evidence_->explained_)[each.reading] || !is_slow(reading(each))) continue;
      if (each.hop->gbps > 0) best_lapse_[case_of(each)] = std::max(best_lapse_[case_of(each)], reading(each).measured);
      lapse_gbps_ = std::max(lapse_gbps_, each.hop->gbps);
      best_of_series_[series_of(each)] = nullptr;
    }
    bool any_good = false;
    for (const Crossing& each : evidence_->crossings_of(part_)) {
      const auto series = best_of_series_.find(series_of(each));
      if (series == best_of_series_.end()) continue;
      if (series->second == nullptr || reading(each).ratio > series->second->ratio) series->second = &reading(each);
      any_good = any_good || reading(each).ratio >= reading(each).warn_below;
    }
    return any_good;
  }

  void note_moments() {
    // One bad cable among a leaf's uplinks fails only the flows that take it.
    const bool by_flow = failures_ && evidence_->machine_->part(part_).is_bundle();
    int counted = -1;  // A reading may cross the part both ways.
    for (const Crossing& each : evidence_->crossings_of(part_)) {
      const Reading& own = reading(each);
      if ((*evidence_->explained_)[each.reading]) continue;
      if (std::exchange(counted, each.reading) != each.reading) {
        elsewhere_.slow -= int{is_slow(own)};
        --elsewhere_.all;
      }
      if (!own.collides && (failures_ || is_slow(own) || is_good_round(each)))
        moments_[{each.hop->way, by_flow ? each.reading : own.moment}].push_back(each);
    }
  }

  /// A light load would not have shown the fault, and a figure no better than the lapses is no good round.
  [[nodiscard]] bool is_good_round(const Crossing& each) const {
    const Reading& own = reading(each);
    const auto lapse = best_lapse_.find(case_of(each));
    return (lapse != best_lapse_.end() && own.ratio >= own.warn_below &&
            (1 - kAlike) * own.measured >= lapse->second) ||
           each.hop->gbps * std::min(own.fail_below / own.ratio, 1 - kAlike) >= lapse_gbps_;
  }

  /// A figure that the uplinks held as low is no better, though no more was expected of it.
  [[nodiscard]] bool has_done_better(const Crossing& lapse) const {
    const Reading& best = *best_of_series_.at(series_of(lapse));
    const double share =
        lapse.hop->gbps > 0 ? reading(lapse).measured / best.measured : reading(lapse).ratio / best.ratio;
    return best.ratio >= best.warn_below && share < 1 - kAlike;
  }

  /// In the directions in which the part was ever slow.
  [[nodiscard]] std::map<std::pair<PartId, Way>, Rounds> rounds_by_route() const {
    std::set<Way> slow_ways;
    for (const auto& [key, crossings] : moments_) {
      if (is_slow(crossings)) slow_ways.insert(key.first);
    }
    std::map<std::pair<PartId, Way>, Rounds> by_route;
    for (const auto& [key, crossings] : moments_) {
      if (slow_ways.contains(key.first))
        by_route[{route_of(crossings.front().reading), key.first}] += {int{is_slow(crossings)}, 1};
    }
    return by_route;
  }

  [[nodiscard]] Level level_of(std::vector<Crossing> slow, const Rounds& rounds) const {
    std::ranges::stable_sort(slow, {}, [&](const Crossing& each) { return reading(each).ratio; });
    const Crossing& middle = slow[slow.size() / 2];
    const bool repeated = std::ranges::any_of(slow, [&](const Crossing& each) { return reading(each).repeated; });
    const bool may_fail = failures_ || (repeated && !evidence_->is_exposed(slow) && 2 * rounds.slow > rounds.all);
    return {.typical = &reading(middle),
            .hop = *middle.hop,
            .severity = may_fail ? reading(middle).level() : Severity::warn,
            .repeated = repeated,
            .keeps = reading(slow.front()).ratio};
  }

  const Evidence* evidence_;
  PartId part_;
  bool failures_;
  SlowRounds elsewhere_;                                ///< Without the part's own readings.
  float lapse_gbps_ = 0;                                ///< The most that the part carried in a lapse.
  std::map<UnderLoad, const Reading*> best_of_series_;  ///< Of those with a lapse.
  std::map<UnderLoad, double> best_lapse_;              ///< Of each case.
  std::map<std::pair<Way, int>, std::vector<Crossing>> moments_;
};

std::vector<Hypothesis> Evidence::at_times(bool failures) const {
  SlowRounds lapses{&Reading::is_lapse, thresholds::kRoundsOfLapses};
  SlowRounds dips{&Reading::is_dip, thresholds::kRoundsOfDips};
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    if ((*explained_)[i]) continue;
    dips.all = ++lapses.all;
    lapses.slow += int{readings_[i]->is_lapse()};
    dips.slow += int{readings_[i]->is_dip()};
  }
  const auto only_dips = [&](const Crossing& each) {
    return is_open(each) && !reading(each).is_lapse() && reading(each).is_dip();
  };
  std::vector<Hypothesis> hypotheses;
  std::map<PartId, Hypothesis> groups;
  for (const PartId id : dips.slow == 0 ? std::vector<PartId>{} : suspect_parts()) {
    const topology::Part& part = machine_->part(id);
    std::optional<Hypothesis> hypothesis;
    if (std::ranges::any_of(crossings_of(id), only_dips)) hypothesis = Timeline(*this, id, failures, dips).hypothesis();
    if (!hypothesis) hypothesis = Timeline(*this, id, failures, lapses).hypothesis();
    if (!hypothesis) continue;
    for (const PartId each : part.groups) {
      Hypothesis& group = groups.try_emplace(each, Hypothesis{each, hypothesis->levels}).first->second;
      group.members.push_back(id);
      group.slow_moments += hypothesis->slow_moments;
      group.moments += hypothesis->moments;
    }
    hypotheses.push_back(std::move(*hypothesis));
  }
  for (auto& [id, group] : groups) {
    const std::size_t members = machine_->part(id).members.size();
    if (group.members.size() < members - members / thresholds::kFlukeEvery) continue;
    const Level other_way = group.levels.front();
    group.levels.push_back(other_way);
    group.levels.back().hop.way = other_way.hop.way == Way::in ? Way::out : Way::in;
    complete(group);
    std::erase_if(group.explains, [&](int each) { return !readings_[each]->is_dip(); });
    hypotheses.push_back(std::move(group));
  }
  return hypotheses;
}

std::vector<Hypothesis> Evidence::mostly_slow() const {
  std::vector<Hypothesis> hypotheses;
  for (const PartId part : suspect_parts()) {
    if (machine_->part(part).node < 0 || machine_->part(part).is_route()) continue;
    std::map<std::pair<int, Way>, std::vector<Crossing>> cases;
    for (const Crossing& each : crossings_of(part)) {
      if (!(*explained_)[each.reading] && !reading(each).shares_uplinks)
        cases[{reading(each).case_id, each.hop->way}].push_back(each);
    }
    Hypothesis hypothesis{part};
    for (auto& [key, crossings] : cases) {
      // By route: its slow figures less its good ones. One that only scatter excuses is neither.
      std::map<PartId, int> lead;
      for (const Crossing& each : crossings) {
        const Reading& own = reading(each);
        lead[own.path->hops.front().part] += int{own.falls_short()} - int{own.ratio >= own.warn_below};
      }
      const auto slow = std::count_if(lead.begin(), lead.end(), [](const auto& each) { return each.second > 0; });
      if (slow < 2 || 2 * slow <= std::ssize(lead)) continue;
      std::erase_if(crossings, [&](const Crossing& each) { return !reading(each).falls_short(); });
      Level& level = hypothesis.levels.emplace_back(level_among(std::move(crossings)));
      level.keeps = 0;
      if (slow < std::ssize(lead)) level.severity = std::min(level.severity, Severity::warn);
    }
    if (hypothesis.levels.empty()) continue;
    complete(hypothesis);
    hypotheses.push_back(std::move(hypothesis));
  }
  return hypotheses;
}

}  // namespace fabricvet::judge
