#include "report/totals.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/statistics.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {

double total_gbps(std::span<const Measurement* const> rows) {
  if (rows.empty()) return kUnknown;
  std::vector<double> sums(rows.front()->samples_us.size());
  for (const Measurement* row : rows) {
    if (status_of(*row) != Status::ok || row->samples_us.size() != sums.size()) return kUnknown;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (!(row->samples_us[i] > 0)) return kUnknown;
      sums[i] += static_cast<double>(row->task.what.bytes) / row->samples_us[i] / 1e3;
    }
  }
  return median(std::move(sums));
}

std::vector<NodeTotal> node_totals(const Run& run) {
  if (run.source == Source::imported) return {};
  std::map<std::tuple<Case, std::int32_t, std::int32_t>, std::vector<const Measurement*>> groups;
  for (const Measurement& row : run.measurements) {
    const Case& what = row.task.what;
    const bool joint = what.load == Load::together || what.load == Load::fan_in || what.load == Load::fan_out;
    if (!joint || what.test == Test::collective || is_latency(what)) continue;
    groups[{what, run.inventory.ranks.at(row.task.src).node, row.task.round}].push_back(&row);
  }
  std::vector<NodeTotal> totals;
  totals.reserve(groups.size());
  for (const auto& [key, rows] : groups) {
    const auto& [what, node, round] = key;
    totals.push_back({what, node, round, rows.front()->task.attempt, total_gbps(rows)});
  }
  return totals;
}

std::vector<NodeTotal> duplex_sums(const Run& run) {
  if (run.source == Source::imported) return {};
  std::map<std::tuple<Case, std::int32_t, End, End>, std::vector<const Measurement*>> links;
  for (const Measurement& row : run.measurements) {
    const Task& task = row.task;
    Case what = task.what;
    if (!what.duplex || what.test == Test::collective || is_latency(what)) continue;
    if (what.op == Op::h2d) what.op = Op::d2h;
    links[{what, task.round, std::min(task.end(true), task.end(false)), std::max(task.end(true), task.end(false))}]
        .push_back(&row);
  }
  std::vector<NodeTotal> sums;
  for (const auto& [key, rows] : links) {
    const auto& [what, round, low, high] = key;
    if (rows.size() != 2) continue;
    sums.push_back(
        {what, run.inventory.ranks.at(low.rank).node, round, rows.front()->task.attempt, total_gbps(rows), low.rank});
  }
  return sums;
}

}  // namespace fabricvet::report
