#include "report/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ostream>
#include <set>
#include <tuple>

#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/library_note.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {
namespace {

/// The case without its test, which the title has.
std::string case_label(const Case& what, std::int32_t ranks = -1) {
  std::string label = case_name(what, ranks).substr(name_of(what.test).size() + 1);
  if (what.test == Test::latency && what.op != Op::launch && what.memory == Memory::none) {
    label += what.route == Route::none ? " local" : " peer";
  }
  return what.load == Load::pair ? label + " (worst)" : label;
}

/// Of one rank's link, or with -1 of all.
std::string median_sum(const Figures& figures, int rank = -1) {
  std::vector<double> values;
  for (const NodeTotal& sum : figures.sums) {
    if (rank < 0 || sum.rank == rank) values.push_back(sum.gbps);
  }
  return format_figure(median(std::move(values)));
}

void write_titled(std::string_view title, const TextTable& table, std::ostream& out) {
  out << '\n' << paragraph(title);
  table.write(out);
}

std::string section_title(const Figures& figures) {
  return with_tool(fmt::format("{}, {}", name_of(figures.what.test), unit_of(figures)), figures.what);
}

std::vector<std::string> device_titles(const Run& run, const std::vector<int>& ranks) {
  std::vector<std::string> titles;
  titles.reserve(ranks.size());
  for (const int rank : ranks) titles.push_back(fmt::format("{} {}", device_word(run), run.inventory.ranks[rank].gpu));
  return titles;
}

Cell pair_cell(const Figures& figures, int src, int dst) {
  for (const Measurement* row : figures.rows) {
    if (row->task.src == src && row->task.dst == dst) return cell_of(*row);
  }
  return {"-"};
}

std::string median_total(const Figures& figures) {
  std::vector<double> values;
  values.reserve(figures.totals.size());
  for (const NodeTotal& total : figures.totals) values.push_back(total.gbps);
  return format_figure(median(std::move(values)));
}

/// "128", or "120/128" if some have no figure.
std::string count_of(std::size_t known, std::size_t all) {
  return known >= all ? fmt::to_string(known) : fmt::format("{}/{}", known, all);
}

/// A line for the case's duplex sums, counted by link, and one for its totals, counted by node.
void add_totals(const Run& run, const Figures& figures, TextTable& table) {
  const auto add = [&](const char* label, const std::vector<NodeTotal>& totals, std::string middle, auto part_of) {
    if (totals.empty()) return;
    std::set<decltype(part_of(Task()))> known;
    for (const NodeTotal& total : totals) known.insert(part_of(total.rows.front()->task));
    auto all = known;
    for (const Measurement* row : figures.rows) all.insert(part_of(row->task));
    table.add({label,
               {{},
                {count_of(known.size(), all.size())},
                {format_figure(totals.front().gbps)},
                {std::move(middle)},
                {format_figure(totals.back().gbps)}},
               run.inventory.nodes[totals.front().node].name});
  };
  add("  both directions", figures.sums, median_sum(figures), [](const Task& task) {
    return std::pair(std::min(task.end(true), task.end(false)), std::max(task.end(true), task.end(false)));
  });
  add("  node total", figures.totals, median_total(figures),
      [&](const Task& task) { return run.inventory.ranks[task.src].node; });
}

/// A line for each further figure that the rows have.
void add_tails(const Run& run, const std::vector<const Measurement*>& all, TextTable& table) {
  for (const auto& [label, member] : {std::pair("  99th percentile", &Measurement::p99_us),
                                      std::pair("  times the quiet median", &Measurement::slowdown),
                                      std::pair("  times the quiet 99th", &Measurement::p99_slowdown)}) {
    const auto figure = std::mem_fn(member);
    std::vector<const Measurement*> rows = all;
    std::erase_if(rows, [&](const Measurement* row) { return std::isnan(figure(row)); });
    if (rows.empty()) continue;
    std::sort(rows.begin(), rows.end(), [&](const auto* a, const auto* b) { return figure(a) < figure(b); });
    const auto cell_at = [&](std::size_t place) { return Cell{format_figure(figure(rows[place]))}; };
    table.add({label,
               {{}, {fmt::to_string(rows.size())}, cell_at(0), cell_at(rows.size() / 2), cell_at(rows.size() - 1)},
               part_name(run, rows.back()->task)});
  }
}

/// Heads each column with its case, a word to a line. Returns the words that all share, which are left out.
std::string add_stacked_headings(const std::vector<const Series*>& sweeps, TextTable& table) {
  std::vector<std::vector<std::string>> columns;
  for (const Series* series : sweeps) {
    const std::string label = case_name(series->front().what, series->front().ranks);
    std::vector<std::string>& column = columns.emplace_back();
    for (const std::string_view word : split(label, ' ')) column.emplace_back(word);
  }
  std::vector<std::string> shared;
  for (const std::string& word : columns.front()) {
    // A count keeps its noun: "4 threads", "NUMA 1".
    if (columns.size() > 1 && (word.starts_with("thread") || word == "NUMA" || word.front() <= '9')) continue;
    const auto has = [&](const auto& column) { return std::find(column.begin(), column.end(), word) != column.end(); };
    if (std::all_of(columns.begin(), columns.end(), has)) shared.push_back(word);
  }
  std::size_t height = 1;
  for (auto& column : columns) {
    for (const std::string& word : shared) std::erase(column, word);
    if (column.empty()) column.emplace_back(columns.size() > 1 ? "plain" : unit_of(sweeps.front()->back()));
    height = std::max(height, column.size());
  }
  for (std::size_t line = 0; line < height; ++line) {
    std::vector<std::string> titles;
    titles.reserve(columns.size());
    for (const auto& column : columns) titles.push_back(line < column.size() ? column[line] : "");
    table.add_heading(line + 1 == height ? "size" : "", titles);
  }
  return fmt::format("{}", fmt::join(shared, " "));
}

/// Logs of different machines, each with its own sizes, make a column that is no curve of any one of them.
bool is_patchwork(const Series* series) {
  if (series->front().what.tool == Tool::none) return false;
  std::set<decltype(Task().ends())> parts;
  std::size_t fewest = series->front().rows.size();
  for (const Figures& figures : *series) {
    fewest = std::min(fewest, figures.rows.size());
    for (const Measurement* row : figures.rows) parts.insert(row->task.ends());
  }
  return fewest < parts.size();
}

}  // namespace

void write_sweep(const std::vector<const Series*>& sweeps, std::ostream& out) {
  // Collectives round a size down to whole shares. Sizes that differ only by that are one line, named by the largest.
  std::map<std::int64_t, std::vector<Cell>, std::greater<>> lines;
  std::vector<std::pair<const Figures*, std::size_t>> entries;
  for (std::size_t column = 0; column < sweeps.size(); ++column) {
    for (const Figures& figures : *sweeps[column]) entries.emplace_back(&figures, column);
  }
  std::stable_sort(entries.begin(), entries.end(),
                   [](auto a, auto b) { return a.first->what.bytes > b.first->what.bytes; });
  bool several_parts = false;
  for (const auto& [figures, column] : entries) {
    const std::int64_t bytes = figures->what.bytes;
    const bool joins = !lines.empty() && figures->what.test == Test::collective &&
                       lines.rbegin()->first - bytes <= bytes / 16 && lines.rbegin()->second[column].text == "-";
    auto& cells = joins ? lines.rbegin()->second : lines.try_emplace(bytes, sweeps.size(), Cell{"-"}).first->second;
    const auto measured = figures->measured();
    cells[column] = measured.empty() ? cell_of(*figures->rows.front()) : median_cell(measured);
    several_parts = several_parts || figures->rows.size() > 1;
  }
  TextTable table;
  const std::string shared = add_stacked_headings(sweeps, table);
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) table.add({format_size(line->first), line->second});
  write_titled(with_tool(fmt::format("{} by size, {}{}", shared, unit_of(sweeps.front()->back()),
                                     several_parts ? ", medians" : ""),
                         sweeps.front()->back().what),
               table, out);
  if (std::any_of(sweeps.begin(), sweeps.end(), is_patchwork))
    out << "  Not every size is from the same GPUs or nodes. 'fabricvet export' has each.\n";
}

void write_matrix(const Run& run, const Figures& figures, std::ostream& out) {
  const std::vector<int> ranks = Layout(run.inventory).on_node(0);
  const std::vector<std::string> titles = device_titles(run, ranks);
  TextTable table;
  table.add_heading("from \\ to", titles);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    TextTable::Line line{titles[i]};
    for (const int dst : ranks) line.cells.push_back(pair_cell(figures, ranks[i], dst));
    table.add(std::move(line));
  }
  write_titled(
      with_tool(fmt::format("{}, {}, {}", describe(figures.what), format_size(figures.what.bytes), unit_of(figures)),
                figures.what),
      table, out);
  out << paragraph(library_note(figures), 2);
  if (!figures.sums.empty()) {
    out << fmt::format("  both directions {} GB/s (median, lowest {})\n", median_sum(figures),
                       format_figure(figures.sums.front().gbps));
  }
  if (figures.totals.empty()) return;
  out << fmt::format("  node total {} GB/s", median_total(figures));
  if (figures.totals.size() > 1) {
    out << fmt::format(" (median of {} rounds, lowest {})", figures.totals.size(),
                       format_figure(figures.totals.front().gbps));
  }
  out << '\n';
}

void write_by_device(const Run& run, const std::vector<const Figures*>& cases, std::ostream& out) {
  const std::vector<int> ranks = Layout(run.inventory).on_node(0);
  std::vector<std::string> titles = device_titles(run, ranks);
  titles.insert(titles.begin(), "size");
  if (std::any_of(cases.begin(), cases.end(), [](auto* each) { return !each->totals.empty(); }))
    titles.emplace_back("total");
  TextTable table;
  table.add_heading("", titles);
  for (const Figures* figures : cases) {
    TextTable::Line line{case_label(figures->what), {{format_size(figures->what.bytes)}}};
    for (const int rank : ranks) line.cells.push_back(pair_cell(*figures, rank, rank));
    if (!figures->totals.empty()) line.cells.push_back({median_total(*figures)});
    table.add(std::move(line));
    if (figures->sums.empty()) continue;
    TextTable::Line both{"  both directions", {Cell{}}};
    for (const int rank : ranks) both.cells.push_back({median_sum(*figures, rank)});
    table.add(std::move(both));
  }
  write_titled(section_title(*cases.front()), table, out);
}

void write_spread(const Run& run, const std::vector<const Figures*>& cases, std::ostream& out) {
  TextTable table;
  table.add_heading("", {"size", "parts", "min", "median", "max"}, "worst");
  for (const Figures* figures : cases) {
    const auto rows = figures->measured();
    const std::size_t parts = figures->rows.size();
    Cell low = rows.empty() ? Cell{"-"} : cell_of(*rows.front());
    Cell high = rows.empty() ? Cell{"-"} : cell_of(*rows.back());
    if (is_latency(figures->what)) std::swap(low, high);
    const bool failed = status_of(*figures->rows.front()) > Status::skipped;
    const Measurement& worst = failed || rows.empty() ? *figures->rows.front() : *rows.front();
    table.add({case_label(figures->what, figures->ranks),
               {{format_size(figures->what.bytes)}, {count_of(rows.size(), parts)}, low, median_cell(rows), high},
               part_name(run, worst.task) + (failed ? fmt::format(" ({})", name_of(status_of(worst))) : "")});
    if (std::string note = library_note(*figures); !note.empty()) table.add({"", {}, std::move(note)});
    add_tails(run, rows, table);
    add_totals(run, *figures, table);
  }
  write_titled(section_title(*cases.front()), table, out);
}

void write_collectives(const Run& run, const std::vector<const Figures*>& cases, std::ostream& out) {
  TextTable table;
  table.add_heading("", {"size", "ranks", "algbw GB/s", "busbw GB/s", "time us"});
  for (const Figures* figures : cases) {
    const Measurement& row = *figures->rows.front();
    TextTable::Line line{case_label(figures->what), {{format_size(figures->what.bytes)}}, library_note(*figures)};
    if (run.logs.size() > 1) line.note = part_name(run, row.task);
    line.cells.push_back({row.ranks < 0 ? "-" : fmt::to_string(row.ranks)});
    if (status_of(row) == Status::ok) {
      line.cells.push_back({format_figure(row.gbps)});
      line.cells.push_back({row.ranks == 1 ? "-" : format_figure(row.busbw_gbps)});
      line.cells.push_back({format_figure(row.time_us), cell_of(row).marks});
    } else {
      line.cells.push_back(cell_of(row));
    }
    table.add(std::move(line));
  }
  write_titled(with_tool("collective", cases.front()->what), table, out);
}

}  // namespace fabricvet::report
