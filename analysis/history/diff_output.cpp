#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "history/output.hpp"
#include "judge/remark.hpp"
#include "model/columns.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"
#include "report/csv.hpp"
#include "report/finding_json.hpp"
#include "report/text.hpp"
#include "report/wording.hpp"

namespace fabricvet::history {
namespace {

using report::Detail;
using report::paragraph;

constexpr std::size_t kMostLinesOfKind = 12;

void write_section(std::string_view title, const std::vector<std::string>& lines, Detail detail, std::ostream& out) {
  if (lines.empty()) return;
  out << '\n' << title << ":\n";
  const std::size_t shown = detail == Detail::all ? lines.size() : std::min(lines.size(), kMostLinesOfKind);
  for (std::size_t i = 0; i < shown; ++i) out << paragraph(lines[i], 2);
  if (shown < lines.size()) out << fmt::format("  and {} more, which --all shows\n", lines.size() - shown);
}

std::vector<std::string> titles_of(std::span<const Finding> findings, bool with_reason = false) {
  std::vector<std::string> titles;
  for (const Finding& finding : findings)
    titles.push_back(report::title_of(finding) + (with_reason ? " " + judge::last_remark(finding) : ""));
  return titles;
}

/// For findings that are still open, whose failures come with their next actions.
void write_open(std::string_view title, std::span<const Finding> findings, Detail detail, std::ostream& out) {
  if (findings.empty()) return;
  const std::size_t shown = detail == Detail::all ? findings.size() : std::min(findings.size(), kMostLinesOfKind);
  out << '\n' << title << ":\n" << report::titles_and_actions(findings.first(shown), 2);
  if (shown < findings.size()) out << fmt::format("  and {} more, which --all shows\n", findings.size() - shown);
}

std::string name_of_part(const Change& change) {
  if (!change.nic.empty()) return fmt::format("{} {}", change.node, change.nic);
  return change.gpu < 0 ? change.node : fmt::format("{} GPU {}", change.node, change.gpu);
}

std::vector<std::string> lines_of(const std::vector<Change>& changes, ChangeKind kind) {
  std::vector<std::string> lines;
  std::map<std::string, std::vector<std::string>> nodes_by_text;  // What is done to whole clusters takes one line.
  for (const Change& change : changes) {
    if (change.kind != kind) continue;
    if (kind == ChangeKind::version) {
      nodes_by_text[fmt::format(": {} {} -> {}", change.what, change.before, change.after)].push_back(change.node);
    } else if (kind == ChangeKind::speed) {
      lines.push_back(fmt::format("{:+.0f}% {} {} {}, {} -> {} GB/s", 100 * (change.ratio() - 1), name_of_part(change),
                                  name_of(change.part), change.what, change.before, change.after));
    } else if (kind == ChangeKind::replaced) {
      lines.push_back(fmt::format("{}: {} -> {}", name_of_part(change), change.before, change.after));
    } else if (change.part == PartKind::node) {
      nodes_by_text[""].push_back(change.node);
    } else {
      lines.push_back(name_of_part(change));
    }
  }
  for (auto& [text, nodes] : nodes_by_text) lines.push_back(compress_hostlist(std::move(nodes)) + text);
  return lines;
}

}  // namespace

void write_difference(const Difference& difference, Detail detail, std::ostream& out) {
  out << fmt::format("{} -> {}{}: {} fixed, {} new, {} remaining\n", report::word_of(difference.before),
                     report::word_of(difference.after), difference.source == Source::simulated ? " (SIMULATED)" : "",
                     difference.fixed.size(), difference.added.size(), difference.remaining.size());
  const std::span remaining(difference.remaining);
  write_section("Fixed", titles_of(difference.fixed), detail, out);
  write_open("New", difference.added, detail, out);
  write_open("Remaining", remaining.first(remaining.size() - difference.uncleared), detail, out);
  write_section("Remaining, since the new run does not clear them",
                titles_of(remaining.last(difference.uncleared), true), detail, out);
  constexpr auto kTitles = words("Parts replaced", "Only in the new run", "Only in the old run", "Versions changed",
                                 "Largest changes of speed");
  for (const ChangeKind kind : all_values<ChangeKind>())
    write_section(kTitles.at(static_cast<std::size_t>(kind)), lines_of(difference.changes, kind), detail, out);
  if (difference.speeds_compared == 0) {
    out << "\nNo speeds can be compared: the runs did not measure the same case on the same part.\n";
  } else if (std::ranges::count(difference.changes, ChangeKind::speed, &Change::kind) == 0) {
    out << fmt::format("\nOf {}, none has changed significantly.\n",
                       counted(static_cast<std::int64_t>(difference.speeds_compared), "speed"));
  }
}

void write_difference_json(const Difference& difference, std::ostream& out) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json changes = Json::array();
  for (const Change& change : difference.changes) {
    const bool is_speed = change.kind == ChangeKind::speed;
    changes.push_back({{"kind", name_of(change.kind)},
                       {"part", name_of(change.part)},
                       {"node", change.node},
                       {"gpu", change.gpu < 0 ? Json() : Json(change.gpu)},
                       {"nic", or_null(change.nic)},
                       {"what", or_null(change.what)},
                       {"old", is_speed ? Json(change.gbps_before) : or_null(change.before)},
                       {"new", is_speed ? Json(change.gbps_after) : or_null(change.after)},
                       {"unit", is_speed ? Json("GB/s") : Json()},
                       {"ratio", change.ratio()}});
  }
  Json remaining = report::json_of_findings(difference.remaining);
  for (std::size_t i = 0; i < remaining.size(); ++i)
    remaining[i]["in_new"] = i + difference.uncleared < remaining.size();
  const Json document{{"schema", 1},
                      {"source", name_of(difference.source)},
                      {"old_verdict", name_of(difference.before)},
                      {"new_verdict", name_of(difference.after)},
                      {"fixed", report::json_of_findings(difference.fixed)},
                      {"new", report::json_of_findings(difference.added)},
                      {"remaining", std::move(remaining)},
                      {"changes", std::move(changes)}};
  out << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void write_difference_csv(const Difference& difference, std::ostream& out) {
  const auto write_row = [&](std::initializer_list<std::string_view> cells) {
    for (const std::string_view cell : cells) out << report::csv_text(cell) << ',';
    out << name_of(difference.source) << "\r\n";
  };
  out << "kind,severity,code,part,node,gpu,nic,switch,what,old,new,ratio,source\r\n";
  for (const auto& [kind, findings] : {std::pair("fixed", &difference.fixed), std::pair("new", &difference.added),
                                       std::pair("remaining", &difference.remaining)}) {
    for (const Finding& each : *findings) {
      write_row({kind, name_of(each.severity), each.code, name_of(each.part),
                 fmt::to_string(fmt::join(each.nodes, " ")), fmt::to_string(fmt::join(each.gpus, " ")),
                 fmt::to_string(fmt::join(each.nics, " ")), each.leaf, each.summary, "", "", ""});
    }
  }
  for (const Change& change : difference.changes) {
    write_row({name_of(change.kind), "", "", name_of(change.part), change.node, as_cell(change.gpu), change.nic, "",
               change.what, change.before, change.after, as_cell(change.ratio())});
  }
}

}  // namespace fabricvet::history
