#include <algorithm>
#include <set>
#include <tuple>

#include "html/sections.hpp"
#include "html/standings.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"
#include "report/tally.hpp"

namespace fabricvet::html {
namespace {

std::string_view word_for(judge::Yardstick by) {
  switch (by) {
    case judge::Yardstick::other_racks: return "racks";
    case judge::Yardstick::published: return "published";
    case judge::Yardstick::floor: return "floor";
    case judge::Yardstick::links_alone: return "alone";
    case judge::Yardstick::baseline: return "baseline";
    case judge::Yardstick::soak_start: return "start";
    case judge::Yardstick::criteria: return "limit";
    default: return "peers";
  }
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

/// Whether the importer has halved what the tool printed: "always", "sometimes" or empty.
std::string_view halving_of(const Case& what) {
  if (what.tool == Tool::none || what.tool == Tool::nccl_tests || is_latency(what)) return "";
  if (what.tool == Tool::nvbandwidth) return what.duplex && what.test != Test::host ? "sometimes" : "";
  return what.duplex || what.test == Test::local ? "always" : "";
}

/// The figures of one case, with how each stands.
class CaseRows {
 public:
  CaseRows(const Run& run, const std::vector<Standing>& standings, const report::Figures& figures)
      : run_(&run), standings_(&standings), figures_(&figures) {
    std::ranges::copy_if(figures.rows, std::back_inserter(rows_), [](const Measurement* row) {
      const Status status = report::status_of(*row);
      return status == Status::ok ? std::isfinite(figure_of(*row)) : status != Status::skipped;
    });
  }

  [[nodiscard]] const Case& what() const { return figures_->what; }

  /// Of the cases with the same `subject`, the one that is greatest by this shows a part's own speed best.
  [[nodiscard]] auto subject() const {
    return std::tuple(what().test, what().test == Test::host ? what().op : Op::copy, what().load == Load::together,
                      what().scope, is_latency(what()), what().tool);
  }
  [[nodiscard]] auto tellingness() const {
    const bool floored = std::ranges::any_of(rows_, [&](auto* row) { return standing(row).floor_warn > 0; });
    return std::tuple(!rows_.empty(), !what().duplex, what().load <= Load::together, what().route != Route::loopback,
                      floored, what().route != Route::staged, what().op == Op::all_reduce, what().engine == Engine::ce,
                      what().bytes, rows_.size());
  }

  [[nodiscard]] Json summary() const {
    std::vector<double> values;
    for (const Measurement* row : figures_->measured()) values.push_back(figure_of(*row));
    Json summary{{"name", report::with_tool(report::case_name(what(), figures_->ranks), what())},
                 {"family", family_of(what())},
                 {"test", name_of(what().test)},
                 {"op", name_of(what().op)},
                 {"load", name_of(what().load)},
                 {"scope", name_of(what().scope)},
                 {"bytes", what().bytes},
                 {"size", what().bytes < 0 ? "" : format_size(what().bytes)},
                 {"unit", report::unit_of(*figures_)},
                 {"latency", is_latency(what())},
                 {"duplex", what().duplex},
                 {"halved", halving_of(what())},
                 {"count", values.size()},
                 {"failed", rows_.size() - values.size()},
                 {"worst", rounded(values.empty() ? kUnknown : values.front())},
                 {"best", rounded(values.empty() ? kUnknown : values.back())},
                 {"median", rounded(median(values))}};
    add_standings(summary);
    return summary;
  }

  /// In the order of their ends, which many cases then share.
  [[nodiscard]] Json table(Columns& columns) const {
    std::vector<const Measurement*> rows = rows_;
    std::ranges::sort(rows, {}, [](const Measurement* row) { return row->task.ends(); });
    const bool collective = what().test == Test::collective;
    const bool named = collective && what().scope != Scope::node;
    const auto of_standing = [&](double Standing::*member) {
      return columns.add(rows, [&](const Measurement* row) { return standing(row).*member; });
    };
    return {{"count", rows.size()},
            {"src", columns.add(rows, [&](auto* row) { return collective ? row->task.group : row->task.src; })},
            {"dst", columns.add(rows, [&](auto* row) { return collective ? row->task.first_node : row->task.dst; })},
            {"srcPort", columns.add(rows, [](auto* row) { return row->task.src_port; })},
            {"dstPort", columns.add(rows, [](auto* row) { return row->task.dst_port; })},
            {"label", columns.add(rows, [&](auto* row) { return named ? report::part_name(*run_, row->task) : ""; })},
            {"pair", columns.add(rows, [&](auto* row) { return pair_of(row->task); })},
            {"value", columns.add(rows, [](auto* row) { return has_failed(*row) ? kUnknown : figure_of(*row); })},
            {"level", columns.add(rows, [&](auto* row) { return std::string(level_of(row)); })},
            {"by", columns.add(rows, [&](auto* row) { return std::string(yardstick_of(row)); })},
            {"expected", of_standing(&Standing::expected)},
            {"peers", of_standing(&Standing::peers)},
            {"before", of_standing(&Standing::before)}};
  }

 private:
  static bool has_failed(const Measurement& row) { return report::status_of(row) != Status::ok; }

  /// The nodes of an imported job of two, a line each.
  [[nodiscard]] std::string pair_of(const Task& task) const {
    if (run_->source != Source::imported || task.what.scope != Scope::world) return {};
    const std::vector<std::string> nodes = nodes_of_world(run_->inventory, task);
    return nodes.size() == 2 ? nodes[0] + '\n' + nodes[1] : "";
  }

  [[nodiscard]] const Standing& standing(const Measurement* row) const {
    return (*standings_)[row - run_->measurements.data()];
  }
  [[nodiscard]] std::string_view yardstick_of(const Measurement* row) const {
    const std::optional<judge::Yardstick> by = standing(row).by;
    return by ? word_for(*by) : "";
  }
  [[nodiscard]] std::string_view level_of(const Measurement* row) const {
    if (has_failed(*row)) return name_of(report::status_of(*row));
    if (!standing(row).by) return "unjudged";
    return standing(row).level == Severity::info ? "ok" : "slow";
  }

  /// Unlike links of one case have different floors, limits and peers.
  void add_standings(Json& summary) const {
    std::set<std::pair<double, double>> floors;
    std::set<double> limits;
    std::vector<double> peers;
    std::map<std::string_view, int> levels;
    for (const Measurement* row : rows_) {
      const Standing& each = standing(row);
      if (each.floor_warn > 0) floors.emplace(significant(each.floor_warn), significant(each.floor_fail));
      if (each.limit > 0) limits.insert(significant(each.limit));
      if (each.peers > 0) peers.push_back(each.peers);
      ++levels[level_of(row)];
    }
    summary["floors"] = floors;
    summary["limits"] = limits;
    summary["peers"] =
        peers.empty() ? Json::array() : Json{rounded(std::ranges::min(peers)), rounded(std::ranges::max(peers))};
    summary["slow"] = levels["slow"];
    summary["unjudged"] = levels["unjudged"];
    if (rows_.empty()) return;
    // Among unlike parts, the lowest figure may be a healthy one.
    const auto found =
        std::ranges::find_if(rows_, [&](auto* row) { return has_failed(*row) || level_of(row) == "slow"; });
    const Measurement* row = found == rows_.end() ? rows_.front() : *found;
    summary["example"] = {{"where", report::part_name(*run_, row->task)},
                          {"value", rounded(has_failed(*row) ? kUnknown : figure_of(*row))},
                          {"level", level_of(row)},
                          {"by", yardstick_of(row)},
                          {"expected", rounded(standing(row).expected)}};
  }

  const Run* run_;
  const std::vector<Standing>* standings_;
  const report::Figures* figures_;
  std::vector<const Measurement*> rows_;  ///< Those with a figure or a failure, worst first.
};

std::set<std::size_t> main_cases(const std::vector<CaseRows>& all) {
  std::map<decltype(all.front().subject()), std::size_t> best;
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::size_t& index = best.try_emplace(all[i].subject(), i).first->second;
    if (all[i].tellingness() > all[index].tellingness()) index = i;
  }
  std::set<std::size_t> indices;
  for (const auto& [subject, index] : best) indices.insert(index);
  return indices;
}

}  // namespace

Cases cases_of(const judge::RunIndex& indexed, const Verdict& verdict, std::size_t budget_bytes, Columns& columns) {
  Cases cases;
  if (indexed.run().share_gpu) return cases;
  const std::vector<Standing> standings = standings_of(indexed);
  const std::vector<report::Series> all_series = report::series_of(indexed.run());
  std::vector<CaseRows> all;
  for (const report::Series& series : all_series) {
    for (const report::Figures& figures : series) {
      cases.index[{figures.what, figures.ranks}] = all.size();
      cases.list.push_back(all.emplace_back(indexed.run(), standings, figures).summary());
      cases.list.back()["largest"] = &figures == &series.back();
    }
  }
  std::set<Case> accused;
  for (const Finding& finding : verdict.findings) {
    if (finding.row >= 0) accused.insert(indexed.task(finding.row).what);
  }
  const std::set<std::size_t> main = main_cases(all);
  std::multimap<std::array<bool, 3>, std::size_t> by_need;
  for (std::size_t i = 0; i < all.size(); ++i) {
    cases.list[i]["main"] = main.contains(i);
    by_need.emplace(std::array{!main.contains(i), !accused.contains(all[i].what()), cases.list[i]["largest"] != true},
                    i);
  }
  std::size_t spent = text_of(cases.list).size();
  for (const auto& [need, i] : by_need) {
    const std::size_t count = columns.count();
    Json table = all[i].table(columns);
    const std::size_t bytes = text_of(table).size();
    if (!main.contains(i) && spent + bytes + columns.bytes() > budget_bytes) {
      columns.truncate(count);
      continue;
    }
    spent += bytes;
    cases.list[i]["rows"] = std::move(table);
  }
  return cases;
}

}  // namespace fabricvet::html
