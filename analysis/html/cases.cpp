#include <algorithm>
#include <set>
#include <tuple>

#include "html/sections.hpp"
#include "judge/expect/expect.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"
#include "report/tally.hpp"

namespace fabricvet::html {
namespace {

using TaskEnds = decltype(Task().ends());
/// By part rather than by row: of a part's repeats, the judge and the figures may pick different ones.
using Readings = std::map<Case, std::map<TaskEnds, judge::Reading>>;

Readings by_part(const judge::RunIndex& indexed, const std::vector<judge::Reading>& readings) {
  Readings sorted;
  for (const judge::Reading& reading : readings) {
    const Task& task = indexed.task(reading.row);
    sorted[task.what][task.ends()] = reading;
  }
  return sorted;
}

/// Unlike links of one case have different floors. Each is [warn, fail].
Json floors_of(const Readings& hardware, const Case& what) {
  std::set<std::pair<double, double>> floors;
  if (const auto found = hardware.find(what); found != hardware.end()) {
    for (const auto& [part, reading] : found->second)
      floors.emplace(reading.expected, reading.expected * reading.fail_below / reading.warn_below);
  }
  Json list = Json::array();
  for (const auto& [warn, fail] : floors) list.push_back({rounded(warn), rounded(fail)});
  return list;
}

/// What the cases that share a chart of sizes have in common.
std::string family_of(const Case& what) {
  std::string family(name_of(what.test));
  if (what.test == Test::host) family += " " + std::string(name_of(what.op));
  if (what.duplex) family += " duplex";
  for (const std::string_view word : {name_of(what.load), name_of(what.scope)}) {
    if (!word.empty()) family += " " + std::string(word);
  }
  return report::with_tool(family, what);
}

Json summary_of(const report::Figures& figures, const Readings& hardware) {
  const Case& what = figures.what;
  std::vector<double> values;
  for (const Measurement* row : figures.measured()) values.push_back(figure_of(*row));
  return {{"name", report::with_tool(report::case_name(what, figures.ranks), what)},
          {"family", family_of(what)},
          {"test", name_of(what.test)},
          {"scope", name_of(what.scope)},
          {"bytes", what.bytes},
          {"size", format_size(what.bytes)},
          {"unit", report::unit_of(figures)},
          {"latency", is_latency(what)},
          {"plain", what.load == Load::alone && !what.duplex},
          {"count", values.size()},
          {"worst", rounded(values.empty() ? kUnknown : values.front())},
          {"best", rounded(values.empty() ? kUnknown : values.back())},
          {"median", rounded(median(values))},
          {"floors", floors_of(hardware, what)}};
}

Json rows_of(const report::Figures& figures, const Readings& baseline) {
  const auto earlier = baseline.find(figures.what);
  std::vector<std::int32_t> src;
  std::vector<std::int32_t> dst;
  Json values = Json::array();
  Json before = Json::array();
  for (const Measurement* row : figures.rows) {
    src.push_back(figures.what.test == Test::collective ? row->task.group : row->task.src);
    dst.push_back(row->task.dst);
    const Status status = report::status_of(*row);
    values.push_back(status == Status::ok ? rounded(figure_of(*row)) : Json(name_of(status)));
    if (earlier == baseline.end()) continue;
    const auto found = earlier->second.find(row->task.ends());
    before.push_back(rounded(found == earlier->second.end() ? kUnknown : found->second.expected));
  }
  return {{"src", src}, {"dst", dst}, {"value", std::move(values)}, {"before", std::move(before)}};
}

}  // namespace

Cases cases_of(const judge::RunIndex& indexed, const Verdict& verdict, std::size_t budget_bytes) {
  Cases cases;
  if (indexed.run().share_gpu) return cases;
  const Readings hardware = by_part(indexed, judge::against_floors(indexed));
  const Readings baseline = by_part(indexed, judge::against_baseline(indexed));
  std::set<Case> accused;
  for (const Finding& finding : verdict.findings) {
    if (finding.row >= 0) accused.insert(indexed.task(finding.row).what);
  }
  const std::vector<report::Series> all = report::series_of(indexed.run());
  std::multimap<std::pair<bool, bool>, const report::Figures*> by_need;
  for (const report::Series& series : all) {
    for (const report::Figures& figures : series) {
      const bool largest = &figures == &series.back();
      cases.index[{figures.what, figures.ranks}] = cases.list.size();
      cases.list.push_back(summary_of(figures, hardware));
      cases.list.back()["largest"] = largest;
      by_need.emplace(std::pair(!accused.contains(figures.what), !largest), &figures);
    }
  }
  std::size_t spent = text_of(cases.list).size();
  for (const auto& [need, figures] : by_need) {
    Json rows = rows_of(*figures, baseline);
    spent += text_of(rows).size();
    if (spent > budget_bytes) break;
    cases.list[cases.index.at({figures->what, figures->ranks})]["rows"] = std::move(rows);
  }
  return cases;
}

}  // namespace fabricvet::html
