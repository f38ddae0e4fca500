// The run against itself: figures that cannot both be right on a healthy machine.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "judge/checks/checks.hpp"
#include "model/clocks.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

void check_direct_against_staged(const RunIndex& index, std::vector<Finding>& findings) {
  const auto comparable = [](const Case& what) {
    return what.test == Test::p2p && what.engine == Engine::ce && what.load == Load::alone && !what.duplex &&
           what.initiator == Initiator::src;
  };
  // An import may hold several runs on one machine, from before and after a change.
  const auto key_of = [&](std::size_t row) {
    return std::tuple(index.log_of(row), index.task(row).src, index.task(row).dst, index.task(row).what.bytes);
  };
  std::map<decltype(key_of(0)), double> staged;
  for (const std::size_t place : index.current()) {
    const Task& task = index.task(place);
    if (comparable(task.what) && task.what.route == Route::staged) staged[key_of(place)] = index.row(place).gbps;
  }
  Finding model{
      .severity = Severity::fail,
      .code = "p2p-below-staged",
      .part = PartKind::host,
      .basis = Basis::peers,
      .unit = "GB/s",
      .summary = "direct peer copies are far slower than copies through the host.",
      .action = "Turn off ACS and IOMMU translation for the GPUs' bridges; until then, set NCCL_P2P_DISABLE=1."};
  Sightings collapse(index, model);
  model.severity = Severity::warn;
  Sightings doubtful(index, model);
  std::set<int> failed_nodes;
  std::vector<std::pair<const Measurement*, double>> collapsed;
  std::map<int, int> pairs_at;  // By rank.
  for (const std::size_t place : index.current()) {
    const Measurement& row = index.row(place);
    if (staged.empty() || !comparable(row.task.what) || index.steadiness(place) != Steadiness::plain) continue;
    const auto found = staged.find(key_of(place));
    if (found == staged.end() || row.gbps >= found->second * (1 - thresholds::kDirectBelowStaged.warn)) continue;
    // A slow NVLink has a floor of its own to fail by.
    if (index.machine().over_nvlink(row.task) && index.rank(row.task.src).nvlinks >= 0) continue;
    collapsed.emplace_back(&row, found->second);
    if (row.gbps < found->second * (1 - thresholds::kDirectBelowStaged.fail))
      failed_nodes.insert(index.rank(row.task.src).node);
    ++pairs_at[row.task.src];
    ++pairs_at[row.task.dst];
  }
  for (const auto& [row, staged_gbps] : collapsed) {
    const Task& task = row->task;
    const std::string evidence =
        fmt::format("GPU {} to {}: {} GB/s direct, {} staged.", index.rank(task.src).gpu, index.rank(task.dst).gpu,
                    format_figure(row->gbps), format_figure(staged_gbps));
    // A GPU that collapses with all its partners must not take them with it.
    for (const auto& [end, other] : {std::pair(task.src, task.dst), std::pair(task.dst, task.src)}) {
      if (pairs_at[end] < pairs_at[other]) continue;
      const Rank& rank = index.rank(end);
      (failed_nodes.contains(rank.node) ? collapse : doubtful)
          .add(rank.node, rank.gpu, evidence, row->gbps, staged_gbps);
    }
  }
  collapse.report(findings);
  doubtful.report(findings);
}

void check_clocks(const RunIndex& index, std::vector<Finding>& findings) {
  Sightings throttled(
      index, {.severity = Severity::warn,
              .code = "throttled",
              .part = PartKind::gpu,
              .summary = "the clocks were throttled by heat or power.",
              .action = "Check cooling, the power supply and the power limit (nvidia-smi -q -d PERFORMANCE)."});
  Sightings moved(index, {.severity = Severity::info,
                          .code = "clocks-moved",
                          .part = PartKind::gpu,
                          .summary = "clocks changed during a measurement.",
                          .action = "Repeat the run if those figures matter."});
  constexpr std::int64_t kPowerCap = 0x4;  // A healthy GPU meets it under a heavy load.
  for (const std::size_t place : index.is_soak() ? index.figures() : index.current()) {
    const Measurement& row = index.row(place);
    if (row.task.src < 0 || row.task.src != row.task.dst) continue;  // Only here is it known whose clocks they were.
    const bool held_back = row.throttle > 0 && (row.throttle & kThrottledMask & ~kPowerCap) != 0;
    if (!held_back && !(row.clocks_moved && index.is_current(place))) continue;
    const Rank& rank = index.rank(row.task.src);
    (held_back ? throttled : moved)
        .add(rank.node, rank.gpu,
             fmt::format("GPU {} was down to {} MHz during {}.", rank.gpu, row.sm_mhz, describe(row.task.what)));
  }
  throttled.report(findings);
  moved.report(findings);
}

}  // namespace

void check_consistency(const RunIndex& index, std::vector<Finding>& findings) {
  check_direct_against_staged(index, findings);
  check_clocks(index, findings);
}

}  // namespace fabricvet::judge
