// Parts that are at fault in some rounds and not in others, and how that is told from chance.

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "judge/locate/evidence.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kAlike;
using topology::Way;

/// The chance of `least` or more events in so many trials.
double binomial_tail(int least, int trials, double chance) {
  double sum = 0;
  for (int events = least; events <= trials; ++events) {
    sum += std::exp(std::lgamma(trials + 1) - std::lgamma(events + 1) - std::lgamma(trials - events + 1) +
                    events * std::log(chance) + (trials - events) * std::log1p(-chance));
  }
  return sum;
}

struct Rounds {
  int slow = 0;
  int all = 0;

  void operator+=(const Rounds& more) {
    slow += more.slow;
    all += more.all;
  }
  /// The logarithm of their chance, if each is slow with this one.
  [[nodiscard]] double likelihood(double chance) const {
    return (slow > 0 ? slow * std::log(chance) : 0) + (slow < all ? (all - slow) * std::log1p(-chance) : 0);
  }
  [[nodiscard]] double likelihood() const { return likelihood(share()); }
  [[nodiscard]] double share() const { return static_cast<double>(slow) / all; }

  /// The chance of so many slow ones or more, if they are as common as among `others`. It is beta-binomial, since few
  /// others say little of how common that is.
  [[nodiscard]] double chance_beside(const Rounds& others) const {
    const auto log_beta = [](double a, double b) { return std::lgamma(a) + std::lgamma(b) - std::lgamma(a + b); };
    const int sound = others.all - others.slow;
    double sum = 0;
    for (int events = slow; events <= all; ++events) {
      sum += std::exp(log_beta(others.slow + events, sound + all - events) - log_beta(others.slow, sound) -
                      log_beta(events + 1, all - events + 1));
    }
    return sum / (all + 1);
  }
};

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

std::optional<Hypothesis> Evidence::part_at_times(PartId part, bool failures, SlowRounds slow_rounds) const {
  const auto is_slow = [&](const Reading& each) { return (each.*slow_rounds.is_one)(); };
  float slow_gbps = 0;  // The most that it carried in a lapse.
  // A transfer that was fast under a lighter load shows no change in the part.
  const auto like = [&](const Crossing& each) { return std::pair(reading(each).series, each.hop->flows); };
  std::map<std::pair<int, float>, const Reading*> best_of_series;  // Of those with a lapse.
  const auto load = [&](const Crossing& each) { return std::pair(reading(each).case_id, each.hop->flows); };
  std::map<std::pair<int, float>, double> best_lapse;  // Of each case and load.
  for (const Crossing& each : crossings_of(part)) {
    if ((*explained_)[each.reading] || !is_slow(reading(each))) continue;
    if (each.hop->gbps > 0) best_lapse[load(each)] = std::max(best_lapse[load(each)], reading(each).measured);
    slow_gbps = std::max(slow_gbps, each.hop->gbps);
    best_of_series[like(each)] = nullptr;
  }
  bool may_vary = failures;
  for (const Crossing& each : crossings_of(part)) {
    const auto series = best_of_series.find(like(each));
    if (series == best_of_series.end()) continue;
    if (series->second == nullptr || reading(each).ratio > series->second->ratio) series->second = &reading(each);
    may_vary = may_vary || reading(each).ratio >= reading(each).warn_below;
  }
  if (!may_vary) return std::nullopt;
  std::map<std::pair<Way, int>, std::vector<Crossing>> moments;
  int counted = -1;  // A reading may cross the part both ways.
  for (const Crossing& each : crossings_of(part)) {
    const Reading& own = reading(each);
    if ((*explained_)[each.reading]) continue;
    if (std::exchange(counted, each.reading) != each.reading) {
      slow_rounds.slow -= int{is_slow(own)};
      --slow_rounds.all;
    }
    // A light load would not have shown it, and a figure no better than its lapses is no good round.
    const auto lapse = best_lapse.find(load(each));
    const bool beats_lapse =
        lapse != best_lapse.end() && own.ratio >= own.warn_below && (1 - kAlike) * own.measured >= lapse->second;
    const bool telling = is_slow(own) || failures || beats_lapse ||
                         each.hop->gbps * std::min(own.fail_below / own.ratio, 1 - kAlike) >= slow_gbps;
    // One bad cable among a leaf's uplinks fails only the flows that take it.
    const int moment = failures && machine_->part(part).is_in_fabric() ? each.reading : own.moment;
    if (!own.collides && telling) moments[{each.hop->way, moment}].push_back(each);
  }
  const auto is_slow_moment = [&](const std::vector<Crossing>& crossings) {
    return std::ranges::all_of(crossings, [&](const Crossing& each) { return is_slow(reading(each)); });
  };
  const auto route_of = [&](int each) { return readings_[each]->path->hops.front().part; };
  const Rounds others{slow_rounds.slow + 1, slow_rounds.all + thresholds::kRoundsPerHiccup};
  // A slow route and a hiccup elsewhere do not add up to a fault in the part that they share.
  std::set<Way> slow_ways;
  for (const auto& [key, crossings] : moments) {
    if (is_slow_moment(crossings)) slow_ways.insert(key.first);
  }
  std::map<std::pair<PartId, Way>, Rounds> by_route;
  for (const auto& [key, crossings] : moments) {
    if (slow_ways.contains(key.first))
      by_route[{route_of(crossings.front().reading), key.first}] += {int{is_slow_moment(crossings)}, 1};
  }
  const std::optional<PartId> route = failures ? std::nullopt : route_at_fault(by_route, others, slow_rounds.fewest);
  const auto is_hiccup = [&](int each) { return route && route_of(each) != *route; };
  Hypothesis hypothesis{part};
  bool varies = failures;
  for (const Way way : {Way::out, Way::in}) {
    std::vector<Crossing> slow;
    int slow_moments = 0;
    int tried = 0;
    for (const auto& [key, crossings] : moments) {
      if (key.first != way) continue;
      ++tried;
      if (!is_slow_moment(crossings) || is_hiccup(crossings.front().reading)) continue;
      ++slow_moments;
      slow.insert(slow.end(), crossings.begin(), crossings.end());
    }
    if (slow.empty()) continue;
    hypothesis.slow_moments += slow_moments;
    hypothesis.moments += tried;
    std::stable_sort(slow.begin(), slow.end(),
                     [&](const Crossing& a, const Crossing& b) { return reading(a).ratio < reading(b).ratio; });
    const Crossing& middle = slow[slow.size() / 2];
    const bool repeated =
        std::any_of(slow.begin(), slow.end(), [&](const Crossing& each) { return reading(each).repeated; });
    const Severity severity = failures || (repeated && !is_exposed(slow) && 2 * slow_moments > tried)
                                  ? reading(middle).level()
                                  : Severity::warn;
    hypothesis.levels.push_back({.typical = &reading(middle),
                                 .hop = *middle.hop,
                                 .severity = severity,
                                 .repeated = repeated,
                                 .keeps = reading(slow.front()).ratio});
    for (const Crossing& each : slow) {
      // A figure that the uplinks held as low is no better, though no more was expected of it.
      const Reading& best = *best_of_series[like(each)];
      const double share =
          each.hop->gbps > 0 ? reading(each).measured / best.measured : reading(each).ratio / best.ratio;
      varies = varies || (best.ratio >= best.warn_below && share < 1 - kAlike);
    }
  }
  if (hypothesis.levels.empty() || !varies) return std::nullopt;
  // Any of about so many parts might have been the unlucky one.
  const double parts = 1 + static_cast<double>(slow_rounds.all) / hypothesis.moments;
  const double coincidence = parts * Rounds{hypothesis.slow_moments, hypothesis.moments}.chance_beside(others);
  if (!failures && (hypothesis.slow_moments < slow_rounds.fewest || coincidence > thresholds::kCoincidence))
    return std::nullopt;
  complete(hypothesis);
  // Its mild shortfalls tell it from no other part.
  std::erase_if(hypothesis.explains, [&](int each) { return !is_slow(*readings_[each]) || is_hiccup(each); });
  return hypothesis;
}

std::vector<Hypothesis> Evidence::at_times(bool failures) const {
  SlowRounds lapses{&Reading::is_lapse, 2};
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
    if (std::ranges::any_of(crossings_of(id), only_dips)) hypothesis = part_at_times(id, failures, dips);
    if (!hypothesis) hypothesis = part_at_times(id, failures, lapses);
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

/// For each job's route: 0 if it is sound, else the most jobs of any node in it that has none but bad ones, or 1.
const std::map<PartId, int>& Evidence::job_outcomes() const {
  if (std::exchange(has_jobs_, true)) return jobs_;
  std::map<PartId, std::set<PartId>> of_node;
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    const std::span<const topology::Hop> hops = readings_[i]->path->hops;
    const topology::Part& route = machine_->part(hops.front().part);
    // A pair of a live run is retested instead.
    const bool is_job =
        route.type == topology::PartType::job || (route.is_route() && route.node < 0 && !readings_[i]->sampled);
    if ((*explained_)[i] || !is_job) continue;
    const auto [job, is_new] = jobs_.try_emplace(hops.front().part);
    job->second |= int{readings_[i]->falls_short()};
    for (const topology::Hop& hop : hops.subspan(is_new ? 1 : hops.size())) of_node[hop.part].insert(job->first);
  }
  for (const auto& [node, own] : of_node) {
    if (std::any_of(own.begin(), own.end(), [&](PartId job) { return jobs_[job] == 0; })) continue;
    for (const PartId job : own) jobs_[job] = std::max(jobs_[job], static_cast<int>(own.size()));
  }
  return jobs_;
}

bool Evidence::is_coincidence(const Hypothesis& hypothesis) const {
  if (machine_->part(hypothesis.part).node < 0 || hypothesis.explains.empty()) return false;
  const auto route_of = [&](int each) { return readings_[each]->path->hops.front().part; };
  const std::map<PartId, int>& jobs = job_outcomes();
  if (!std::all_of(hypothesis.explains.begin(), hypothesis.explains.end(),
                   [&](int each) { return jobs.contains(route_of(each)); }))
    return false;
  std::set<PartId> own;
  for (const Crossing& each : crossings_of(hypothesis.part)) {
    if (jobs.contains(route_of(each.reading))) own.insert(route_of(each.reading));
  }
  const auto bad =
      static_cast<int>(std::count_if(own.begin(), own.end(), [&](PartId job) { return jobs.at(job) > 0; }));
  double others = 1;
  double others_bad = 0;
  for (const auto& [job, outcome] : jobs) {
    // What another node explains as well as this one would is not chance.
    if (own.contains(job) || outcome >= std::max(bad, 2)) continue;
    ++others;
    others_bad += outcome > 0 ? 1 : 0;
  }
  return bad > 0 && machine_->layout().nodes() * binomial_tail(bad, static_cast<int>(own.size()), others_bad / others) >
                        thresholds::kChanceOverlap;
}

}  // namespace fabricvet::judge
