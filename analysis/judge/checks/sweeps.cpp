#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "judge/checks/checks.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// Whose sizes are held against each other: in a live run all parts' together, in an import each job's or GPU's.
/// Groups of other numbers of ranks stand apart, since a size is rounded to their number.
using SweepPlace = std::tuple<decltype(Task{}.ends()), int>;

struct SweepPoint {
  std::size_t example = 0;
  std::vector<double> times_us;
};

/// The size is a case's last axis, so the sizes of one sweep follow each other here.
std::map<std::pair<SweepPlace, Case>, SweepPoint> points_of(const RunIndex& index) {
  std::map<std::pair<SweepPlace, int>, SweepPoint> by_id;
  for (const std::size_t each : index.current()) {
    const Measurement& row = index.row(each);
    if (row.task.attempt > 0 || !(row.time_us > 0) || index.crowded(0)) continue;
    const SweepPlace place =
        !index.has_plan() ? SweepPlace(row.task.ends(), row.ranks) : SweepPlace(Task{}.ends(), row.ranks);
    by_id.try_emplace({place, index.case_id(each)}, SweepPoint{each}).first->second.times_us.push_back(row.time_us);
  }
  std::map<std::pair<SweepPlace, Case>, SweepPoint> points;
  for (auto& [key, point] : by_id) points[{key.first, index.task(point.example).what}] = std::move(point);
  return points;
}

Finding hole_at(const RunIndex& index, std::size_t row, double time_us, double larger_us) {
  const Task& task = index.task(row);
  Finding finding{.severity = Severity::warn,
                  .code = "sweep-hole",
                  .part = PartKind::cluster,
                  .basis = Basis::peers,
                  .measured = time_us,
                  .expected = larger_us,
                  .unit = "us",
                  .action =
                      "Repeat this size. If it is still slow, try another NCCL_ALGO or NCCL_PROTO, and check the "
                      "network's eager and rendezvous limits.",
                  .row = static_cast<std::int64_t>(row)};
  finding.summary =
      fmt::format("{}{} has a dip at {}: it takes {} us, where a larger size takes {}.", describe(task.what),
                  !index.has_plan() ? " on " + index.machine().name_of_ends(task) : "", format_size(task.what.bytes),
                  format_figure(time_us), format_figure(larger_us));
  if (index.has_plan()) return finding;
  if (index.log_of(row) < 0) return finding;
  const Log& log = index.run().logs[index.log_of(row)];
  finding.logs = {index.log_of(row)};
  finding.nodes = nodes_of_log(index.inventory(), log);
  if (log.node >= 0) finding.part = PartKind::node;
  return finding;
}

}  // namespace

void check_sweeps(const RunIndex& index, std::vector<Finding>& findings) {
  const auto points = points_of(index);
  std::pair<SweepPlace, Case> sweep;
  double quickest_larger = kUnknown;
  std::set<std::pair<SweepPlace, Case>> told;
  for (auto each = points.rbegin(); each != points.rend(); ++each) {
    auto sizeless = each->first;
    sizeless.second.bytes = 0;
    if (sizeless != sweep) quickest_larger = kUnknown;
    sweep = sizeless;
    sizeless.second.in_place = false;  // One hole shows in both placements.
    const double time_us = median(each->second.times_us);
    if (time_us > thresholds::kHoleFactor * quickest_larger && time_us - quickest_larger > thresholds::kHoleUs &&
        told.insert(sizeless).second)
      findings.push_back(hole_at(index, each->second.example, time_us, quickest_larger));
    quickest_larger = std::fmin(quickest_larger, time_us);
  }
}

}  // namespace fabricvet::judge
