#include "judge/locate/locate.hpp"

#include <algorithm>
#include <queue>
#include <set>

#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using topology::Hop;
using topology::Machine;

/// Where the path crosses the part, or a member of that group; null if it does not.
const Hop* hop_through(const Machine& machine, PartId part, const topology::Path& path) {
  for (const Hop& hop : path.hops) {
    if (hop.part == part || machine.group_of(hop.part, machine.part(part).extent) == part) return &hop;
  }
  return nullptr;
}

Severity severity_of(const Culprit& culprit) { return culprit.presumed ? Severity::fail : culprit.telling().severity; }

/// Whether a failure of the first would exclude its node, though the fault may be outside that.
bool is_in_doubt(const std::vector<const Hypothesis*>& twins, const Machine& machine) {
  const int node = machine.part(twins.front()->part).node;
  const auto is_outside = [&](const Hypothesis* twin) { return machine.part(twin->part).node != node; };
  return node >= 0 && std::any_of(twins.begin(), twins.end(), is_outside);
}

/// A group says nothing that its members do not, where they are candidates themselves.
std::vector<const Hypothesis*> without_needless_groups(const std::vector<const Hypothesis*>& twins,
                                                       const Machine& machine) {
  std::vector<const Hypothesis*> needed;
  for (const Hypothesis* twin : twins) {
    const auto is_member = [&](const Hypothesis* other) {
      return other != twin && machine.group_of(other->part, machine.part(twin->part).extent) == twin->part;
    };
    if (std::none_of(twins.begin(), twins.end(), is_member)) needed.push_back(twin);
  }
  return needed;
}

/// The part of a hypothesis that no other has taken. Any bundle that a witness crossed may be its cause, so one that is
/// taken tells the others nothing.
Hypothesis remainder_of(Hypothesis hypothesis, const std::vector<int>& covers,
                        std::span<const Reading* const> readings) {
  std::erase_if(hypothesis.explains, [&](int each) { return covers[each] > 0; });
  hypothesis.levels.front().typical = readings[hypothesis.explains.front()];
  return hypothesis;
}

}  // namespace

void Culprit::add(const Level& level) {
  const bool graver = levels.empty() || std::pair(level.severity, level.unconfirmed) >
                                            std::pair(telling().severity, telling().unconfirmed);
  levels.insert(graver ? levels.begin() : levels.end(), level);
}

Locator::Locator(const Machine& machine, bool failures, std::vector<std::array<float, 2>> carried)
    : machine_(&machine), failures_(failures), carried_(std::move(carried)) {
  carried_.resize(machine.parts());
}

Culprit& Locator::add(Culprit culprit) {
  const topology::Part& part = machine_->part(culprit.part);
  const bool is_split = !culprit.groups.empty();
  if (!is_split) places_.emplace(culprit.part, culprits_.size());
  const int node = part.has_two_ends() ? machine_->part(part.members.front()).node : part.node;
  in_node_[is_split ? -1 : node].push_back(culprits_.size());
  return culprits_.emplace_back(std::move(culprit));
}

void Locator::remove(const std::set<PartId>& parts) {
  places_.clear();
  in_node_.clear();
  for (Culprit& each : std::exchange(culprits_, {})) {
    if (!parts.contains(each.part)) add(std::move(each));
  }
}

Culprit& Locator::culprit_for(PartId part) {
  return places_.contains(part) ? culprits_[places_.at(part)] : add({part});
}

bool Locator::is_faulty(PartId part) const {
  return places_.contains(part) && severity_of(culprits_[places_.at(part)]) > Severity::info;
}

void Locator::presume(PartId part) { culprit_for(part).presumed = true; }

void Locator::explain(std::span<const Reading* const> readings) {
  readings_ = readings;
  explained_.assign(readings.size(), false);
  const auto is_done = [&] {
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (!explained_[i] && readings[i]->falls_short()) return false;
    }
    return true;
  };
  sweep(failures_);
  if (is_done()) return;
  const Evidence evidence(*machine_, readings, carried_, explained_);
  if (const std::optional<Hypothesis> split = failures_ ? std::nullopt : evidence.split())
    return explain_beside(*split);
  // A part that has never carried more is the likelier cause. A route is the last resort, since it explains any row.
  const auto by_chance = [&](const Hypothesis& each) { return evidence.is_coincidence(each); };
  std::vector<Hypothesis> at_times = evidence.at_times(failures_);
  std::erase_if(at_times, by_chance);
  // A part that is slow at times makes others look steadily slow, in the cases where it was unlucky.
  std::vector<Hypothesis> lacking;
  std::set<PartId> varying;
  for (const Hypothesis& each : at_times) {
    const topology::Part& part = machine_->part(each.part);
    if (failures_ ? !part.is_bundle() : part.extent > topology::Extent::node) continue;
    lacking.push_back(each);
    varying.insert(each.part);
  }
  std::vector<Hypothesis> cleared;
  for (Hypothesis& each : evidence.steady()) {
    if (varying.contains(each.part) || by_chance(each)) continue;
    const bool route = machine_->part(each.part).is_route();
    if (route || each.cleared()) cleared.push_back(each);
    if (route || !each.cleared()) lacking.push_back(std::move(each));
  }
  note_doubts(lacking);
  cover(lacking, nullptr);
  sweep(true);
  // What a steady fault accounts for cannot tell the two ends of a link apart.
  if (is_done()) return;
  if (!failures_ && !at_times.empty()) {
    at_times = evidence.at_times(false);
    std::erase_if(at_times, by_chance);
    for (Hypothesis& each : at_times) std::erase_if(each.explains, [&](int i) { return explained_[i]; });
    std::erase_if(at_times, [](const Hypothesis& each) { return each.explains.empty(); });
  }
  cover(at_times, nullptr);
  cover(cleared, nullptr);
  std::vector<Hypothesis> mostly_slow = failures_ ? std::vector<Hypothesis>() : evidence.mostly_slow();
  std::erase_if(mostly_slow, by_chance);
  cover(mostly_slow, nullptr);
  sweep(true);
  cover(lacking, &evidence);
  cover(at_times, &evidence);
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (!explained_[i] && readings[i]->is_lapse()) lapses_.push_back(readings[i]);
  }
}

/// What crosses a split says nothing of its ends, so the rest is explained without it.
void Locator::explain_beside(const Hypothesis& split) {
  Culprit& culprit =
      add({.part = split.part, .members = split.members, .levels = split.levels, .groups = split.groups});
  for (const int i : split.explains) culprit.readings.push_back(readings_[i]);
  std::vector<const Reading*> rest;
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    const PartId route = readings_[i]->path->hops.front().part;
    if (!explained_[i] && !std::binary_search(split.members.begin(), split.members.end(), route))
      rest.push_back(readings_[i]);
  }
  explain(rest);
}

bool Locator::may_slow(const Culprit& culprit, const topology::Path& path) const {
  const auto may_slow_it = [&](PartId part) { return machine_->may_slow(part, path); };
  if (culprit.is_witnessed() && std::ranges::any_of(culprit.alternatives, may_slow_it)) return true;
  if (culprit.groups.empty()) return may_slow_it(culprit.part);
  const auto is_visited = [&](const std::set<int>& nodes) {
    return std::any_of(path.hops.begin(), path.hops.end(),
                       [&](const Hop& hop) { return nodes.contains(machine_->part(hop.part).node); });
  };
  return path.opaque ? std::count_if(culprit.groups.begin(), culprit.groups.end(), is_visited) > 1
                     : std::binary_search(culprit.members.begin(), culprit.members.end(), path.hops.front().part);
}

/// Gives each open shortfall to a culprit that accounts for it. `generously`, one that has failed accounts for any.
void Locator::sweep(bool generously) {
  Taken taken;
  for (std::size_t i = 0; i < readings_.size() && !culprits_.empty(); ++i) {
    const Reading& shortfall = *readings_[i];
    if (explained_[i] || !shortfall.falls_short()) continue;
    // Any number of MPI's ranks may have crowded onto a bad port.
    const bool by_unknown_ports =
        shortfall.path->opaque && machine_->part(shortfall.path->hops.front().part).has_two_ends();
    const auto takes = [&](std::size_t place) {
      const Culprit& culprit = culprits_[place];
      // Collisions are no excuse for a flow over every path.
      const auto is_beyond = [&](const Reading& own) {
        return own.by != shortfall.by || (own.collides && shortfall.on_every_path);
      };
      if (severity_of(culprit) == Severity::info && is_beyond(*culprit.telling().typical)) return false;
      // Of a part that is slow only at times, the good rounds clear neither way.
      const bool any_way = shortfall.path->opaque || culprit.moments > 0 || !culprit.groups.empty();
      const Hop* through = any_way ? nullptr : hop_through(*machine_, culprit.part, *shortfall.path);
      const auto accounts = [&](const Level& level) { return level.accounts_for(shortfall, through); };
      // A collective may break a limit by more than the part can account for, and would do so after the repair too.
      const bool any_size = culprit.presumed || culprit.is_witnessed() ||
                            ((generously || by_unknown_ports) && (failures_ || severity_of(culprit) == Severity::fail));
      const bool enough = (any_size && (by_unknown_ports || !shortfall.path->opaque || shortfall.bound == nullptr)) ||
                          std::any_of(culprit.levels.begin(), culprit.levels.end(), accounts);
      if (!enough || !may_slow(culprit, *shortfall.path)) return false;
      taken[{place, shortfall.by}].push_back(&shortfall);
      return true;
    };
    const auto is_taken_in = [&](int node) {
      const auto found = in_node_.find(node);
      return found != in_node_.end() && std::any_of(found->second.begin(), found->second.end(), takes);
    };
    int last = -1;
    const auto is_taken_at = [&](const Hop& hop) {
      const int node = machine_->part(hop.part).node;
      return node >= 0 && std::exchange(last, node) != node && is_taken_in(node);
    };
    explained_[i] =
        std::any_of(shortfall.path->hops.begin(), shortfall.path->hops.end(), is_taken_at) || is_taken_in(-1);
  }
  add_levels(taken);
}

/// What another yardstick says of a culprit counts too, and may be graver.
void Locator::add_levels(Taken& taken) {
  std::vector<std::pair<Culprit*, const Reading*>> typicals;
  std::map<int, const Reading*> latest;  // Of their series.
  for (auto& [key, shortfalls] : taken) {
    Culprit& culprit = culprits_[key.first];
    culprit.readings.insert(culprit.readings.end(), shortfalls.begin(), shortfalls.end());
    const auto is_told = [by = key.second](const Level& level) { return level.typical->by == by; };
    if (std::any_of(culprit.levels.begin(), culprit.levels.end(), is_told)) continue;
    const int worst_case =
        (*std::min_element(shortfalls.begin(), shortfalls.end(), [](const Reading* a, const Reading* b) {
          return std::pair(!a->plain, a->ratio) < std::pair(!b->plain, b->ratio);
        }))->case_id;
    std::erase_if(shortfalls, [&](const Reading* each) { return each->case_id != worst_case; });
    const auto middle = shortfalls.begin() + std::ssize(shortfalls) / 2;
    std::nth_element(shortfalls.begin(), middle, shortfalls.end(),
                     [](const Reading* a, const Reading* b) { return a->ratio < b->ratio; });
    typicals.emplace_back(&culprit, *middle);
    latest.emplace((*middle)->series, *middle);
  }
  for (const Reading* each : readings_.first(latest.empty() || failures_ ? 0 : readings_.size())) {
    const auto found = each->repeated ? latest.find(each->series) : latest.end();
    if (found != latest.end() && each->row > found->second->row) found->second = each;
  }
  for (const auto& [culprit, typical] : typicals) {
    // What is slow only at times or on some paths, or was sound when retested, breaks a floor only at times. A contract
    // is broken all the same.
    const bool at_times = culprit->moments > 0 || culprit->is_witnessed() || !latest.at(typical->series)->falls_short();
    const Severity most = at_times && typical->bound == nullptr ? Severity::warn : Severity::fail;
    culprit->add({.typical = typical,
                  .severity = std::min(most, typical->level()),
                  .repeated = true,
                  .keeps = culprit->presumed && typical->by == Yardstick::peers ? typical->ratio : HUGE_VAL});
  }
}

/// Those that explain all that this one does. The one to name comes first: the likeliest, but none inside a node unless
/// all are inside that node, since a failure there excludes it.
std::vector<const Hypothesis*> Locator::twins_of(const Hypothesis& hypothesis,
                                                 const std::map<PartId, const Hypothesis*>& all) const {
  std::vector<const Hypothesis*> twins;
  const auto consider = [&](PartId part) {
    const auto found = all.find(part);
    if (found == all.end() || std::find(twins.begin(), twins.end(), found->second) != twins.end()) return;
    const std::vector<int>& explains = found->second->explains;
    if (std::includes(explains.begin(), explains.end(), hypothesis.explains.begin(), hypothesis.explains.end()))
      twins.push_back(found->second);
  };
  const Reading* example = readings_[hypothesis.explains.front()];
  if (const Reading* typical = hypothesis.levels.front().typical; typical->falls_short()) example = typical;
  const auto plain = std::find_if(hypothesis.explains.begin(), hypothesis.explains.end(),
                                  [&](int each) { return readings_[each]->plain; });
  if (!example->plain && plain != hypothesis.explains.end()) example = readings_[*plain];
  for (const Hop& hop : example->path->hops) {
    consider(hop.part);
    // A floor is that of the link, so all such links of a node come before what lies behind them.
    if (example->by == Yardstick::floor && !example->plain)
      consider(machine_->group_of(hop.part, topology::Extent::node));
  }
  for (const topology::Extent extent :
       {topology::Extent::node, topology::Extent::rack, topology::Extent::position, topology::Extent::cluster}) {
    for (const Hop& hop : example->path->hops) consider(machine_->group_of(hop.part, extent));
  }
  // What did not fail leaves no trace among stalls, so nothing would clear a group's other members.
  if (failures_) twins = without_needless_groups(twins, *machine_);
  // A route that explains more has had more rounds to be unlikely in, and is no worse for that.
  const auto likelihood = [&](const Hypothesis* twin) {
    return machine_->part(twin->part).is_route() && twin->explains.size() > hypothesis.explains.size()
               ? hypothesis.likelihood()
               : twin->likelihood();
  };
  double likeliest = -HUGE_VAL;
  for (const Hypothesis* twin : twins) likeliest = std::max(likeliest, likelihood(twin));
  std::erase_if(
      twins, [&](const Hypothesis* twin) { return likelihood(twin) < likeliest + std::log(thresholds::kCoincidence); });
  const auto node_of = [&](const Hypothesis* twin) { return machine_->part(twin->part).node; };
  if (!failures_ && likeliest < 0) {
    std::stable_sort(twins.begin(), twins.end(),
                     [&](const Hypothesis* a, const Hypothesis* b) { return likelihood(a) > likelihood(b); });
  } else if (std::any_of(twins.begin(), twins.end(),
                         [&](const Hypothesis* twin) { return node_of(twin) != node_of(twins.front()); })) {
    std::stable_partition(twins.begin(), twins.end(), [&](const Hypothesis* twin) { return node_of(twin) < 0; });
  }
  // Uplinks that are at fault in one case spare those at the other end in the next.
  std::stable_partition(twins.begin(), twins.end(), [&](const Hypothesis* twin) {
    return machine_->part(twin->part).is_bundle() && is_faulty(twin->part);
  });
  return twins;
}

/// Whether a part is accused only by transfers between two nodes, so that the fault may as well lie between them. That
/// is no excuse for uplinks, unless they fail that pair and carry others.
bool Locator::rests_on_one_partner(const Hypothesis& hypothesis, const std::vector<int>& covers) const {
  std::set<int> nodes;
  for (const int each : hypothesis.explains) {
    // Against a part that has carried more, a shortfall in a case in which it is sound is no second witness.
    const auto is_of_its_case = [&](const Level& level) { return level.typical->case_id == readings_[each]->case_id; };
    if (hypothesis.moments > 0
            ? covers[each] > 0
            : !failures_ && hypothesis.cleared() && std::ranges::none_of(hypothesis.levels, is_of_its_case))
      continue;
    const std::span<const Hop> hops = readings_[each]->path->hops;
    if (machine_->part(hops.front().part).node >= 0 || nodes.size() > 3) return false;
    for (const Hop& hop : hops) nodes.insert(machine_->part(hop.part).node);
  }
  const bool carries_others = failures_ && hypothesis.slow_moments < hypothesis.moments;
  return (machine_->part(hypothesis.part).node >= 0 || carries_others) && nodes.size() - nodes.count(-1) == 2;
}

/// Takes the hypothesis that explains most of what is open, until none explains any. Routes are taken only if there is
/// evidence `for_routes`; until then, what a route would explain as well stays open.
void Locator::cover(const std::vector<Hypothesis>& hypotheses, const Evidence* for_routes) {
  std::vector<int> covers(explained_.begin(), explained_.end());
  const auto open_in = [&](const Hypothesis& each) {
    return std::count_if(each.explains.begin(), each.explains.end(), [&](int i) { return covers[i] == 0; });
  };
  std::map<PartId, const Hypothesis*> by_part;
  std::priority_queue<std::tuple<std::ptrdiff_t, std::size_t, PartId>> queue;
  for (const Hypothesis& each : hypotheses) {
    by_part[each.part] = &each;
    if (for_routes == nullptr || machine_->part(each.part).is_route())
      queue.emplace(open_in(each), each.explains.size(), -each.part);
  }
  std::vector<std::vector<const Hypothesis*>> taken;
  while (!queue.empty() && std::get<0>(queue.top()) > 0) {
    const auto [counted_open, size, key] = queue.top();
    queue.pop();
    const Hypothesis& next = *by_part[-key];
    if (const std::ptrdiff_t open = open_in(next); open < counted_open) {
      queue.emplace(open, size, key);
      continue;
    }
    const bool is_witnessed = next.levels.front().typical->witness;
    std::vector<const Hypothesis*> twins =
        is_witnessed ? twins_of(remainder_of(next, covers, readings_), by_part) : twins_of(next, by_part);
    if (for_routes != nullptr) {
      std::erase(twins, &next);
      twins.insert(twins.begin(), &next);
      std::stable_partition(twins.begin(), twins.end(),
                            [&](const Hypothesis* twin) { return distrusted_.contains(twin->part); });
      const Reading& typical = *next.levels.front().typical;
      if (!failures_ && twins.size() == 1 && !for_routes->stands_out(typical, places_)) continue;
      // A faulty end is the likelier cause of a route's bad moments, in either direction.
      const auto is_at_fault = [&](const Hop& hop) { return is_faulty(hop.part); };
      if (!failures_ && next.moments > 0 && std::ranges::any_of(typical.path->hops.subspan(1), is_at_fault)) continue;
    } else if (twins.empty() || machine_->part(twins.front()->part).is_route() ||
               rests_on_one_partner(*twins.front(), covers) || (failures_ && is_in_doubt(twins, *machine_))) {
      continue;
    }
    for (const int i : twins.front()->explains) ++covers[i];
    taken.push_back(std::move(twins));
  }
  // A healthy part whose partners were all slow may have been taken before them.
  std::set<PartId> unfounded;
  for (const std::vector<const Hypothesis*>& twins : taken) {
    // It must itself be slow in a case of which it alone explains something.
    std::vector<const Reading*> own;
    for (const int i : twins.front()->explains) {
      if (covers[i] == 1) own.push_back(readings_[i]);
    }
    std::vector<Level> levels = twins.front()->levels;
    std::erase_if(levels, [&](const Level& level) {
      const auto bears_it_out = [&](const Reading* each) {
        return each->case_id == level.typical->case_id &&
               (level.typical->collides || !each->collides || each->path->opaque);
      };
      return std::ssize(own) < twins.front()->fewest ||
             (twins.front()->moments == 0 && std::ranges::none_of(own, bears_it_out));
    });
    if (!levels.empty()) {
      convict(twins, levels);
    } else {
      for (const int i : twins.front()->explains) --covers[i];
      if (!own.empty()) unfounded.insert(twins.front()->part);
    }
  }
  if (unfounded.empty()) return;
  // What they had taken is open again.
  std::vector<Hypothesis> rest = hypotheses;
  std::erase_if(rest, [&](const Hypothesis& each) { return unfounded.contains(each.part); });
  cover(rest, for_routes);
}

void Locator::convict(const std::vector<const Hypothesis*>& twins, const std::vector<Level>& levels) {
  const Hypothesis& named = *twins.front();
  Culprit& culprit = culprit_for(named.part);
  const bool is_new = culprit.levels.empty();
  for (Level level : levels) {
    if (!failures_ && is_in_doubt(twins, *machine_)) level.severity = std::min(level.severity, Severity::warn);
    culprit.add(level);
  }
  for (const int i : named.explains) {
    if (!explained_[i]) culprit.readings.push_back(readings_[i]);
    explained_[i] = true;
  }
  if (!is_new) return;
  culprit.members = named.members;
  culprit.slow_moments = named.slow_moments;
  culprit.moments = named.moments;
  for (const Hypothesis* twin : without_needless_groups(twins, *machine_)) {
    if (twin != &named) culprit.alternatives.push_back(twin->part);
  }
}

void Locator::note_doubts(const std::vector<Hypothesis>& hypotheses) {
  std::vector<bool> suspected(machine_->parts());
  for (const Hypothesis& each : hypotheses) suspected[each.part] = machine_->part(each.part).node >= 0;
  for (const Hypothesis& each : hypotheses) {
    const topology::Part& part = machine_->part(each.part);
    if (!suspected[each.part] || !each.members.empty() || part.is_route()) continue;
    std::set<PartId> sound_partners;
    bool inside_node = false;
    for (const int i : each.explains) {
      const std::span<const Hop> hops = readings_[i]->path->hops;
      inside_node = inside_node || machine_->part(hops.front().part).node >= 0;
      const auto is_rival = [&](const Hop& hop) {
        return suspected[hop.part] && machine_->part(hop.part).node != part.node;
      };
      if (std::none_of(hops.begin(), hops.end(), is_rival)) sound_partners.insert(hops.front().part);
    }
    if (inside_node || sound_partners.size() > 1) continue;
    for (const Level& level : each.levels) {
      if (&level == &each.levels.front() || level.typical->case_id == each.levels.front().typical->case_id)
        doubts_.push_back({level.typical, level.hop.way});
    }
  }
}

}  // namespace fabricvet::judge
