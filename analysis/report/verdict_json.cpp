#include <cmath>
#include <nlohmann/json.hpp>
#include <ostream>

#include "model/hostlist.hpp"
#include "report/finding_json.hpp"
#include "report/verdict.hpp"

namespace fabricvet::report {
namespace {

using Json = nlohmann::ordered_json;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// The library writes NaN and infinity as null.
Json json_of(const Finding& finding) {
  return {{"severity", name_of(finding.severity)},
          {"code", finding.code},
          {"part", name_of(finding.part)},
          {"nodes", finding.nodes},
          {"gpus", finding.gpus},
          {"nics", finding.nics},
          {"rail", finding.rail < 0 ? Json() : Json(finding.rail)},
          {"switch", text_or_null(finding.leaf)},
          {"basis", name_of(finding.basis)},
          {"measured", finding.measured},
          {"expected", finding.expected},
          {"unit", text_or_null(finding.unit)},
          {"summary", finding.summary},
          {"evidence", finding.evidence},
          {"alternatives", finding.alternatives},
          {"action", finding.action},
          {"waiver", text_or_null(finding.waiver)}};
}

Json json_of(const Requirement& requirement) {
  return {{"text", requirement.text},
          {"line", requirement.line},
          {"group", text_or_null(requirement.group)},
          {"required", requirement.required},
          {"rows", requirement.rows},
          {"unmet_rows", requirement.unmet_rows},
          {"worst", std::isnan(requirement.worst) ? text_or_null(requirement.found) : Json(requirement.worst)},
          {"unit", text_or_null(requirement.unit)},
          {"where", text_or_null(requirement.where)},
          {"status", name_of(requirement.status)},
          {"note", text_or_null(requirement.note)},
          {"waived", requirement.waived}};
}

}  // namespace

Json json_of_findings(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) list.push_back(json_of(finding));
  return list;
}

void write_json(const Run& run, const Verdict& verdict, std::ostream& out) {
  Json resolution;
  for (const Resolution& each : verdict.resolution)
    resolution[std::string(name_of(each.part))] = std::ceil(1000 * each.loss) / 1000;
  const auto json_of_rate = [](const UplinkRate& rate) {
    return Json{{"gbps", rate.gbps}, {"design_gbps", rate.design_gbps}};
  };
  Json uplinks = Json::array();
  for (const UplinkRate& rate : verdict.uplinks) {
    uplinks.push_back({{"switch", rate.leaf}});
    uplinks.back().update(json_of_rate(rate));
  }
  Json requirements = Json::array();
  for (const Requirement& requirement : verdict.requirements) requirements.push_back(json_of(requirement));
  Json waivers = Json::array();
  for (const WaiverUse& each : verdict.waivers)
    waivers.push_back({{"text", each.text}, {"line", each.line}, {"reason", each.reason}, {"findings", each.findings}});
  const Coverage& coverage = verdict.coverage;
  const Json document{{"schema", 1},
                      {"verdict", name_of(verdict.decision)},
                      {"source", name_of(run.source)},
                      {"narrowed", !verdict.only.empty()},
                      {"only", verdict.only},
                      {"exclude", compress_hostlist(verdict.exclude)},
                      {"findings", json_of_findings(verdict.findings)},
                      {"requirements", std::move(requirements)},
                      {"waivers", std::move(waivers)},
                      {"coverage",
                       {{"measured", coverage.measured},
                        {"skipped", coverage.skipped},
                        {"not_run", coverage.not_run},
                        {"unjudged", coverage.unjudged}}},
                      {"resolution", std::move(resolution)},
                      {"uplinks", std::move(uplinks)},
                      {"bisection", verdict.uplinks.empty() ? Json() : json_of_rate(verdict.bisection)},
                      {"gaps", verdict.gaps},
                      {"not_covered", verdict.not_covered}};
  out << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace fabricvet::report
