#include "topology/totals.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "model/statistics.hpp"

namespace fabricvet::topology {

double total_gbps(std::span<const Measurement* const> rows) {
  if (rows.empty()) return kUnknown;
  std::vector<double> sums(rows.front()->samples_us.size());
  for (const Measurement* row : rows) {
    if (row->status != Status::ok || row->wrong_bytes > 0) return kUnknown;
    sums.resize(std::min(sums.size(), row->samples_us.size()));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (!(row->samples_us[i] > 0)) return kUnknown;
      sums[i] += static_cast<double>(row->task.what.bytes) / row->samples_us[i] / 1e3;
    }
  }
  return median(std::move(sums));
}

std::vector<NodeTotal> node_totals(const Run& run) {
  std::vector<std::size_t> rows(run.measurements.size());
  std::iota(rows.begin(), rows.end(), 0);
  return node_totals(run, rows);
}

std::vector<NodeTotal> node_totals(const Run& run, std::span<const std::size_t> rows) {
  if (run.source == Source::imported) return {};
  std::map<std::tuple<Case, std::int32_t, std::int32_t>, std::vector<const Measurement*>> groups;
  for (const std::size_t index : rows) {
    const Measurement& row = run.measurements[index];
    const Case& what = row.task.what;
    const bool joint = what.load == Load::together || what.load == Load::fan_in || what.load == Load::fan_out;
    if (!joint || what.test == Test::collective || is_latency(what)) continue;
    groups[{what, run.inventory.ranks.at(row.task.src).node, row.task.round}].push_back(&row);
  }
  std::vector<NodeTotal> totals;
  totals.reserve(groups.size());
  for (auto& [key, members] : groups) {
    const auto& [what, node, round] = key;
    totals.push_back({what, node, members.front()->task.attempt, total_gbps(members), std::move(members)});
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
        {what, run.inventory.ranks.at(low.rank).node, rows.front()->task.attempt, total_gbps(rows), rows, low.rank});
  }
  return sums;
}

std::vector<NodeTotal> current_totals(const Run& run, std::vector<NodeTotal> totals) {
  std::map<std::pair<Case, std::int32_t>, std::size_t> fewest;  // Transfers in a first attempt.
  for (const NodeTotal& total : totals) {
    if (total.attempt > 0) continue;
    std::size_t& count = fewest.try_emplace({total.what, total.node}, total.rows.size()).first->second;
    count = std::min(count, total.rows.size());
  }
  std::map<std::pair<Case, std::vector<std::pair<End, End>>>, std::vector<NodeTotal>> series;
  for (NodeTotal& total : totals) {
    if (total.attempt > 0 && (std::isnan(total.gbps) || total.rows.size() < fewest[{total.what, total.node}])) continue;
    std::vector<std::pair<End, End>> ends;
    ends.reserve(total.rows.size());
    for (const Measurement* row : total.rows) ends.emplace_back(row->task.end(true), row->task.end(false));
    std::ranges::sort(ends);
    std::vector<NodeTotal>& kept = series[{total.what, std::move(ends)}];
    if (!kept.empty() && kept.front().attempt < total.attempt) kept.clear();
    if (kept.empty() || kept.front().attempt == total.attempt) kept.push_back(std::move(total));
  }
  totals.clear();
  for (auto& [key, kept] : series) {
    const auto known = std::partition(kept.begin(), kept.end(), [](const NodeTotal& each) { return each.gbps > 0; });
    if (run.suite == Suite::soak && known != kept.begin()) {
      const auto middle = kept.begin() + (known - kept.begin()) / 2;
      std::ranges::nth_element(kept.begin(), middle, known, {}, &NodeTotal::gbps);
      totals.push_back(std::move(*middle));
    } else {
      std::ranges::move(kept, std::back_inserter(totals));
    }
  }
  return totals;
}

}  // namespace fabricvet::topology
