#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <set>

#include "model/hostlist.hpp"
#include "model/units.hpp"
#include "report/requirements.hpp"
#include "report/text.hpp"
#include "report/verdict.hpp"
#include "report/wording.hpp"

namespace fabricvet::report {
namespace {

// On one screen.
constexpr std::ptrdiff_t kLinesOfFindings = 30;
constexpr std::ptrdiff_t kLinesOfFirstDetails = 10;
constexpr std::size_t kMostEvidence = 4;
constexpr std::size_t kMostGaps = 4;
constexpr std::size_t kMostDrains = 4;

constexpr std::size_t kMostCausesInReason = 3;

std::size_t shown_of(std::size_t count, std::size_t most, Detail detail) {
  return detail == Detail::all ? count : std::min(count, most);
}

std::string finding_details(const Finding& finding, Detail detail) {
  if (finding.severity == Severity::info && detail == Detail::one_screen) return {};
  std::string text = paragraph(comparison_of(finding), 5);
  const std::size_t shown = shown_of(finding.evidence.size(), kMostEvidence, detail);
  for (std::size_t i = 0; i < shown; ++i) text += paragraph("- " + finding.evidence[i], 5);
  if (shown < finding.evidence.size()) text += fmt::format("     - and {} more\n", finding.evidence.size() - shown);
  if (finding.alternatives.size() > 1)
    text += paragraph(fmt::format("Other possible causes: {}.", fmt::join(finding.alternatives, "; ")), 5);
  if (!finding.action.empty()) text += paragraph("Next: " + finding.action, 5);
  return text;
}

std::ptrdiff_t lines_in(const std::string& text) { return std::count(text.begin(), text.end(), '\n'); }

/// On one screen, naming every finding comes before the details of any. However many failures there are, each next
/// action that they call for is shown, under one of them at least.
void write_findings(std::span<const Finding> findings, Detail detail, std::ostream& out) {
  std::vector<Finding> named;
  std::vector<Finding> hidden;
  std::set<std::string_view> actions;
  std::ptrdiff_t lines = 0;
  for (const Finding& finding : findings) {
    const bool has_new_action = finding.severity == Severity::fail && actions.insert(finding.action).second;
    if (detail == Detail::all || has_new_action || lines < kLinesOfFindings - kLinesOfFirstDetails) {
      lines += lines_in(paragraph(title_of(named.emplace_back(finding))));
    } else {
      hidden.push_back(finding);
    }
  }
  std::size_t in_full = 0;
  for (; in_full < named.size(); ++in_full) {
    const std::string details = finding_details(named[in_full], detail);
    lines += lines_in(details) + 1;
    if (detail == Detail::one_screen && in_full > 0 && lines > kLinesOfFindings) break;
    out << '\n' << paragraph(title_of(named[in_full])) << details;
  }
  if (in_full < named.size()) out << '\n' << titles_and_actions(std::span(named).subspan(in_full));
  if (in_full == findings.size()) return;
  const std::string not_shown = hidden.empty() ? "" : fmt::format("Not shown: {}. ", count_by_severity(hidden));
  out << '\n' << paragraph(not_shown + "'fabricvet check FILE.h5 --all' shows everything.");
}

void write_gaps(const std::vector<std::string>& gaps, Detail detail, std::ostream& out) {
  const std::size_t shown = shown_of(gaps.size(), kMostGaps, detail);
  for (std::size_t i = 0; i < shown; ++i) out << paragraph("Incomplete: " + gaps[i], 2);
  if (shown < gaps.size()) out << fmt::format("  and {} more, which --all shows\n", gaps.size() - shown);
}

void write_uplinks(const Verdict& verdict, Detail detail, std::ostream& out) {
  if (verdict.uplinks.empty()) return;
  const auto in_words = [](const UplinkRate& rate) {
    return fmt::format("{} of {} GB/s", format_figure(rate.gbps), format_figure(rate.design_gbps));
  };
  out << paragraph(fmt::format("Bisection: {} by design; the slowest uplinks, at {}: {}.", in_words(verdict.bisection),
                               verdict.uplinks.front().leaf, in_words(verdict.uplinks.front())));
  if (detail != Detail::all) return;
  for (const UplinkRate& rate : verdict.uplinks) out << paragraph(fmt::format("{}: {}", rate.leaf, in_words(rate)), 2);
}

/// Ends the line above a command that names nodes.
std::string_view caution_of(const Run& run) {
  return run.source == Source::imported ? "; check that the names are Slurm's, not those of log files" : "";
}

// Commands are never wrapped, so that they can be pasted.
void write_exclude(const Run& run, const Verdict& verdict, std::ostream& out) {
  out << "To keep jobs off the failed nodes"
      << (run.source == Source::simulated ? " (if this run were not SIMULATED)" : "") << caution_of(run) << ":\n";
  out << "  sbatch --exclude=" << printable(shell_quoted(compress_hostlist(verdict.exclude))) << '\n';
}

/// For each node that a failure lies inside, what failed: "slow-nic GPU 3".
std::map<std::string, std::vector<std::string>> causes_by_node(const Run& run, const Verdict& verdict) {
  std::map<std::string, std::vector<std::string>> causes;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity != Severity::fail || !lies_in_nodes(finding)) continue;
    std::string cause = finding.code;
    if (!finding.gpus.empty())
      cause += fmt::format(" {} {}", run.source == Source::cpu ? "rank" : "GPU", fmt::join(finding.gpus, ","));
    for (const std::string& node : finding.nodes) {
      std::vector<std::string>& known = causes[node];
      if (known.size() < kMostCausesInReason && std::find(known.begin(), known.end(), cause) == known.end()) {
        known.push_back(cause);
      }
    }
  }
  return causes;
}

void write_drains(const Run& run, const Verdict& verdict, Detail detail, std::ostream& out) {
  auto causes = causes_by_node(run, verdict);
  out << "To drain them (fabricvet never does)" << caution_of(run) << ":\n";
  const std::size_t shown = shown_of(verdict.exclude.size(), kMostDrains, detail);
  for (std::size_t i = 0; i < shown; ++i) {
    const std::string& node = verdict.exclude[i];
    const std::string reason = fmt::format("fabricvet: {}", fmt::join(causes[node], "; "));
    out << printable(fmt::format("  scontrol update NodeName={} State=DRAIN Reason={}", shell_quoted(node),
                                 shell_quoted(reason)))
        << '\n';
  }
  if (shown < verdict.exclude.size()) {
    out << fmt::format("  # and {} more, which check --all shows\n", verdict.exclude.size() - shown);
  }
}

}  // namespace

void write_verdict(const Run& run, const Verdict& verdict, Detail detail, std::ostream& out) {
  // Kept to one line however long, for scripts that take the first.
  out << printable(verdict_line(run, verdict)) << '\n';
  write_gaps(verdict.gaps, detail, out);
  write_findings(verdict.findings, detail, out);
  write_requirements(verdict, detail, out);
  out << '\n' << paragraph(resolution_line(run, verdict)) << paragraph(coverage_line(run, verdict.coverage));
  const bool no_room = detail == Detail::one_screen && verdict.decision == Decision::fail;
  if (!no_room) write_uplinks(verdict, detail, out);
  if (!no_room && !verdict.not_covered.empty())
    out << paragraph(fmt::format("Not covered: {}.", fmt::join(verdict.not_covered, "; ")));
  if (verdict.exclude.empty()) return;
  out << '\n';
  write_exclude(run, verdict, out);
  write_drains(run, verdict, detail, out);
}

void write_reminder(const Run& run, const Verdict& verdict, std::ostream& out) {
  out << printable(verdict_line(run, verdict)) << '\n';
  if (!verdict.exclude.empty()) write_exclude(run, verdict, out);
}

}  // namespace fabricvet::report
