#include "report/cabling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "model/units.hpp"
#include "report/csv.hpp"
#include "report/finding_json.hpp"
#include "report/text.hpp"
#include "report/wording.hpp"

namespace fabricvet::report {
namespace {

std::string fabric_line(const cabling::Audit& audit) {
  const cabling::Counts& counts = audit.counts;
  std::vector<std::string> pieces;
  const auto add = [&](std::int64_t count, std::string_view one, std::string_view many) {
    if (count > 0) pieces.push_back(fmt::format("{} {}", count, count == 1 ? one : many));
  };
  add(counts.leaves, "leaf", "leaves");
  add(counts.spines, "spine", "spines");
  add(counts.cores, "core switch", "core switches");
  add(counts.blocks, "block", "blocks");
  add(counts.nodes, "named node", "named nodes");
  constexpr std::size_t kMostRates = 6;
  if (audit.rates.size() <= kMostRates) {
    for (const auto& [rate, cables] : audit.rates)
      pieces.push_back(fmt::format("{} at {}", counted(cables, "cable"), rate));
  }
  return fmt::format("{}", fmt::join(pieces, ", "));
}

/// On one screen, the findings share the lines of evidence, and the short lists leave theirs to the long.
std::size_t evidence_for_each(const std::vector<Finding>& findings) {
  constexpr std::size_t kLines = 18;
  const auto lines_with = [&](std::size_t most) {
    std::size_t lines = 0;
    for (const Finding& finding : findings) lines += std::min(most, finding.evidence.size());
    return lines;
  };
  std::size_t most = kLines;
  while (most > 1 && lines_with(most) > kLines) --most;
  return most;
}

}  // namespace

std::string audit_line(const cabling::Audit& audit) {
  const std::string findings = count_by_severity(audit.verdict.findings);
  return fmt::format("{}: {}{} switch{}, {}, from {}", word_of(audit.verdict.decision),
                     findings.empty() ? "" : findings + "; ", audit.counts.switches,
                     audit.counts.switches == 1 ? "" : "es", counted(audit.counts.cables, "cable"),
                     name_of(audit.format));
}

void write_audit(const cabling::Audit& audit, Detail detail, std::ostream& out) {
  const Verdict& verdict = audit.verdict;
  out << audit_line(audit) << '\n';
  out << paragraph(fabric_line(audit), 2);
  for (const std::string& gap : verdict.gaps) out << paragraph("Incomplete: " + gap, 2);
  const std::size_t most = evidence_for_each(verdict.findings);
  bool abridged = false;
  for (const Finding& finding : verdict.findings) {
    // The summary ends with the names that the evidence is about to give.
    const std::string title = title_of(finding);
    out << '\n' << paragraph(title.substr(0, std::min(title.find(": "), title.size() - 1)) + ':');
    const std::size_t all = finding.evidence.size();
    const std::size_t shown = detail == Detail::all ? all : std::min(all, most);
    for (std::size_t i = 0; i < shown; ++i) out << paragraph("- " + finding.evidence[i], 2);
    if (shown < all) out << fmt::format("  - and {} more\n", all - shown);
    abridged = abridged || shown < all;
    out << paragraph("Next: " + finding.action, 2);
  }
  if (abridged || !verdict.not_covered.empty()) out << '\n';
  if (!verdict.not_covered.empty())
    out << paragraph(fmt::format("Not covered: {}.", fmt::join(verdict.not_covered, "; ")));
  if (abridged) out << "--all shows everything, and --format csv lists the work cable by cable.\n";
}

void write_audit_json(const cabling::Audit& audit, std::ostream& out) {
  using Json = nlohmann::ordered_json;
  Json counts;
  cabling::Counts::fields(audit.counts, [&](const char* name, std::int64_t count) { counts[name] = count; });
  const Json document{{"schema", 1},
                      {"verdict", name_of(audit.verdict.decision)},
                      {"format", name_of(audit.format)},
                      {"counts", std::move(counts)},
                      {"findings", json_of_findings(audit.verdict.findings)},
                      {"gaps", audit.verdict.gaps},
                      {"not_covered", audit.verdict.not_covered}};
  out << document.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void write_work_list(const cabling::Audit& audit, std::ostream& out) {
  out << "severity,code,device,port,place,found_device,found_port,found_place,wanted_device,wanted_port,wanted_place,"
         "problem,action\r\n";
  for (const cabling::Fault& fault : audit.faults) {
    for (const cabling::Work& work : fault.work) {
      out << name_of(fault.severity) << ',' << name_of(fault.code);
      for (const CableEnd* end : {&work.at, &work.found, &work.wanted}) {
        const bool goes_by_guid = end->device.empty() && !end->guid.empty();
        out << ',' << csv_text(goes_by_guid ? "H-" + end->guid : end->device) << ',' << csv_text(end->port) << ','
            << csv_text(end->place);
      }
      out << ',' << csv_text(fault.subject + ": " + fault.text) << ',' << csv_text(cabling::action_for(fault.code))
          << "\r\n";
    }
  }
}

}  // namespace fabricvet::report
