#include "html/sections.hpp"
#include "model/hostlist.hpp"
#include "report/wording.hpp"

namespace fabricvet::html {
namespace {

Json finding_of(const Finding& finding) {
  return {{"severity", name_of(finding.severity)},
          {"code", finding.code},
          {"part", name_of(finding.part)},
          {"basis", name_of(finding.basis)},
          {"nodes", finding.nodes},
          {"gpus", finding.gpus},
          {"nics", finding.nics},
          {"leaf", finding.leaf},
          {"logs", finding.logs},
          {"term", finding.term},
          {"waiver", finding.waiver},
          {"summary", finding.summary},
          {"comparison", report::comparison_of(finding)},
          {"evidence", finding.evidence},
          {"alternatives", finding.alternatives},
          {"action", finding.action}};
}

Json requirement_of(const Requirement& each) {
  return {
      {"text", each.text},        {"group", each.group},  {"required", each.required}, {"rows", each.rows},
      {"unmet", each.unmet_rows}, {"found", each.found},  {"where", each.where},       {"status", name_of(each.status)},
      {"note", each.note},        {"waived", each.waived}};
}

}  // namespace

Json verdict_of(const Verdict& verdict) {
  Json data{{"decision", name_of(verdict.decision)},
            {"gaps", verdict.gaps},
            {"notCovered", verdict.not_covered},
            {"only", verdict.only},
            {"exclude", compress_hostlist(verdict.exclude)},
            {"findings", Json::array()},
            {"requirements", Json::array()},
            {"waivers", Json::array()}};
  for (const Finding& finding : verdict.findings) data["findings"].push_back(finding_of(finding));
  for (const Requirement& each : verdict.requirements) data["requirements"].push_back(requirement_of(each));
  for (const WaiverUse& each : verdict.waivers)
    data["waivers"].push_back({{"text", each.text}, {"reason", each.reason}, {"findings", each.findings}});
  return data;
}

}  // namespace fabricvet::html
