#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <sstream>
#include <tuple>
#include <utility>

#include "model/units.hpp"
#include "report/answers/answers.hpp"
#include "report/soak.hpp"
#include "report/tables.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {
namespace {

constexpr std::size_t kLargestMatrix = 16;
constexpr std::size_t kMostMatrices = 6;
constexpr std::size_t kMostSizesListed = 4;
constexpr std::size_t kMostReasons = 10;
constexpr std::size_t kMostExamples = 3;
constexpr std::size_t kLongestReason = 400;

/// The cases of one test that have one unit. A sweep is shown by its medians, and in detail at its largest size.
void write_section(const Run& run, const std::vector<const Series*>& section, std::ostream& out) {
  const bool collective = section.front()->front().what.test == Test::collective;
  const bool one_node = run.inventory.nodes.size() == 1 && run.inventory.ranks.size() <= kLargestMatrix;
  std::vector<const Series*> sweeps;
  std::vector<const Figures*> by_device;
  std::vector<const Figures*> matrices;
  std::vector<const Figures*> spread;
  std::vector<const Figures*> single_groups;
  const auto table_for = [&](const Figures& figures) -> std::vector<const Figures*>& {
    if (collective) return figures.rows.size() == 1 ? single_groups : spread;
    if (!one_node) return spread;
    const auto is_pair = [](const Measurement* row) { return row->task.src != row->task.dst; };
    return std::any_of(figures.rows.begin(), figures.rows.end(), is_pair) ? matrices : by_device;
  };
  for (const Series* series : section) {
    const bool sweep = series->size() > (one_node && !collective ? 1 : kMostSizesListed);
    if (sweep) sweeps.push_back(series);
    for (const Figures& figures : *series) {
      if (!sweep || &figures == &series->back()) table_for(figures).push_back(&figures);
    }
  }
  if (matrices.size() > kMostMatrices) {  // The plain copy keeps its matrix, and each variant gets a line.
    const auto variants = std::stable_partition(matrices.begin(), matrices.end(), [](const Figures* figures) {
      const Case& what = figures->what;
      return (what.engine == Engine::ce || what.engine == Engine::cpu) && what.initiator != Initiator::dst &&
             what.load == Load::alone && !what.duplex;
    });
    spread.insert(spread.end(), variants, matrices.end());
    matrices.erase(variants, matrices.end());
  }
  if (!sweeps.empty()) write_sweep(sweeps, out);
  if (!by_device.empty()) write_by_device(run, by_device, out);
  for (const Figures* figures : matrices) write_matrix(run, *figures, out);
  if (!spread.empty()) write_spread(run, spread, out);
  if (!single_groups.empty()) write_collectives(run, single_groups, out);
}

void write_figures(const Run& run, std::ostream& out) {
  const std::vector<Series> all = series_of(run);
  std::map<std::tuple<Tool, Test, std::string_view>, std::vector<const Series*>> sections;
  for (const Series& series : all)
    sections[{series.back().what.tool, series.back().what.test, unit_of(series.back())}].push_back(&series);
  for (const auto& [key, section] : sections) write_section(run, section, out);
  write_legend(all, out);
  if (run.source == Source::imported) return;  // The answers rest on samples, clocks and topology.
  answer_latency(all, run, out);
  answer_staging(all, run, out);
  answer_staged_pairs(all, run, out);
  answer_clocks(run, out);
  answer_sharing(all, run, out);
}

void write_functional_check(const Run& run, std::ostream& out) {
  std::map<std::pair<Test, Op>, Tally> tallies;
  for (const Measurement& row : run.measurements) tallies[{row.task.what.test, row.task.what.op}].add(row);
  TextTable table;
  table.add_heading("", {"measurements", "verified", "unchecked", "skipped", "failed"});
  for (const auto& [key, tally] : tallies) {
    TextTable::Line line{fmt::format("{} {}", name_of(key.first), name_of(key.second))};
    for (const std::int64_t count : {tally.rows, tally.verified, tally.unverified, tally.skipped, tally.failed()}) {
      line.cells.push_back({fmt::to_string(count)});
    }
    table.add(std::move(line));
  }
  out << "\nThis is a functional check. Ranks shared a GPU, so speeds are meaningless and are not shown.\n";
  table.write(out);
}

void write_reason(const Run& run, const std::vector<const Measurement*>& rows, std::ostream& out) {
  const Measurement& first = *rows.front();
  const std::string reason = first.reason.empty() ? "" : fmt::format(": {:.{}}", first.reason, kLongestReason);
  out << paragraph(fmt::format("{} ({}){}", name_of(status_of(first)), rows.size(), reason), 2);
  for (std::size_t i = 0; i < std::min(rows.size(), kMostExamples); ++i) {
    const Task& task = rows[i]->task;
    std::string line =
        fmt::format("{}, {}: {}", describe(task.what), format_size(task.what.bytes), part_name(run, task));
    if (rows[i]->wrong_bytes > 0) line += fmt::format(", {}", counted(rows[i]->wrong_bytes, "wrong byte"));
    if (const int rank = rows[i]->fault_rank; rank >= 0 && (task.src != rank || task.dst != rank)) {
      line += fmt::format(", seen by {}", part_name(run, Task{.src = rank, .dst = rank}));
    }
    out << paragraph(line, 6);
  }
  if (rows.size() > kMostExamples) out << fmt::format("      and {} more\n", rows.size() - kMostExamples);
}

/// Every attempt counts here: a retest does not clear wrong bytes or a stall.
void write_not_ok(const Run& run, std::ostream& out) {
  std::map<std::pair<Status, std::string_view>, std::vector<const Measurement*>, std::greater<>> groups;
  for (const Measurement& row : run.measurements) {
    if (status_of(row) != Status::ok) groups[{status_of(row), row.reason}].push_back(&row);
  }
  if (groups.empty()) return;
  out << "\nNot ok\n";
  std::size_t shown = 0;
  std::int64_t hidden = 0;
  for (const auto& [key, rows] : groups) {
    if (shown++ < kMostReasons) {
      write_reason(run, rows, out);
    } else {
      hidden += std::ssize(rows);
    }
  }
  if (hidden > 0) out << fmt::format("  and {} with other reasons, which `fabricvet export` lists\n", hidden);
}

void write_time_spent(const Run& run, std::ostream& out) {
  std::map<Activity, double> seconds;
  for (const TimeSpent& step : run.time_spent) seconds[step.activity] += step.seconds;
  const char* separator = "\nTime, s: ";
  for (const auto& [activity, spent] : seconds)
    out << fmt::format("{}{} {:.2f}", std::exchange(separator, ", "), name_of(activity), spent);
  if (!seconds.empty()) out << '\n';
}

}  // namespace

void write_summary(const Run& run, std::ostream& out) {
  std::ostringstream text;
  if (run.source == Source::simulated)
    text << "\nSIMULATED figures: they come from a model, and no link was measured.\n";
  if (run.share_gpu) {
    write_functional_check(run, text);
    answer_staged_route_verified(run, text);
  } else if (run.suite == Suite::soak) {
    write_soak(run, text);
  } else {
    write_figures(run, text);
  }
  write_not_ok(run, text);
  write_time_spent(run, text);
  if (!text.view().empty()) out << text.view().substr(1);  // Each part begins with an empty line.
}

}  // namespace fabricvet::report
