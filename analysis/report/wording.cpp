#include "report/wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/units.hpp"
#include "report/text.hpp"

namespace fabricvet::report {
namespace {

constexpr auto kDecisionWords = words("PASS", "FAIL", "INCOMPLETE");
constexpr auto kSeverityNouns = words("note", "warning", "failure");

std::string setting_of(const Run& run) {
  // A pasted table does not tell how many GPUs there were.
  if (run.source == Source::imported)
    return fmt::format("{} on {}, {}", counted(std::ssize(run.logs), "run"),
                       counted(std::ssize(run.inventory.nodes), "node"), origin_of(run));
  const bool gpus = run.source != Source::cpu && !run.share_gpu;
  const auto counts = [&](const Rank& rank) { return !gpus || rank.fault.empty() || !rank.uuid.empty(); };
  const auto count = std::count_if(run.inventory.ranks.begin(), run.inventory.ranks.end(), counts);
  std::string text =
      fmt::format("{} on {}", counted(count, gpus ? "GPU" : "rank"), counted(std::ssize(run.inventory.nodes), "node"));
  if (run.source != Source::simulated) text += fmt::format(", {} backend", name_of(run.source));
  if (const auto note = run.provenance.find("backend_note"); note != run.provenance.end() && !note->second.empty()) {
    text += fmt::format(" ({})", note->second);
  }
  return text;
}

/// A launch with too few ranks passes on the GPUs that it has, which must not be taken for a pass of the nodes.
std::int64_t gpus_without_a_rank(const Run& run) {
  if (run.source != Source::cuda || run.share_gpu) return 0;
  std::vector<std::int64_t> ranks(run.inventory.nodes.size());
  for (const Rank& rank : run.inventory.ranks) ++ranks.at(rank.node);
  std::int64_t count = 0;
  for (std::size_t node = 0; node < ranks.size(); ++node) {
    count += std::max<std::int64_t>(run.inventory.nodes[node].pci_gpus - ranks[node], 0);
  }
  return count;
}

/// Counts of lanes, links and errors are whole, and are shown so.
std::string with_unit(double value, const std::string& unit) {
  const std::string figure = value == std::floor(value) ? fmt::format("{:.0f}", value) : format_figure(value);
  return unit.empty() ? figure : fmt::format("{} {}", figure, unit);
}

}  // namespace

std::string origin_of(const Run& run) {
  std::set<Tool> tools;
  for (const Log& log : run.logs) tools.insert(log.tool);
  std::vector<std::string_view> names;
  names.reserve(tools.size());
  for (const Tool tool : tools) names.push_back(name_of(tool));
  return fmt::format("imported from {}", fmt::join(names, ", "));
}

std::string count_by_severity(std::span<const Finding> findings) {
  std::vector<std::string> counts;
  for (const Severity severity : {Severity::fail, Severity::warn, Severity::info}) {
    const auto count = std::ranges::count_if(
        findings, [&](const Finding& each) { return each.severity == severity && each.waiver.empty(); });
    if (count > 0) counts.push_back(counted(count, kSeverityNouns.at(static_cast<std::size_t>(severity))));
  }
  const auto waived = std::ranges::count_if(findings, [](const Finding& each) { return !each.waiver.empty(); });
  if (waived > 0) counts.push_back(fmt::format("{} waived", waived));
  return fmt::format("{}", fmt::join(counts, ", "));
}

std::string_view word_of(Decision decision) { return kDecisionWords.at(static_cast<std::size_t>(decision)); }

std::string title_of(const Finding& finding) {
  constexpr auto kLabels = words("note", "WARN", "FAIL");
  return fmt::format("{} [{}] {}",
                     finding.waiver.empty() ? kLabels.at(static_cast<std::size_t>(finding.severity)) : "WAIVED",
                     finding.code, finding.summary);
}

std::string titles_and_actions(std::span<const Finding> findings, std::size_t indent) {
  constexpr std::size_t kActionIndent = 5;
  std::set<std::string_view> told;
  std::string text;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::fail) {
      text += paragraph(title_of(finding), indent);
    } else if (told.insert(finding.action).second) {
      for (const Finding& each : findings) {
        if (each.severity == Severity::fail && each.action == finding.action) text += paragraph(title_of(each), indent);
      }
      if (!finding.action.empty()) text += paragraph("Next: " + finding.action, indent + kActionIndent);
    }
  }
  return text;
}

std::string verdict_line(const Run& run, const Verdict& verdict) {
  std::string line(word_of(verdict.decision));
  if (run.source == Source::simulated) line += " (SIMULATED)";
  if (run.share_gpu) line += " (functional check: ranks shared a GPU)";
  line += ": ";
  if (!verdict.findings.empty()) line += count_by_severity(verdict.findings) + "; ";
  line += setting_of(run);
  if (run.suite != Suite::acceptance) line += fmt::format(", {} suite", name_of(run.suite));
  if (!verdict.only.empty()) line += fmt::format("; only {}", fmt::join(verdict.only, ", and only "));
  if (run.share_gpu) return line + "; speeds are not judged";
  if (verdict.coverage.unjudged == 0) return line;
  return fmt::format("{}; {} of {} unjudged", line, verdict.coverage.unjudged,
                     counted(verdict.coverage.measured, "speed"));
}

std::string comparison_of(const Finding& finding) {
  const std::string waiver = finding.waiver.empty() ? "" : " Waived: " + finding.waiver;
  if (!std::isfinite(finding.measured)) return fmt::format("Basis: {}.{}", name_of(finding.basis), waiver);
  std::string text = "Measured " + with_unit(finding.measured, finding.unit);
  if (std::isfinite(finding.expected)) text += ", expected " + with_unit(finding.expected, finding.unit);
  return fmt::format("{} (basis: {}).{}", text, name_of(finding.basis), waiver);
}

std::string resolution_line(const Run& run, const Verdict& verdict) {
  constexpr auto kParts = words("a PCIe link", "a GPU's NVLinks", "a NIC", "a switch's uplinks");
  std::vector<std::string> losses;
  for (std::size_t i = 0; i < kParts.size(); ++i) {
    const double loss = verdict.resolution.at(i).loss;
    if (!std::isnan(loss)) losses.push_back(fmt::format("{} {:.0f}% slow", kParts.at(i), std::ceil(100 * loss)));
  }
  const char* subject = run.source == Source::imported ? "These logs" : "This run";
  const auto has = [&](std::string_view code, Severity severity) {
    return std::ranges::any_of(verdict.findings, [&](const Finding& each) {
      return each.severity == severity && each.code.starts_with(code);
    });
  };
  if (losses.empty() && has("slow-", Severity::fail))
    return fmt::format("{} could fail only what is far slower than its peers.", subject);
  if (losses.empty()) return fmt::format("{} could not have failed a link for being slow.", subject);
  const std::string last = losses.back();
  losses.pop_back();
  return fmt::format("{} would have failed {}{}{}.{}", subject, fmt::join(losses, ", "), losses.empty() ? "" : " or ",
                     last,
                     has("oversubscribed", Severity::warn)
                         ? " An equal loss at all leaves fails only if the criteria state the oversubscription."
                         : "");
}

std::string coverage_line(const Run& run, const Coverage& coverage) {
  std::string line =
      fmt::format("Coverage: {} measured, {} skipped, {} not run, {} unjudged; {} suite", coverage.measured,
                  coverage.skipped, coverage.not_run, coverage.unjudged, name_of(run.suite));
  if (run.source == Source::imported)
    line = fmt::format("Coverage: {} {}; {} unjudged", counted(coverage.measured, "figure"), origin_of(run),
                       coverage.unjudged);
  if (std::isfinite(run.duration_s)) line += ", " + format_seconds(run.duration_s);
  if (const std::int64_t left_out = gpus_without_a_rank(run); left_out > 0) {
    line += fmt::format("; {} had no rank and went untested", counted(left_out, "more GPU"));
  }
  if (!run.criteria.empty()) line += "; with criteria";
  if (!run.baseline.name.empty()) line += "; baseline " + run.baseline.name;
  return line;
}

}  // namespace fabricvet::report
