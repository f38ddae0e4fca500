#include "report/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <tuple>

#include "compare/compare.hpp"
#include "model/clocks.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {
namespace {

struct Mark {
  char sign;
  std::string_view meaning;
  bool (*applies)(const Measurement&);
};

constexpr std::array kMarks{
    Mark{'~', "not settled to 1%",
         [](const Measurement& row) { return !row.settled && row.task.what.tool == Tool::none; }},
    Mark{'*', "GPU clocks moved", [](const Measurement& row) { return row.clocks_moved; }},
    Mark{'!', "GPU throttled",
         [](const Measurement& row) { return row.throttle > 0 && (row.throttle & kThrottledMask) != 0; }},
    Mark{'r', "retested", [](const Measurement& row) { return row.task.attempt > 0; }},
};

bool has_figure(const Measurement& row) { return status_of(row) == Status::ok && std::isfinite(figure_of(row)); }

/// Higher is worse.
std::tuple<Status, bool, double> badness(const Measurement* row) {
  if (!has_figure(*row)) return {status_of(*row), true, 0};
  return {Status::ok, false, is_latency(row->task.what) ? figure_of(*row) : -figure_of(*row)};
}

void keep_one_for_each_part(std::vector<const Measurement*>& rows) {
  const auto part = [](const Measurement* row) { return row->task.ends(); };
  std::sort(rows.begin(), rows.end(), [&](const Measurement* a, const Measurement* b) {
    if (part(a) != part(b)) return part(a) < part(b);
    return std::pair(a->task.attempt, badness(a)) > std::pair(b->task.attempt, badness(b));
  });
  std::vector<const Measurement*> kept;
  for (auto first = rows.begin(); first != rows.end();) {
    const Measurement* worst = *first;
    const auto end = std::find_if(first, rows.end(), [&](auto* row) { return part(row) != part(worst); });
    const auto repeats = std::count_if(first, end, [&](auto* row) { return row->task.attempt == worst->task.attempt; });
    kept.push_back(has_figure(*worst) && worst->task.what.load != Load::pair ? first[(repeats - 1) / 2] : worst);
    first = end;
  }
  rows = std::move(kept);
  std::stable_sort(rows.begin(), rows.end(), [](auto* a, auto* b) { return badness(a) > badness(b); });
}

std::vector<NodeTotal> known_and_rising(const Run& run, std::vector<NodeTotal> totals) {
  totals = topology::current_totals(run, std::move(totals));
  std::erase_if(totals, [](const NodeTotal& total) { return std::isnan(total.gbps); });
  std::ranges::stable_sort(totals, {}, &NodeTotal::gbps);
  return totals;
}

std::string marks_of(const Measurement& a, const Measurement& b) {
  std::string marks;
  for (const Mark& mark : kMarks) {
    if (mark.applies(a) || mark.applies(b)) marks += mark.sign;
  }
  return marks;
}

}  // namespace

std::vector<const Measurement*> Figures::measured() const {
  return {std::find_if(rows.begin(), rows.end(), [](const Measurement* row) { return has_figure(*row); }), rows.end()};
}

std::vector<Series> series_of(const Run& run) {
  using Key = std::pair<Case, std::int32_t>;
  std::map<Key, Figures> cases;
  for (const Measurement& row : run.measurements) cases[{row.task.what, compare::job_size(row)}].rows.push_back(&row);
  for (NodeTotal& total : known_and_rising(run, topology::node_totals(run)))
    cases[{total.what, -1}].totals.push_back(std::move(total));
  for (NodeTotal& sum : known_and_rising(run, topology::duplex_sums(run))) {
    if (const auto found = cases.find({sum.what, -1}); found != cases.end())
      found->second.sums.push_back(std::move(sum));
  }
  std::map<Key, Series> sizeless;
  for (auto& [key, figures] : cases) {
    std::tie(figures.what, figures.ranks) = key;
    keep_one_for_each_part(figures.rows);
    if (status_of(*figures.rows.front()) == Status::skipped && figures.measured().empty()) continue;
    Case what = figures.what;
    what.bytes = 0;
    sizeless[{what, figures.ranks}].push_back(std::move(figures));
  }
  std::vector<Series> all;
  all.reserve(sizeless.size());
  for (auto& [what, series] : sizeless) all.push_back(std::move(series));
  return all;
}

std::string case_name(const Case& what, std::int32_t ranks) {
  return ranks < 0 ? describe(what) : fmt::format("{} {}-rank", describe(what), ranks);
}

std::string with_tool(std::string text, const Case& what) {
  if (what.tool != Tool::none) text += fmt::format(" ({})", name_of(what.tool));
  return text;
}

std::string_view unit_of(const Figures& figures) {
  if (is_latency(figures.what)) return "us";
  if (figures.what.test != Test::collective) return "GB/s";
  const auto alone = [](const Measurement* row) { return row->ranks == 1; };
  return std::all_of(figures.rows.begin(), figures.rows.end(), alone) ? "algbw GB/s" : "busbw GB/s";
}

Cell cell_of(const Measurement& row) {
  if (status_of(row) != Status::ok) return {std::string(name_of(status_of(row)))};
  return {format_figure(figure_of(row)), has_figure(row) ? marks_of(row, row) : ""};
}

Cell median_cell(const std::vector<const Measurement*>& rows) {
  if (rows.empty()) return {"-"};
  const Measurement& a = *rows[(rows.size() - 1) / 2];
  const Measurement& b = *rows[rows.size() / 2];
  return {format_figure((figure_of(a) + figure_of(b)) / 2), marks_of(a, b)};
}

void write_legend(const std::vector<Series>& all, std::ostream& out) {
  std::vector<const Measurement*> rows;
  for (const Series& series : all) {
    for (const Figures& figures : series) {
      const auto measured = figures.measured();
      rows.insert(rows.end(), measured.begin(), measured.end());
    }
  }
  std::string legend;
  for (const Mark& mark : kMarks) {
    const auto count = std::count_if(rows.begin(), rows.end(), [&](auto* row) { return mark.applies(*row); });
    if (count > 0) legend += fmt::format("{} {} ({} of {})   ", mark.sign, mark.meaning, count, rows.size());
  }
  if (!legend.empty()) out << '\n' << paragraph(legend);
}

std::string_view device_word(const Run& run) { return run.source == Source::cpu || run.share_gpu ? "rank" : "GPU"; }

std::string world_name(const Run& run, int group) {
  constexpr std::size_t kMostNamed = 4;
  const std::vector<Member>& members = run.inventory.members;
  if (members.empty()) return "all ranks";
  const auto [first, end] = std::equal_range(members.begin(), members.end(), Member{group},
                                             [](const Member& a, const Member& b) { return a.group < b.group; });
  std::vector<std::string> names;
  for (auto member = first; member != end && names.size() < kMostNamed; ++member)
    names.push_back(run.inventory.nodes.at(member->node).name);
  const auto others = end - first - std::ssize(names);
  return compress_hostlist(names) + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::string part_name(const Run& run, const Task& task) {
  const Inventory& inventory = run.inventory;
  if (task.what.test == Test::collective) {
    if (task.what.scope == Scope::node) return inventory.nodes.at(task.group).name;
    if (task.what.scope == Scope::rack) return name_of_rack(inventory, Layout(inventory).in_rack(task.group));
    if (task.first_node >= 0) return compress_hostlist(nodes_of_world(inventory, task));
    return task.what.scope == Scope::rail ? fmt::format("rail {}", task.group) : world_name(run, task.group);
  }
  if (task.src_port >= 0) {
    const std::string source = name_of_port(inventory, task.src_port);
    return task.src_port == task.dst_port ? source : source + " -> " + name_of_port(inventory, task.dst_port);
  }
  const auto place = [&](const Rank& rank) {
    return fmt::format("{} {} {}", inventory.nodes.at(rank.node).name, device_word(run), rank.gpu);
  };
  const Rank& src = inventory.ranks.at(task.src);
  const Rank& dst = inventory.ranks.at(task.dst);
  if (task.src == task.dst) return place(src);
  return fmt::format("{} -> {}", place(src), src.node == dst.node ? fmt::to_string(dst.gpu) : place(dst));
}

}  // namespace fabricvet::report
