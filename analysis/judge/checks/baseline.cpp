// The GPUs that have come, gone or been replaced since the baseline.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "judge/checks/checks.hpp"
#include "judge/expect/expect.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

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

void note_idle_baseline(const RunIndex& index, Verdict& verdict) {
  if (index.run().baseline.figures.empty() || index.current().empty()) return;
  verdict.findings.push_back({.severity = Severity::warn,
                              .code = "baseline-unused",
                              .basis = Basis::baseline,
                              .summary = "No measurement could be compared with the baseline.",
                              .action = "Use a baseline with the same nodes, GPU models, tests and sizes."});
  // A live run has its floors and peers to pass by.
  if (!index.has_plan()) verdict.gaps.emplace_back("the baseline matches no figure");
}

void check_baseline_parts(const RunIndex& index, std::vector<Finding>& findings) {
  const std::vector<BaselineGpu>& parts = index.run().baseline.parts;
  if (parts.empty()) return;
  const std::vector<int> matches = match_baseline(index);
  std::vector<bool> present(parts.size());
  std::vector<BaselineGpu> added;
  std::vector<BaselineGpu> replaced;
  for (int rank = 0; rank < index.layout().ranks(); ++rank) {
    const BaselineGpu now{index.node_of(rank).name, index.rank(rank).gpu, index.rank(rank).uuid};
    if (matches[rank] < 0) {
      added.push_back(now);
      continue;
    }
    present[matches[rank]] = true;
    const BaselineGpu& before = parts[matches[rank]];
    const bool other_uuid = !before.uuid.empty() && !now.uuid.empty() && before.uuid != now.uuid;
    if (other_uuid || is_other_model(before.model, index.rank(rank).model)) replaced.push_back(now);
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
