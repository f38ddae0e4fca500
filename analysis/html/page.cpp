#include "html/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/compare.hpp"
#include "html/assets.hpp"
#include "html/checksum.hpp"
#include "html/sections.hpp"
#include "judge/history/standing.hpp"
#include "report/cabling.hpp"
#include "report/figures.hpp"
#include "report/wording.hpp"

namespace fabricvet::html {
namespace {

constexpr std::size_t kDataBytes = 9'500'000;

void link_findings(const Run& run, const Verdict& verdict, const Cases& cases, Json& findings) {
  for (std::size_t i = 0; i < verdict.findings.size(); ++i) {
    if (verdict.findings[i].row < 0) continue;
    const Measurement& row = run.measurements.at(verdict.findings[i].row);
    const Task& task = row.task;
    const auto found = cases.index.find({task.what, compare::job_size(row)});
    if (found == cases.index.end()) continue;
    const bool collective = task.what.test == Test::collective;
    findings[i]["row"] = {{"case", found->second},
                          {"src", collective ? task.group : task.src},
                          {"dst", collective ? task.first_node : task.dst}};
  }
}

Json sources_of(const std::vector<SourceFile>& files) {
  Json list = Json::array();
  for (const SourceFile& file : files) {
    if (file.path.empty()) continue;
    // What came through a pipe cannot be read again.
    std::error_code unknown;
    list.push_back({{"role", file.role},
                    {"name", file.path.filename().string()},
                    {"sha256", std::filesystem::is_regular_file(file.path, unknown) ? checksum_of(file.path) : ""}});
  }
  return list;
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

std::string page_with(Json data, const Columns& columns) {
  data["columns"] = columns.list();
  return fmt::format(fmt::runtime(markup()), fmt::arg("style", style()), fmt::arg("script", script()),
                     fmt::arg("data", safe_in_script(text_of(data))));
}

}  // namespace

std::string page_of(const Run& run, const judge::Criteria& criteria, const std::vector<SourceFile>& files) {
  judge::Ledger ledger;
  const Verdict verdict = judge::judge_with(run, criteria, ledger).verdict;
  const judge::RunIndex indexed(run, criteria);
  Columns columns;
  Json data = verdict_of(verdict);
  data.update(parts_of(indexed, columns));
  data.update({{"files", sources_of(files)},
               {"verdict", report::verdict_line(run, verdict)},
               {"coverage", report::coverage_line(run, verdict.coverage)},
               {"resolution", report::resolution_line(run, verdict)},
               {"source", name_of(run.source)},
               {"shareGpu", run.share_gpu},
               {"device", report::device_word(run)},
               {"baseline", run.baseline.name},
               {"tolerance", criteria.warn},
               {"criteria", run.criteria},
               {"provenance", run.provenance},
               {"history", history_of(run)},
               {"repairs", repairs_of(ledger.repairs())},
               {"comparison", comparison_of(run)},
               {"fabric", fabric_of(indexed, verdict, columns)},
               {"properties", properties_of(run.inventory)},
               {"logs", logs_of(run, verdict)},
               {"soak", soak_of(run)}});
  Cases cases = cases_of(indexed, verdict, kDataBytes - std::min(kDataBytes, text_of(data).size()), columns);
  link_findings(run, verdict, cases, data["findings"]);
  data["cases"] = std::move(cases.list);
  return page_with(std::move(data), columns);
}

std::string page_of(const fabric::Description& dump, const cabling::Audit& audit,
                    const std::vector<SourceFile>& files) {
  Columns columns;
  Json data = verdict_of(audit.verdict);
  Json fabric = fabric_of(dump, audit, columns);
  data["nodes"] = std::move(fabric["nodes"]);
  data.update({{"files", sources_of(files)},
               {"verdict", report::audit_line(audit)},
               {"source", "cabling"},
               {"fabric", std::move(fabric)}});
  return page_with(std::move(data), columns);
}

}  // namespace fabricvet::html
