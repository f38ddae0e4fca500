// Which rows to take again, and with whom.

#include <algorithm>
#include <set>

#include "judge/locate/locate.hpp"

namespace fabricvet::judge {
namespace {

// A lapse is looked for so many times in each attempt, and in all. One that comes three times in ten then recurs.
constexpr int kRepeatsOfLapse = 8;
constexpr int kMostRepeats = 16;
// Lapses and collisions may be many, and the worst stand for the rest.
constexpr std::size_t kMostFollowedUp = 16;

/// Marks the ends of the row whose nodes hold one of the parts.
void doubt_ends(Suspect& suspect, const std::vector<PartId>& parts, const RunIndex& index) {
  const Task& task = index.task(suspect.row);
  if (task.what.test != Test::net) return;
  for (const PartId part : parts) {
    suspect.src_in_doubt |= index.machine().part(part).node == index.layout().node_of(task.src);
    suspect.dst_in_doubt |= index.machine().part(part).node == index.layout().node_of(task.dst);
  }
}

}  // namespace

void add_suspects(const Locator& locator, const RunIndex& index, std::vector<Suspect>& suspects) {
  if (index.is_soak() || !index.has_plan()) return;
  const topology::Machine& machine = index.machine();
  std::map<int, int> retests;  // By series.
  for (const std::size_t row : index.figures()) {
    if (index.task(row).attempt > 0) ++retests[index.series_id(row)];
  }
  std::vector<const Reading*> lapses = locator.lapses();
  std::vector<const Reading*> collisions;
  std::set<const Reading*> widely_explained;
  for (const Culprit& culprit : locator.culprits()) {
    if (culprit.levels.empty()) continue;
    const Level& level = culprit.telling();
    const topology::Part& part = machine.part(culprit.part);
    if (part.node < 0 && !part.is_route()) widely_explained.insert(culprit.readings.begin(), culprit.readings.end());
    if (part.is_route() && level.typical->collides) {
      if (!level.repeated) collisions.push_back(level.typical);
    } else if (culprit.moments > 0 && level.typical->ratio > 0) {
      if (part.is_route()) lapses.push_back(level.typical);  // It may yet recur with another partner.
    } else if (level.typical->ratio > 0 || part.is_route()) {
      // A route rests on few figures, so it gets two more.
      Suspect suspect{level.typical->row, level.repeated ? 0 : part.is_route() ? 2 : 1};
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
