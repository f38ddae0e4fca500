// NVLS reduces inside the NVSwitches. Where it cannot, NCCL takes a ring without a word, and all_reduce loses a fifth.

#include <fmt/format.h>

#include <algorithm>

#include "judge/checks/checks.hpp"
#include "model/specs.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

bool should_use_nvls(const RunIndex& index, const Measurement& row) {
  const Case& what = row.task.what;
  const bool suits = what.op == Op::all_reduce && what.dtype == DataType::float32 && what.redop == RedOp::sum &&
                     what.buffers == Buffers::plain && what.bytes >= thresholds::kNvlsBytes &&
                     row.ranks >= thresholds::kNvlsRanks && (what.scope == Scope::node || what.scope == Scope::rack);
  // A log that tells no algorithm, and a rack that was crossed by the network, have findings of their own.
  if (!suits || row.algorithm.empty() || row.transport.find("NET") != std::string::npos) return false;
  return std::ranges::all_of(index.layout().members(row.task), [&](int rank) {
    return index.rank(rank).nvswitch && index.rank(rank).compute_capability >= kHopper;
  });
}

/// The user's setting that rules it out; empty if none.
std::string setting_against_nvls(const Run& run) {
  const auto value = [&](const char* name) {
    const auto found = run.provenance.find(std::string("env.") + name);
    return found == run.provenance.end() ? "" : found->second;
  };
  if (value("NCCL_NVLS_ENABLE") == "0") return "NCCL_NVLS_ENABLE=0";
  return value("NCCL_ALGO").empty() ? "" : "NCCL_ALGO=" + value("NCCL_ALGO");
}

}  // namespace

void check_nvls(const RunIndex& index, std::vector<Finding>& findings) {
  const std::string setting = setting_against_nvls(index.run());
  const Finding model{.severity = setting.empty() ? Severity::warn : Severity::info,
                      .code = "no-nvls",
                      .part = PartKind::node,
                      .summary = "all_reduce does not use NVLS, though the NVSwitches have it.",
                      .action = setting.empty() ? "Restart Fabric Manager with no job running, and look for NVLS in "
                                                  "NCCL_DEBUG=INFO. A virtual machine may lack multicast."
                                                : fmt::format("Test again without {}.", setting)};
  Sightings on_nodes(index, model);
  std::map<int, Finding> on_racks;
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    if (row.transport.find("NVLS") != std::string::npos || !should_use_nvls(index, row)) continue;
    const bool lacks_multicast = std::ranges::any_of(index.layout().members(row.task),
                                                     [&](int rank) { return index.rank(rank).multicast == 0; });
    const std::string evidence =
        fmt::format("At {} it took {}, for {} GB/s{}.", format_size(row.task.what.bytes), row.algorithm,
                    format_figure(row.busbw_gbps), lacks_multicast ? "; the driver offers no multicast" : "");
    if (row.task.what.scope == Scope::node) {
      on_nodes.add(row.task.group, -1, evidence);
    } else if (!on_racks.contains(row.task.group)) {
      Finding& finding = on_racks[row.task.group] = rack_finding(index, row.task.group, model);
      finding.summary = fmt::format("Rack {}: {}", finding.leaf, model.summary);
      finding.evidence = {evidence};
    }
  }
  std::vector<Finding> causes;
  on_nodes.report(causes);
  for (auto& [rack, finding] : on_racks) causes.push_back(std::move(finding));
  for (Finding& cause : causes) {
    std::erase_if(findings, [&](const Finding& slow) {
      const bool explained = slow.code.starts_with("slow-") && slow.basis == Basis::peers && slow.row >= 0 &&
                             slow.severity > Severity::info && slow.nodes == cause.nodes &&
                             index.task(slow.row).what.op == Op::all_reduce;
      if (!explained) return false;
      cause.severity = std::max(cause.severity, slow.severity);
      cause.evidence.push_back(slow.summary);
      return true;
    });
    findings.push_back(std::move(cause));
  }
}

}  // namespace fabricvet::judge
