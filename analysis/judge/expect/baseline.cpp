// A run against an earlier one. GPUs are matched by node name and index.

#include <algorithm>
#include <cmath>
#include <map>

#include "judge/expect/norms.hpp"
#include "judge/judge.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

/// The ranks that stand for a task: its ends, or a collective's first and last member by name.
std::pair<int, int> ends_of(const RunIndex& index, const Task& task) {
  if (task.what.test != Test::collective) return {task.src, task.dst};
  const std::vector<int> members = index.layout().members(task);
  if (members.empty()) return {0, 0};
  const auto [first, last] = std::minmax_element(members.begin(), members.end(), [&](int a, int b) {
    return std::tie(index.node_of(a).name, index.rank(a).gpu) < std::tie(index.node_of(b).name, index.rank(b).gpu);
  });
  return {*first, *last};
}

std::string_view name_of_port(const RunIndex& index, int port) {
  return port < 0 ? std::string_view() : index.inventory().nics[port].name;
}

}  // namespace

std::vector<int> match_baseline(const RunIndex& index) {
  std::map<std::pair<std::string, int>, int> indices;
  const std::vector<BaselineGpu>& parts = index.run().baseline.parts;
  for (int i = 0; i < std::ssize(parts); ++i) indices[{parts[i].node, parts[i].gpu}] = i;
  std::vector<int> matches;
  // Most logs do not name their machine, so two imports of one machine are named after their files.
  const bool one_machine =
      !index.has_plan() && index.layout().nodes() == 1 && !parts.empty() && parts.front().node == parts.back().node;
  for (int rank = 0; rank < index.layout().ranks(); ++rank) {
    const auto found =
        indices.find({one_machine ? parts.front().node : index.node_of(rank).name, index.rank(rank).gpu});
    matches.push_back(found == indices.end() ? -1 : found->second);
  }
  return matches;
}

bool is_other_model(std::string_view a, std::string_view b) {
  return !a.empty() && !b.empty() && !a.ends_with(b) && !b.ends_with(a);
}

Baseline baseline_of(const Run& earlier, const std::string& name) {
  const Criteria none;
  const RunIndex index(earlier, none);
  Baseline baseline{name};
  for (int rank = 0; rank < index.layout().ranks(); ++rank) {
    baseline.parts.push_back(
        {index.node_of(rank).name, index.rank(rank).gpu, index.rank(rank).uuid, index.rank(rank).model});
  }
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    const auto [src, dst] = ends_of(index, row.task);
    baseline.figures.push_back({row.task.what, src, dst, row.ranks, figure_of(row),
                                std::string(name_of_port(index, row.task.src_port)),
                                std::string(name_of_port(index, row.task.dst_port))});
  }
  return baseline;
}

Readings against_baseline(const RunIndex& index) {
  const Baseline& baseline = index.run().baseline;
  if (baseline.figures.empty()) return {};
  std::map<std::tuple<int, int, int, Case, std::string_view, std::string_view>, std::vector<double>> earlier;
  for (const BaselineFigure& each : baseline.figures) {
    if (each.figure > 0)
      earlier[{each.src, each.dst, each.ranks, each.what, each.src_nic, each.dst_nic}].push_back(each.figure);
  }
  std::vector<int> matches = match_baseline(index);
  for (int rank = 0; rank < std::ssize(matches); ++rank) {
    int& match = matches[rank];
    if (match >= 0 && is_other_model(baseline.parts[match].model, index.rank(rank).model)) match = -1;
  }
  Readings readings;
  std::map<int, std::vector<double>> changes;  // By case.
  for (const std::size_t row : index.figures()) {
    const Task& task = index.task(row);
    const auto [src, dst] = ends_of(index, task);
    const auto found = earlier.find({matches[src], matches[dst], index.row(row).ranks, task.what,
                                     name_of_port(index, task.src_port), name_of_port(index, task.dst_port)});
    if (found == earlier.end() || index.at_mercy_of_scheduler(row)) continue;
    Reading& reading = readings.emplace_back(reading_of(index, row, Yardstick::baseline));
    reading.expected = median(found->second);
    changes[reading.case_id].push_back((is_latency(task.what) ? -1 : 1) *
                                       std::log(reading.measured / reading.expected));
  }
  std::map<int, Norm> norms;
  for (auto& [id, logs] : changes) norms[id] = norm_of(std::move(logs));
  for (Reading& reading : readings) hold_to(reading, reading.expected, norms[reading.case_id], index);
  return readings;
}

}  // namespace fabricvet::judge
