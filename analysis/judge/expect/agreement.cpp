// Another tool's figure is one timing and cannot be taken again, so the figures beside it in its log stand in for a
// retest: its repeats, its other placement and its neighbouring sizes.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "judge/expect/expect.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

constexpr double kBandBelow = 1 - thresholds::kUneven.warn;

/// The readings of one case between the same ends in one log, by size, and at each size the lowest first.
using Sweep = std::vector<std::vector<Reading*>>;

std::vector<Sweep> doubtful_sweeps(Readings& readings, const RunIndex& index) {
  std::vector<bool> doubtful(index.run().logs.size());
  for (const Reading& reading : readings) {
    if (!reading.sampled && reading.ratio < std::max(reading.warn_below, kBandBelow))
      doubtful[index.log_of(reading.row)] = true;
  }
  std::map<Task, std::map<std::int64_t, std::vector<Reading*>>> by_size;
  for (Reading& reading : readings) {
    if (reading.sampled || !doubtful[index.log_of(reading.row)]) continue;
    Task task = index.task(reading.row);
    task.what.in_place = false;
    const std::int64_t bytes = std::exchange(task.what.bytes, 0);
    by_size[task][bytes].push_back(&reading);
  }
  std::vector<Sweep> sweeps;
  for (auto& [task, sizes] : by_size) {
    Sweep& sweep = sweeps.emplace_back();
    for (auto& [bytes, alike] : sizes) {
      std::stable_sort(alike.begin(), alike.end(),
                       [](const Reading* a, const Reading* b) { return a->ratio < b->ratio; });
      sweep.push_back(std::move(alike));
    }
  }
  return sweeps;
}

/// An interrupt does not strike all the figures of two sizes in a row, so those get the tolerance of sampled ones.
void narrow_in_bands(const Sweep& sweep) {
  for (std::size_t size = 1; size < sweep.size(); ++size) {
    if (std::max(sweep[size - 1].back()->ratio, sweep[size].back()->ratio) >= kBandBelow) continue;
    for (const std::vector<Reading*>& alike : std::span(sweep).subspan(size - 1, 2)) {
      for (Reading* reading : alike) reading->warn_below = std::max(reading->warn_below, kBandBelow);
    }
  }
}

/// A shortfall is lone if it has figures beside it, and none shows even half of it.
void set_lone_ones_aside(const Sweep& sweep, std::vector<const Reading*>& lone) {
  for (std::size_t size = 0; size < sweep.size(); ++size) {
    const std::vector<Reading*>& alike = sweep[size];
    double beside = alike.size() > 1 ? alike[1]->ratio : kUnknown;
    if (size > 0) beside = std::fmin(beside, sweep[size - 1].front()->ratio);
    if (size + 1 < sweep.size()) beside = std::fmin(beside, sweep[size + 1].front()->ratio);
    Reading& lowest = *alike.front();
    if (!lowest.falls_short() || !(beside >= std::max(lowest.warn_below, std::sqrt(lowest.ratio)))) continue;
    if (lowest.is_lapse()) lone.push_back(&lowest);
    lowest.warn_below = lowest.fail_below = 0;
  }
}

void confirm_if_slow_throughout(const Sweep& sweep, const RunIndex& index) {
  std::vector<Reading*> large;
  for (const std::vector<Reading*>& alike : sweep) {
    if (index.steadiness(alike.front()->row) <= Steadiness::loaded)
      large.insert(large.end(), alike.begin(), alike.end());
  }
  const auto is_slow = [](const Reading* reading) {
    return reading->falls_short() && std::cmp_greater_equal(reading->peers, thresholds::kNodesForPositions);
  };
  if (large.size() < 2 || !std::all_of(large.begin(), large.end(), is_slow)) return;
  for (Reading* reading : large) reading->confirmed = true;
}

}  // namespace

void weigh_single_timings(const RunIndex& index, Readings& readings, std::vector<const Reading*>& lone) {
  const std::vector<Log>& logs = index.run().logs;
  if (logs.empty()) return;
  std::map<std::string_view, std::set<std::tuple<int, int, int>>> with_settings;  // The nodes or groups that had them.
  const auto node_of = [&](int rank) { return rank < 0 ? -1 : index.layout().node_of(rank); };
  for (const std::size_t row : index.figures()) {
    const Task& task = index.task(row);
    with_settings[logs[index.log_of(row)].settings].emplace(node_of(task.src), node_of(task.dst), task.group);
  }
  for (const Sweep& sweep : doubtful_sweeps(readings, index)) {
    narrow_in_bands(sweep);
    set_lone_ones_aside(sweep, lone);
    // Settings of its own would slow a run throughout as well.
    if (with_settings[logs[index.log_of(sweep.front().front()->row)].settings].size() >= thresholds::kNodesForPositions)
      confirm_if_slow_throughout(sweep, index);
  }
}

}  // namespace fabricvet::judge
