// A run against an earlier one. Parts are matched by node name and GPU index.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "judge/judge.hpp"
#include "judge/norms.hpp"
#include "judge/rules.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// The ranks that stand for a task: its ends, or a collective's first and last member by name.
std::pair<int, int> ends_of(const Docket& docket, const Task& task) {
  if (task.what.test != Test::collective) return {task.src, task.dst};
  const std::vector<int> members = docket.layout().members(task);
  if (members.empty()) return {0, 0};
  const auto [first, last] = std::minmax_element(members.begin(), members.end(), [&](int a, int b) {
    return std::tie(docket.node_of(a).name, docket.rank(a).gpu) < std::tie(docket.node_of(b).name, docket.rank(b).gpu);
  });
  return {*first, *last};
}

/// For each rank, its index among the baseline's parts, or -1.
std::vector<int> match_parts(const Docket& docket) {
  std::map<std::pair<std::string, int>, int> indices;
  const std::vector<BaselineGpu>& parts = docket.run().baseline.parts;
  for (int i = 0; i < std::ssize(parts); ++i) indices[{parts[i].node, parts[i].gpu}] = i;
  std::vector<int> matches;
  // Most logs do not name their machine, so two imports of one machine are named after their files.
  const bool one_machine =
      docket.is_import() && docket.layout().nodes() == 1 && !parts.empty() && parts.front().node == parts.back().node;
  for (int rank = 0; rank < docket.layout().ranks(); ++rank) {
    const auto found =
        indices.find({one_machine ? parts.front().node : docket.node_of(rank).name, docket.rank(rank).gpu});
    matches.push_back(found == indices.end() ? -1 : found->second);
  }
  return matches;
}

/// Older drivers leave the maker's name out.
bool is_other_model(std::string_view a, std::string_view b) {
  return !a.empty() && !b.empty() && !a.ends_with(b) && !b.ends_with(a);
}

void note_change(std::vector<Finding>& findings, Severity severity, const char* code, const char* how,
                 const std::vector<BaselineGpu>& parts, const char* action) {
  if (parts.empty()) return;
  Finding finding{
      .severity = severity, .code = code, .part = PartKind::gpu, .basis = Basis::baseline, .action = action};
  std::set<std::string> nodes;
  std::set<int> gpus;
  for (const BaselineGpu& part : parts) {
    nodes.insert(part.node);
    gpus.insert(part.gpu);
  }
  finding.nodes.assign(nodes.begin(), nodes.end());
  finding.gpus.assign(gpus.begin(), gpus.end());
  finding.summary = fmt::format("{} {} since the baseline: GPU {} of {}.", counted(std::ssize(parts), "GPU"), how,
                                fmt::join(gpus, ","), compress_hostlist(finding.nodes));
  findings.push_back(std::move(finding));
}

}  // namespace

Baseline baseline_of(const Run& earlier, const std::string& name) {
  const Criteria none;
  const Docket docket(earlier, none);
  Baseline baseline{name};
  for (int rank = 0; rank < docket.layout().ranks(); ++rank) {
    baseline.parts.push_back(
        {docket.node_of(rank).name, docket.rank(rank).gpu, docket.rank(rank).uuid, docket.rank(rank).model});
  }
  for (const std::size_t index : docket.current()) {
    const Measurement& row = docket.row(index);
    const auto [src, dst] = ends_of(docket, row.task);
    baseline.figures.push_back({row.task.what, src, dst, row.ranks, figure_of(row)});
  }
  return baseline;
}

std::vector<Reading> against_baseline(const Docket& docket) {
  std::vector<Reading> readings;
  if (docket.run().baseline.figures.empty()) return readings;
  std::map<std::tuple<int, int, int, Case>, std::vector<double>> earlier;
  for (const BaselineFigure& each : docket.run().baseline.figures) {
    if (each.figure > 0) earlier[{each.src, each.dst, each.ranks, each.what}].push_back(each.figure);
  }
  std::vector<int> matches = match_parts(docket);
  for (int rank = 0; rank < std::ssize(matches); ++rank) {
    int& match = matches[rank];
    if (match >= 0 && is_other_model(docket.run().baseline.parts[match].model, docket.rank(rank).model)) match = -1;
  }
  std::map<int, std::vector<Reading>> of_case;
  for (const std::size_t index : docket.current()) {
    const Measurement& row = docket.row(index);
    const auto [src, dst] = ends_of(docket, row.task);

    const auto found = earlier.find({matches[src], matches[dst], row.ranks, row.task.what});
    if (found == earlier.end() || docket.at_mercy_of_scheduler(row.task)) continue;
    const double expected = median(found->second);
    of_case[docket.case_id(index)].push_back(
        {index, figure_of(row), expected, ratio_of(row, figure_of(row), expected)});
  }
  for (auto& [id, members] : of_case) {
    std::vector<double> logs;
    for (const Reading& reading : members) logs.push_back(std::log(reading.ratio));
    const double deviation = norm_of(std::move(logs)).deviation;
    for (Reading& reading : members) {
      set_limits(reading, docket, deviation, members.size());
      readings.push_back(reading);
    }
  }
  return readings;
}

void note_idle_baseline(const Docket& docket, Verdict& verdict) {
  if (docket.run().baseline.figures.empty() || docket.current().empty()) return;
  verdict.findings.push_back({.severity = Severity::warn,
                              .code = "baseline-unused",
                              .basis = Basis::baseline,
                              .summary = "No figure could be held against the baseline.",
                              .action = "Use a baseline with the same nodes, GPU models, tests and sizes."});
  // A live run has its floors and peers to pass by.
  if (docket.is_import()) verdict.gaps.emplace_back("the baseline matches no figure");
}

void check_baseline_parts(const Docket& docket, std::vector<Finding>& findings) {
  const std::vector<BaselineGpu>& parts = docket.run().baseline.parts;
  if (parts.empty()) return;
  const std::vector<int> matches = match_parts(docket);
  std::vector<bool> present(parts.size());
  std::vector<BaselineGpu> added;
  std::vector<BaselineGpu> replaced;
  for (int rank = 0; rank < docket.layout().ranks(); ++rank) {
    const BaselineGpu now{docket.node_of(rank).name, docket.rank(rank).gpu, docket.rank(rank).uuid};
    if (matches[rank] < 0) {
      added.push_back(now);
      continue;
    }
    present[matches[rank]] = true;
    const BaselineGpu& before = parts[matches[rank]];
    const bool other_uuid = !before.uuid.empty() && !now.uuid.empty() && before.uuid != now.uuid;
    if (other_uuid || is_other_model(before.model, docket.rank(rank).model)) replaced.push_back(now);
  }
  std::vector<BaselineGpu> gone;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!present[i]) gone.push_back(parts[i]);
  }
  note_change(findings, Severity::info, "part-new", "new", added, "Keep this run as the next baseline.");
  note_change(findings, Severity::info, "part-replaced", "replaced", replaced, "Check that the swap was intended.");
  note_change(findings, Severity::warn, "part-gone", "gone", gone,
              "If they should be in service, run a job that includes them.");
}

}  // namespace fabricvet::judge
