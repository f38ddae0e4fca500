// Which rows to take again, and with whom.

#include <algorithm>
#include <set>

#include "judge/locate/locate.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using namespace thresholds;

/// Marks the ends of the row whose nodes hold one of the parts.
void doubt_ends(Suspect& suspect, const std::vector<PartId>& parts, const RunIndex& index) {
  const Task& task = index.task(suspect.row);
  if (task.what.test != Test::net) return;
  for (const PartId part : parts) {
    suspect.src_in_doubt |= index.machine().part(part).node == index.layout().node_of(task.src);
    suspect.dst_in_doubt |= index.machine().part(part).node == index.layout().node_of(task.dst);
  }
}

/// For the culprit and each of its alternatives, the plain row that crosses it and the fewest of the others.
std::set<std::size_t> separating_rows(const Culprit& culprit, const RunIndex& index) {
  std::set<PartId> candidates(culprit.alternatives.begin(), culprit.alternatives.end());
  candidates.insert(culprit.part);
  const auto is_candidate = [&](const topology::Hop& hop) {
    return hop.way == culprit.telling().hop.way && candidates.contains(hop.part);
  };
  std::map<PartId, std::tuple<std::ptrdiff_t, float, std::size_t>> best;
  for (const std::size_t row : index.figures()) {
    if (index.steadiness(row) != Steadiness::plain || index.task(row).attempt > 0) continue;
    const std::span<const topology::Hop> hops = index.traffic().path(row).hops;
    for (const topology::Hop& hop : hops) {
      if (!is_candidate(hop)) continue;
      const std::tuple choice(std::count_if(hops.begin(), hops.end(), is_candidate), -hop.gbps, row);
      auto& known = best.try_emplace(hop.part, choice).first->second;
      known = std::min(known, choice);
    }
  }
  std::set<std::size_t> rows;
  for (const auto& [part, choice] : best) rows.insert(std::get<2>(choice));
  return rows;
}

/// Whether a port has been slow only where a bad uplink could have been the cause, and has had no retest.
bool is_seen_only_across_leaves(const Culprit& culprit, const RunIndex& index) {
  const auto is_planned_across = [&](const Reading* each) {
    const Task& task = index.task(each->row);
    return each->path->opaque || (task.attempt == 0 && index.machine().crosses_leaves(task));
  };
  return index.machine().part(culprit.part).type == topology::PartType::port &&
         !culprit.telling().typical->path->opaque && std::ranges::all_of(culprit.readings, is_planned_across);
}

/// Loaded transfers over the links that a library may have used for the reading, whose paths are known.
std::set<std::size_t> transfers_beneath(const Reading& opaque, const RunIndex& index) {
  const Task& task = index.task(opaque.row);
  const int node = index.machine().part(opaque.path->hops.front().part).node;
  std::map<int, std::size_t> in_round;
  for (const std::size_t row : index.figures()) {
    const Task& each = index.task(row);
    if (index.steadiness(row) != Steadiness::loaded || index.traffic().path(row).opaque || in_round.size() == 2)
      continue;
    const bool fits = node >= 0 ? each.what.test == Test::p2p && index.layout().node_of(each.src) == node
                                : each.what.test == Test::net && (task.src < 0 || each.src == task.src);
    if (fits) in_round.try_emplace(each.round, row);
  }
  std::set<std::size_t> rows;
  for (const auto& [round, row] : in_round) rows.insert(row);
  return rows;
}

/// How many more figures would tell a part that is steadily slow from one that is slow at times.
int figures_lacking(const Culprit& culprit) {
  const Level& level = culprit.telling();
  if (!(level.typical->ratio > 0)) return 0;
  if (level.recovers) return (level.cleared ? kFiguresAgainstBetter : kFiguresToConvict) - level.figures;
  // It has never been sound, so its slow rounds count in any case, and however they differ.
  std::set<int> moments;
  for (const Reading* each : culprit.readings) {
    if (each->is_lapse() && !each->path->opaque) moments.insert(each->moment);
  }
  return kFiguresToConvict - std::max(level.figures, static_cast<int>(moments.size()));
}

}  // namespace

void add_suspects(const Locator& locator, const RunIndex& index, std::vector<Suspect>& suspects,
                  const std::vector<PartId>& failed) {
  if (index.is_soak() || !index.has_plan()) return;
  const topology::Machine& machine = index.machine();
  std::map<int, int> retests;  // By series.
  for (const std::size_t row : index.figures()) {
    if (index.task(row).attempt > 0) ++retests[index.series_id(row)];
  }
  std::vector<const Reading*> lapses = locator.lapses();
  std::vector<const Reading*> collisions;
  std::size_t ambiguous = 0;
  std::set<std::size_t> separating;
  std::set<const Reading*> widely_explained;
  for (const Culprit& culprit : locator.culprits()) {
    const topology::Part& part = machine.part(culprit.part);
    if (culprit.levels.empty() || (part.node >= 0 && std::ranges::count(failed, culprit.part) > 0)) continue;
    const Level& level = culprit.telling();
    if (part.node < 0 && !culprit.members.empty())
      widely_explained.insert(culprit.readings.begin(), culprit.readings.end());
    if (level.typical->witness && level.typical->plain && !culprit.alternatives.empty() && ambiguous++ == 0)
      suspects.push_back({.row = level.typical->row, .repeats = 0, .leaves_in_doubt = true});
    if (culprit.moments > 0 && level.typical->path->opaque && level.typical->ratio > 0 && ambiguous++ < kMostFollowedUp)
      separating.merge(transfers_beneath(*level.typical, index));
    if ((level.exposed && part.node >= 0) || is_seen_only_across_leaves(culprit, index)) {
      const bool out = level.hop.way == topology::Way::out;
      suspects.push_back({level.typical->row, 0, out, !out});
    } else if (part.is_route() && level.typical->collides) {
      if (!level.repeated && !level.typical->path->opaque) collisions.push_back(level.typical);
    } else if (culprit.moments > 0 && level.typical->ratio > 0) {
      if (part.is_route()) lapses.push_back(level.typical);  // It may yet recur with another partner.
      if (!culprit.alternatives.empty() && ambiguous++ < kMostFollowedUp)
        separating.merge(separating_rows(culprit, index));
    } else if (level.typical->ratio > 0 || part.is_route()) {
      const int lacking = figures_lacking(culprit);
      const bool tried = level.repeated && retests[level.typical->series] >= lacking;
      Suspect suspect{level.typical->row, tried ? 0 : std::max(1, lacking)};
      if (part.is_route()) doubt_ends(suspect, culprit.alternatives, index);
      if (suspect.repeats > 0 || suspect.src_in_doubt || suspect.dst_in_doubt) suspects.push_back(suspect);
    }
    // A limit holds for each row, so each that breaks one needs its own retest.
    for (const Reading* reading : culprit.readings) {
      const bool close_call = reading->bound != nullptr && reading->ratio > 1 - index.criteria().warn;
      if (close_call && !reading->repeated) suspects.push_back({reading->row});
    }
  }
  for (const Doubt& doubt : locator.doubts()) {
    if (!widely_explained.contains(doubt.reading))
      suspects.push_back({doubt.reading->row, 0, doubt.way == topology::Way::out, doubt.way == topology::Way::in});
  }
  for (const std::size_t row : separating) {
    if (retests[index.series_id(row)] < kMostRepeats) suspects.push_back({row, kRepeatsOfLapse});
  }
  const auto follow_up = [&](std::vector<const Reading*> readings, int repeats, bool with_others) {
    std::stable_sort(readings.begin(), readings.end(), [](const Reading* a, const Reading* b) {
      return std::pair(!a->plain, a->ratio) < std::pair(!b->plain, b->ratio);
    });
    std::set<PartId> seen;
    for (const Reading* reading : readings) {
      const bool is_new = seen.size() < kMostFollowedUp && seen.insert(reading->path->hops.front().part).second;
      if (is_new && retests[reading->series] < kMostRepeats)
        suspects.push_back({reading->row, repeats, with_others, with_others});
    }
  };
  follow_up(collisions, 2, false);
  follow_up(lapses, kRepeatsOfLapse, true);
}

}  // namespace fabricvet::judge
