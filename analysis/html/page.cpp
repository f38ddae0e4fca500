#include "html/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/compare.hpp"
#include "html/assets.hpp"
#include "html/sections.hpp"
#include "judge/judge.hpp"
#include "model/hostlist.hpp"
#include "report/figures.hpp"
#include "report/wording.hpp"

namespace fabricvet::html {
namespace {

constexpr std::size_t kDataBytes = 9'000'000;

Json findings_of(const Verdict& verdict) {
  Json list = Json::array();
  for (const Finding& finding : verdict.findings) {
    list.push_back({{"severity", name_of(finding.severity)},
                    {"code", finding.code},
                    {"part", name_of(finding.part)},
                    {"basis", name_of(finding.basis)},
                    {"nodes", finding.nodes},
                    {"gpus", finding.gpus},
                    {"leaf", finding.leaf},
                    {"summary", finding.summary},
                    {"comparison", report::comparison_of(finding)},
                    {"evidence", finding.evidence},
                    {"alternatives", finding.alternatives},
                    {"action", finding.action}});
  }
  return list;
}

void link_findings(const Run& run, const Verdict& verdict, const Cases& cases, Json& findings) {
  for (std::size_t i = 0; i < verdict.findings.size(); ++i) {
    if (verdict.findings[i].row < 0) continue;
    const Measurement& row = run.measurements.at(verdict.findings[i].row);
    const Task& task = row.task;
    const auto found = cases.index.find({task.what, compare::job_size(row)});
    if (found == cases.index.end()) continue;
    findings[i]["row"] = {{"case", found->second},
                          {"src", task.what.test == Test::collective ? task.group : task.src},
                          {"dst", task.dst}};
  }
}

/// The name of each group of world scope.
Json worlds_of(const Run& run) {
  Json names = Json::object();
  for (const Member& member : run.inventory.members) {
    if (Json& name = names[std::to_string(member.group)]; name.is_null()) name = report::world_name(run, member.group);
  }
  return names;
}

Json data_of(const Run& run, const judge::Criteria& criteria, const std::string& name) {
  const Verdict verdict = judge::judge(run, criteria).verdict;
  const judge::RunIndex indexed(run, criteria);
  Json data{{"file", name},
            {"decision", name_of(verdict.decision)},
            {"verdict", report::verdict_line(run, verdict)},
            {"coverage", report::coverage_line(run, verdict.coverage)},
            {"resolution", report::resolution_line(run, verdict)},
            {"gaps", verdict.gaps},
            {"notCovered", verdict.not_covered},
            {"exclude", compress_hostlist(verdict.exclude)},
            {"source", name_of(run.source)},
            {"shareGpu", run.share_gpu},
            {"device", report::device_word(run)},
            {"baseline", run.baseline.name},
            {"criteria", run.criteria},
            {"provenance", run.provenance},
            {"findings", findings_of(verdict)},
            {"nodes", nodes_of(indexed)},
            {"properties", properties_of(run.inventory)},
            {"logs", logs_of(run)},
            {"worlds", worlds_of(run)},
            {"soak", soak_of(run)}};
  Cases cases = cases_of(indexed, verdict, kDataBytes - std::min(kDataBytes, text_of(data).size()));
  link_findings(run, verdict, cases, data["findings"]);
  data["cases"] = std::move(cases.list);
  return data;
}

/// Without a '<', no name can end the script element or open a comment in it.
std::string safe_in_script(const std::string& json) {
  std::string safe;
  for (const char letter : json) {
    if (letter == '<') {
      safe += "\\u003c";
    } else {
      safe += letter;
    }
  }
  return safe;
}

}  // namespace

std::string page_of(const Run& run, const judge::Criteria& criteria, const std::string& name) {
  return fmt::format(fmt::runtime(markup()), fmt::arg("style", style()), fmt::arg("script", script()),
                     fmt::arg("data", safe_in_script(text_of(data_of(run, criteria, name)))));
}

}  // namespace fabricvet::html
