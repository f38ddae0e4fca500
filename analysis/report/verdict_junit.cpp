#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "report/requirements.hpp"
#include "report/text.hpp"
#include "report/verdict.hpp"
#include "report/wording.hpp"

namespace fabricvet::report {
namespace {

/// One line for an attribute or an element, less what XML cannot hold: control characters, broken UTF-8, U+FFFE,
/// U+FFFF.
std::string xml_text(std::string_view text) {
  using nlohmann::json;
  const auto valid =
      json::parse(json(printable(text)).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
  std::string escaped;
  for (const char c : valid) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      default: escaped += c;
    }
    if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf")) escaped.back() = '\xbd';
  }
  return escaped;
}

/// All its texts are escaped already.
struct JunitCase {
  std::string group;
  std::string name;
  const Finding* worst = nullptr;  ///< The first failure.
  std::string failures;
  std::string output;
};

std::string xml_lines(const Finding& finding) {
  std::string text = xml_text(fmt::format("{} [{}] {}", name_of(finding.severity), finding.code, finding.summary));
  text += "\n  " + xml_text(comparison_of(finding));
  for (const std::string& line : finding.evidence) text += "\n  - " + xml_text(line);
  if (!finding.action.empty()) text += "\n  Next: " + xml_text(finding.action);
  return text + "\n";
}

void add_finding(JunitCase& test, const Finding& finding, const std::string& lines) {
  const bool fails = finding.severity == Severity::fail;
  if (fails && test.worst == nullptr) test.worst = &finding;
  (fails ? test.failures : test.output) += lines;
}

/// The cluster comes first.
std::vector<JunitCase> junit_cases(const Run& run, const Verdict& verdict) {
  std::vector<JunitCase> cases{{"cluster", "cluster"}};
  cases.front().output = xml_text(verdict_line(run, verdict)) + "\n" + xml_text(resolution_line(run, verdict)) + "\n" +
                         xml_text(coverage_line(run, verdict.coverage)) + "\n";
  for (const WaiverUse& waiver : verdict.waivers) cases.front().output += xml_text(waiver_line(waiver)) + "\n";
  std::map<std::string_view, std::size_t> place;
  for (const Node& node : run.inventory.nodes) {
    place[node.name] = cases.size();
    cases.push_back({"node", xml_text(node.name)});
  }
  const std::set<std::string_view> excluded(verdict.exclude.begin(), verdict.exclude.end());
  for (const Finding& finding : verdict.findings) {
    std::set<std::size_t> owners;
    for (const std::string& node : finding.nodes) {
      if (place.contains(node) && (finding.severity != Severity::fail || excluded.contains(node))) {
        owners.insert(place.at(node));
      }
    }
    if (owners.empty() || !lies_in_nodes(finding)) owners = {0};
    const std::string lines = xml_lines(finding);
    for (const std::size_t owner : owners) add_finding(cases[owner], finding, lines);
  }
  return cases;
}

/// `gaps` are those that this case has to report.
void write_junit_case(const std::string& suite, const JunitCase& test, const std::string& gaps, std::ostream& out) {
  out << fmt::format("    <testcase classname=\"{}.{}\" name=\"{}\">\n", suite, test.group, test.name);
  if (test.worst != nullptr) {
    out << fmt::format("      <failure type=\"{}\" message=\"{}\">{}{}</failure>\n", xml_text(test.worst->code),
                       xml_text(test.worst->summary), test.failures, gaps);
  } else if (!gaps.empty()) {
    out << fmt::format("      <error type=\"incomplete\" message=\"{}\"/>\n", gaps);
  }
  if (!test.output.empty()) out << fmt::format("      <system-out>{}</system-out>\n", test.output);
  out << "    </testcase>\n";
}

/// The element that tells how a requirement ended; empty if it is met. What does not keep the run from passing is
/// neither a failure nor an error.
std::string_view junit_element(const Requirement& requirement, const Verdict& verdict) {
  if (requirement.status == Compliance::met) return "";
  if (requirement.waived || verdict.decision == Decision::pass) return "skipped";
  return requirement.status == Compliance::unmet ? "failure" : "error";
}

void write_junit_requirement(const std::string& suite, const Requirement& requirement, std::string_view element,
                             std::ostream& out) {
  const std::string outcome = xml_text(outcome_of(requirement));
  out << fmt::format("    <testcase classname=\"{}.requirement\" name=\"{}\">\n", suite,
                     xml_text(name_of_term(requirement)));
  if (!element.empty()) {
    out << fmt::format("      <{} message=\"{}{}: {}\"/>\n", element, name_of(requirement.status),
                       requirement.waived ? ", waived" : "", outcome);
  }
  out << fmt::format("      <system-out>{}</system-out>\n    </testcase>\n", outcome);
}

}  // namespace

void write_junit(const Run& run, const Verdict& verdict, std::ostream& out) {
  const std::vector<JunitCase> cases = junit_cases(run, verdict);
  std::string gaps;
  if (!verdict.gaps.empty() || verdict.decision == Decision::incomplete) {
    gaps = xml_text(fmt::format("Incomplete: {}", fmt::join(verdict.gaps, "; ")));
  }
  const std::string suite = run.source == Source::simulated ? "fabricvet-SIMULATED" : "fabricvet";
  std::map<std::string_view, std::ptrdiff_t> counts{
      {"failure", std::ranges::count_if(cases, [](const JunitCase& test) { return test.worst != nullptr; })},
      {"error", !gaps.empty() && cases.front().worst == nullptr ? 1 : 0}};
  for (const Requirement& requirement : verdict.requirements) ++counts[junit_element(requirement, verdict)];
  const std::string attributes = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")", suite,
                                             cases.size() + verdict.requirements.size(), counts["failure"],
                                             counts["error"], std::isfinite(run.duration_s) ? run.duration_s : 0);
  out << fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n", attributes);
  for (const JunitCase& test : cases) write_junit_case(suite, test, &test == &cases.front() ? gaps : "", out);
  for (const Requirement& requirement : verdict.requirements)
    write_junit_requirement(suite, requirement, junit_element(requirement, verdict), out);
  out << "  </testsuite>\n</testsuites>\n";
}

}  // namespace fabricvet::report
