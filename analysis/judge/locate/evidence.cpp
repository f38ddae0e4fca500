#include "judge/locate/evidence.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <set>
#include <thread>

#include "judge/thresholds.hpp"
#include "model/pattern.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kAlike;
using topology::Hop;
using topology::Way;

/// Of values that rise, the highest that is no fluke.
const auto& nearly_best(const auto& sorted) {
  return sorted[sorted.size() - 1 - sorted.size() / thresholds::kFlukeEvery];
}

}  // namespace

bool is_more_telling(const Level& a, const Level& b) {
  const auto weight = [](const Level& level) {
    return std::tuple(level.severity, level.unconfirmed, !level.cleared, level.typical->plain, -level.typical->ratio);
  };
  return weight(a) > weight(b);
}

bool Level::accounts_for(const Reading& shortfall, const Hop* through) const {
  if (through != nullptr && through->way != hop.way) return false;
  // Where the design is unknown, so is the size of each shortfall.
  if (through != nullptr && !typical->may_fail && !shortfall.may_fail) return true;
  // A shared part that was as full as it gets holds back any flow, whatever that would have got elsewhere.
  if (through != nullptr && shortfall.shares_uplinks && hop.flows > 1 && through->flows > 1 &&
      std::abs(through->gbps / hop.gbps - 1) < thresholds::kClearedBy &&
      shortfall.measured > (1 - kAlike) * hop.gbps / through->flows)
    return true;
  // With fewer flows in it, the part leaves more to each, unless each then asks for more.
  double allows = keeps;
  if (through != nullptr && hop.flows > through->flows) {
    const double lighter = hop.gbps / typical->ratio / (through->gbps / shortfall.ratio);
    allows *= std::fmax(1, std::fmin(hop.flows / through->flows, lighter));
  }
  return shortfall.ratio >= allows * std::min(shortfall.warn_below, 1 - kAlike);
}

bool Hypothesis::cleared() const {
  return std::all_of(levels.begin(), levels.end(), [](const Level& level) { return level.cleared; });
}

Evidence::Evidence(const topology::Machine& machine, std::span<const Reading* const> readings,
                   const std::vector<std::array<float, 2>>& carried, const std::vector<bool>& explained)
    : machine_(&machine),
      readings_(readings),
      carried_(&carried),
      explained_(&explained),
      starts_(machine.parts() + 2),
      levels_(machine.parts()) {
  const auto tells_of = [&](const Reading* each, const Hop& hop) {
    return !each->on_every_path || machine.part(hop.part).is_bundle();
  };
  for (const Reading* each : readings) {
    for (const Hop& hop : each->path->hops) starts_[hop.part + 2] += tells_of(each, hop) ? 1 : 0;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  crossings_.resize(starts_.back());
  for (int i = 0; i < std::ssize(readings); ++i) {
    for (const Hop& hop : readings[i]->path->hops) {
      if (tells_of(readings[i], hop)) crossings_[starts_[hop.part + 1]++] = {i, &hop};
    }
  }
}

std::span<const Evidence::Crossing> Evidence::crossings_of(PartId part) const {
  return std::span(crossings_).subspan(starts_[part], starts_[part + 1] - starts_[part]);
}

std::vector<PartId> Evidence::suspect_parts() const {
  std::vector<PartId> parts;
  for (PartId part = 0; part < machine_->parts(); ++part) {
    const std::span<const Crossing> all = crossings_of(part);
    if (std::any_of(all.begin(), all.end(), [&](const Crossing& each) { return is_open(each); })) parts.push_back(part);
  }
  return parts;
}

/// What shared uplinks raises a doubt of its ends, for a retest. Of the uplinks too, while a few flows may have
/// collided.
bool Evidence::is_exposed(const std::vector<Crossing>& crossings) const {
  std::set<int> series;
  for (const Crossing& each : crossings) {
    if (!reading(each).shares_uplinks) return false;
    series.insert(reading(each).series);
  }
  return !machine_->part(crossings.front().hop->part).is_bundle() || series.size() < thresholds::kFlowsForUplinks;
}

/// A slow node, or one that sits a round out, leaves its share of the uplinks to the other flows. Such a round clears
/// the uplinks only if they carried more in all than in the rounds that held every flow back.
void Evidence::drop_rounds_with_room(std::vector<Crossing>& crossings) const {
  std::map<int, std::pair<double, double>> ranges;  // Of the flows' ratios, by moment.
  for (const Crossing& each : crossings) {
    auto& [low, high] = ranges.try_emplace(reading(each).moment, HUGE_VAL, 0).first->second;
    low = std::min(low, reading(each).ratio);
    high = std::max(high, reading(each).ratio);
  }
  const auto is_even = [&](const Crossing& each) {
    const auto [low, high] = ranges.at(reading(each).moment);
    return low > (1 - thresholds::kAlikeUneven) * high;
  };
  const auto holds_back = [&](const Crossing& each) {
    return each.hop->flows > 1 && is_even(each) && ranges.at(reading(each).moment).second < reading(each).warn_below;
  };
  float full = 0;
  for (const Crossing& each : crossings) {
    if (holds_back(each)) full = std::max(full, each.hop->gbps);
  }
  std::erase_if(crossings, [&](const Crossing& each) {
    const double margin = is_even(each) ? thresholds::kClearedBy : kAlike;
    return !holds_back(each) && each.hop->gbps <= (1 + margin) * full && full > 0;
  });
}

Level Evidence::level_among(std::vector<Crossing> crossings) const {
  // Uplinks are asked for less where those at the other end hold their flows back.
  const bool bundle = machine_->part(crossings.front().hop->part).is_bundle();
  const auto demand = [&](const Crossing& each) { return each.hop->flows * (bundle ? reading(each).uplink_share : 1); };
  float fullest = 0;
  float carried = 0;
  for (const Crossing& each : crossings) {
    fullest = std::max(fullest, demand(each));
    if (reading(each).falls_short()) carried = std::max(carried, each.hop->gbps);
  }
  std::erase_if(crossings, [&](const Crossing& each) { return demand(each) < thresholds::kNearFullLoad * fullest; });
  if (bundle) drop_rounds_with_room(crossings);
  // A row that something else holds to less than the part has carried cannot clear it.
  const auto load = [&](const Crossing& each) {
    return each.hop->gbps > 0 && !bundle ? reading(each).measured * each.hop->flows : each.hop->gbps;
  };
  double most = 0;
  for (const Crossing& each : crossings) most = std::max(most, load(each));
  std::erase_if(crossings, [&](const Crossing& each) {
    return !reading(each).falls_short() && load(each) / std::min(1.0, reading(each).ratio) < (1 - kAlike) * most;
  });
  // If an end is what slowed a flow, the uplinks did not.
  const auto keeps = [&](const Crossing& each) {
    return reading(each).ratio * (!bundle && reading(each).falls_short() ? reading(each).uplink_share : 1);
  };
  std::sort(crossings.begin(), crossings.end(), [&](const Crossing& a, const Crossing& b) {
    return std::pair(keeps(a), a.reading) < std::pair(keeps(b), b.reading);
  });
  // Each series has one voice, so that repeats with a slow partner cannot outvote a good one.
  std::vector<std::pair<int, double>> by_series;
  by_series.reserve(crossings.size());
  std::set<int> retested;  // A retest that is slower still confirms its series too.
  std::set<int> draws;     // A round's flows over every path are one draw of the hash, which a retest repeats.
  for (const Crossing& each : crossings) {
    by_series.emplace_back(reading(each).series, keeps(each));
    if (reading(each).repeated) retested.insert(reading(each).series);
    if (reading(each).on_every_path && !reading(each).repeated) draws.insert(reading(each).moment);
  }
  std::sort(by_series.begin(), by_series.end());
  std::vector<double> bests;
  bests.reserve(crossings.size());
  for (auto first = by_series.begin(); first != by_series.end();) {
    const auto last = std::upper_bound(first, by_series.end(), std::pair(first->first, HUGE_VAL));
    bests.push_back(nearly_best(std::span(std::exchange(first, last), last)).second);
  }
  std::sort(bests.begin(), bests.end());
  const double best = nearly_best(bests);
  std::erase_if(crossings, [&](const Crossing& each) { return keeps(each) < best * (1 - kAlike); });
  // Flows that collide say little where others did not.
  if (std::any_of(crossings.begin(), crossings.end(), [&](const Crossing& each) { return !reading(each).collides; })) {
    std::erase_if(crossings, [&](const Crossing& each) { return reading(each).collides; });
  }
  const Crossing& middle = crossings[(crossings.size() - 1) / 2];
  // Each figure weighs by its precision, so one with unsteady samples excuses none of the others.
  double weight = 0;
  for (const Crossing& each : crossings)
    weight += reading(each).noise > 0 ? std::pow(reading(middle).noise / reading(each).noise, 2) : 1;
  if (reading(middle).on_every_path) weight = static_cast<double>(draws.size());
  Level level{&reading(middle), *middle.hop, reading(middle).level(std::max(1.0, weight))};
  level.keeps = keeps(middle);
  level.figures = static_cast<int>(crossings.size());
  level.repeated = std::any_of(crossings.begin(), crossings.end(), [&](const Crossing& each) {
    return retested.contains(reading(each).series) ||
           (reading(each).confirmed && machine_->part(each.hop->part).node >= 0);
  });
  const float at_best = (*carried_)[level.hop.part][static_cast<int>(level.hop.way)];
  level.cleared = carried > 0 && at_best > carried * (1 + thresholds::kClearedBy);
  level.recovers = at_best * level.typical->ratio >= level.hop.gbps * level.typical->warn_below;
  level.exposed = is_exposed(crossings);
  if (level.exposed) level.severity = std::min(level.severity, Severity::warn);
  if (level.typical->collides) level.severity = Severity::info;
  level.unconfirmed = level.severity == Severity::fail && level.typical->needs_retest && !level.repeated;
  if (level.unconfirmed) level.severity = Severity::warn;
  return level;
}

/// Some flows are always lucky, so uplinks count by the most that they carried in all. None unless that is too little.
std::optional<Level> Evidence::level_under_collisions(std::vector<Crossing> crossings) const {
  std::erase_if(crossings, [&](const Crossing& each) {
    return each.hop->flows < thresholds::kFlowsForHashedUplinks || (*explained_)[each.reading];
  });
  if (crossings.empty()) return std::nullopt;
  const double carried = (*carried_)[crossings.front().hop->part][static_cast<int>(crossings.front().hop->way)];
  double expected = 0;
  for (const Crossing& each : crossings)
    expected = std::max(expected, each.hop->flows * reading(each).measured / reading(each).ratio);
  const auto middle = crossings.begin() + std::ssize(crossings) / 2;
  std::nth_element(crossings.begin(), middle, crossings.end(),
                   [&](const Crossing& a, const Crossing& b) { return reading(a).ratio < reading(b).ratio; });
  const Reading& typical = reading(*middle);
  if (carried >= expected * thresholds::kLeastWhenHashed * typical.fail_below) return std::nullopt;
  return Level{.typical = &typical,
               .hop = *middle->hop,
               .severity = typical.may_fail ? Severity::fail : Severity::warn,
               .repeated = true,
               .figures = static_cast<int>(crossings.size())};
}

const std::vector<Level>& Evidence::levels_of(PartId part) const {
  std::optional<std::vector<Level>>& known = levels_[part];
  if (known) return *known;
  std::vector<Level>& levels = known.emplace();
  const bool bundle = machine_->part(part).is_bundle();
  std::map<std::tuple<int, Way, bool>, std::vector<Crossing>> cases;
  for (const Crossing& each : crossings_of(part))
    cases[{reading(each).case_id, each.hop->way, bundle && reading(each).collides}].push_back(each);
  for (auto& [key, crossings] : cases) {
    const std::optional<Level> level =
        std::get<bool>(key) ? level_under_collisions(std::move(crossings)) : level_among(std::move(crossings));
    if (level && !(level->typical->collides && level->cleared)) levels.push_back(*level);
  }
  return levels;
}

/// On a large cluster with many faults this is most of the judge's work, and no part's levels depend on another's.
void Evidence::find_levels_of(const std::vector<PartId>& parts) const {
  constexpr std::size_t kPartsPerThread = 2000;
  const std::size_t threads =
      std::min<std::size_t>(parts.size() / kPartsPerThread, std::thread::hardware_concurrency());
  std::vector<std::future<void>> shares;
  for (std::size_t first = 0; first < threads; ++first) {
    shares.push_back(std::async([&, first] {
      for (std::size_t i = first; i < parts.size(); i += threads) std::ignore = levels_of(parts[i]);
    }));
  }
  for (std::future<void>& share : shares) share.get();
}

void Evidence::complete(Hypothesis& hypothesis) const {
  std::vector<Level>& levels = hypothesis.levels;
  std::stable_sort(levels.begin(), levels.end(), is_more_telling);
  for (const PartId part :
       hypothesis.members.empty() ? std::vector{hypothesis.part} : machine_->part(hypothesis.part).members) {
    for (const Crossing& each : crossings_of(part)) {
      const auto accounts = [&](const Level& level) {
        // Uplinks that a library may have shared would hardly have left it just what the part gives elsewhere.
        const Reading& own = reading(each);
        const bool matches = own.path->opaque && own.case_id == level.typical->case_id &&
                             std::abs(own.ratio / level.keeps - 1) < thresholds::kClearedBy;
        return (level.typical->collides >= own.collides || matches) && level.accounts_for(own, each.hop);
      };
      if (reading(each).falls_short() && std::any_of(levels.begin(), levels.end(), accounts))
        hypothesis.explains.push_back(each.reading);
    }
  }
  std::vector<int>& explains = hypothesis.explains;
  std::sort(explains.begin(), explains.end());
  explains.erase(std::unique(explains.begin(), explains.end()), explains.end());
  // What stays past the tolerance for a failure is worth a warning, however its peers scatter.
  for (Level& level : levels) {
    const Reading& typical = *level.typical;
    if (explains.size() > 1 && typical.sampled && !typical.collides && typical.ratio < typical.fail_below)
      level.severity = std::max(level.severity, Severity::warn);
  }
  std::stable_sort(levels.begin(), levels.end(), is_more_telling);
}

/// Spares a look at thousands of members: what nearly all of them lack, most of any sample lack too.
bool Evidence::may_share_a_fault(const std::vector<PartId>& members) const {
  constexpr std::size_t kSample = 256;
  if (members.size() <= 2 * kSample) return true;
  std::map<std::tuple<int, Way, bool>, std::array<std::size_t, 2>> cases;  // How many have it, and how many lack in it.
  for (std::size_t i = 0; i < kSample; ++i) {
    for (const Level& level : levels_of(members[scramble(i) % members.size()])) {
      auto& [have, lack] = cases[{level.typical->case_id, level.hop.way, level.typical->collides}];
      ++have;
      lack += 1 - level.keeps >= thresholds::kCommonShortfall * (1 - level.typical->warn_below) ? 1 : 0;
    }
  }
  return std::ranges::any_of(
      cases, [](const auto& each) { return 3 * each.second[0] > kSample && 3 * each.second[1] > 2 * each.second[0]; });
}

std::optional<Hypothesis> Evidence::steady_group(PartId group) const {
  const std::vector<PartId>& members = machine_->part(group).members;
  if (!may_share_a_fault(members)) return std::nullopt;
  find_levels_of(members);
  std::map<std::tuple<int, Way, bool>, std::vector<Level>> cases;
  for (const PartId member : members) {
    for (const Level& level : levels_of(member))
      cases[{level.typical->case_id, level.hop.way, level.typical->collides}].push_back(level);
  }
  Hypothesis hypothesis{group};
  std::map<bool, std::set<PartId>> slow_members;  // Those of cleared levels count only if there are no others.
  for (auto& [key, levels] : cases) {
    std::stable_sort(levels.begin(), levels.end(), [](const Level& a, const Level& b) { return a.keeps < b.keeps; });
    std::vector<Level> slow;
    std::copy_if(levels.begin(), levels.end(), std::back_inserter(slow),
                 [](const Level& level) { return level.typical->falls_short(); });
    if (slow.size() < 2 || 2 * levels.size() <= members.size()) continue;
    Level middle = slow[slow.size() / 2];
    if (1 - nearly_best(levels).keeps < thresholds::kCommonShortfall * (1 - middle.keeps)) continue;
    // A rail excludes no node, so it must not stand for parts that are each slow in their own way.
    const double nearly_worst = slow[slow.size() / thresholds::kFlukeEvery].keeps;
    if (machine_->part(group).extent == topology::Extent::position &&
        thresholds::kCommonShortfall * (1 - nearly_worst) > 1 - middle.keeps + middle.typical->spread)
      continue;
    const auto count = [&](bool Level::*flag) {
      return std::count_if(slow.begin(), slow.end(), [&](const Level& level) { return level.*flag; });
    };
    middle.cleared = 2 * count(&Level::cleared) > std::ssize(slow);
    middle.repeated = count(&Level::repeated) > 0;
    if (middle.repeated && std::exchange(middle.unconfirmed, false)) middle.severity = Severity::fail;
    hypothesis.levels.push_back(middle);
    for (const Level& level : slow) {
      if (!level.cleared || middle.cleared) slow_members[middle.cleared].insert(level.hop.part);
    }
  }
  if (hypothesis.levels.empty()) return std::nullopt;
  hypothesis.members.assign(slow_members.begin()->second.begin(), slow_members.begin()->second.end());
  complete(hypothesis);
  return hypothesis;
}

std::vector<Hypothesis> Evidence::steady() const {
  std::vector<Hypothesis> hypotheses;
  std::map<PartId, int> in_group;
  const std::vector<PartId> suspects = suspect_parts();
  find_levels_of(suspects);
  for (const PartId part : suspects) {
    Hypothesis hypothesis{part, levels_of(part)};
    std::erase_if(hypothesis.levels, [](const Level& level) { return !level.typical->falls_short(); });
    const auto collides = [](const Level& level) { return level.typical->collides; };
    if (!machine_->part(part).is_bundle() && !std::all_of(hypothesis.levels.begin(), hypothesis.levels.end(), collides))
      std::erase_if(hypothesis.levels, collides);
    if (hypothesis.levels.empty()) continue;
    complete(hypothesis);
    hypotheses.push_back(std::move(hypothesis));
    for (const PartId group : machine_->part(part).groups) ++in_group[group];
  }
  for (const auto& [group, count] : in_group) {
    if (count < 2) continue;
    if (std::optional<Hypothesis> hypothesis = steady_group(group)) hypotheses.push_back(std::move(*hypothesis));
  }
  drop_needless_bundles(hypotheses);
  return hypotheses;
}

/// A leaf whose ports are all slow is slow on its uplinks too. But those ports are as slow inside the leaf.
void Evidence::drop_needless_bundles(std::vector<Hypothesis>& hypotheses) const {
  const auto stays_in_leaf = [&](int i) {
    return std::ranges::none_of(readings_[i]->path->hops,
                                [&](const Hop& hop) { return machine_->part(hop.part).is_bundle(); });
  };
  std::vector<bool> by_ports(readings_.size());
  for (const Hypothesis& each : hypotheses) {
    const topology::Part& part = machine_->part(each.part);
    if (part.node < 0 || part.is_route() || each.cleared() || std::ranges::none_of(each.explains, stays_in_leaf))
      continue;
    for (const int i : each.explains) by_ports[i] = true;
    for (const Crossing& crossing : crossings_of(each.part)) {
      if (reading(crossing).collides) by_ports[crossing.reading] = true;
    }
  }
  std::erase_if(hypotheses, [&](const Hypothesis& each) {
    return machine_->part(each.part).is_bundle() &&
           std::ranges::all_of(each.explains, [&](int i) { return by_ports[i] || (*explained_)[i]; });
  });
}

bool Evidence::stands_out(const Reading& shortfall, const std::map<PartId, std::size_t>& culprits) const {
  const PartId route = shortfall.path->hops.front().part;
  for (const Hop& hop : shortfall.path->hops.subspan(1)) {
    const bool convicted = culprits.contains(hop.part);
    std::vector<double> others;
    for (const Crossing& each : crossings_of(hop.part)) {
      const bool alike = reading(each).case_id == shortfall.case_id && each.hop->way == hop.way;
      if (alike && (convicted || !(*explained_)[each.reading]) && reading(each).path->hops.front().part != route)
        others.push_back(reading(each).ratio);
    }
    // Only a part that is at fault, or near the tolerance, has figures on either side of what it explains.
    const double usual = median(std::move(others));
    if ((convicted || usual >= shortfall.warn_below) && shortfall.ratio > (1 - kAlike) * usual &&
        shortfall.bound == nullptr)
      return false;
  }
  return true;
}

}  // namespace fabricvet::judge
