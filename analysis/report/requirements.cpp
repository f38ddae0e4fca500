#include "report/requirements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "model/units.hpp"
#include "report/text.hpp"

namespace fabricvet::report {
namespace {

constexpr std::size_t kRequirementsOnOneScreen = 16;

std::string_view status_label(const Requirement& requirement) {
  constexpr auto kLabels = words("met", "UNMET", "UNMEASURED");
  return requirement.waived ? "UNMET, WAIVED" : kLabels.at(static_cast<std::size_t>(requirement.status));
}

std::string count_by_status(const std::vector<Requirement>& requirements) {
  std::vector<std::string> counts;
  for (const Compliance status : all_values<Compliance>()) {
    if (const auto count = std::ranges::count(requirements, status, &Requirement::status); count > 0)
      counts.push_back(fmt::format("{} {}", count, name_of(status)));
  }
  return fmt::to_string(fmt::join(counts, ", "));
}

}  // namespace

std::string name_of_term(const Requirement& requirement) {
  return fmt::format("line {}{}{}: {}", requirement.line, requirement.group.empty() ? "" : ", group ",
                     requirement.group, requirement.text);
}

std::string outcome_of(const Requirement& requirement) {
  if (requirement.required.empty()) return fmt::format("Not judged here: {}.", requirement.note);
  std::string text = "Required " + requirement.required;
  if (requirement.rows > 0) {
    text += fmt::format("; worst {} at {}; {}{}", requirement.found, requirement.where,
                        requirement.unmet_rows > 0 ? fmt::format("unmet in {} of ", requirement.unmet_rows) : "",
                        counted(requirement.rows, "row"));
  }
  return fmt::format("{}{}{}.", text, requirement.note.empty() ? "" : "; ", requirement.note);
}

std::string waiver_line(const WaiverUse& waiver) {
  return fmt::format("Waiver at line {}, {}, covers {}: {}", waiver.line, waiver.text,
                     waiver.findings == 0 ? "nothing" : counted(waiver.findings, "finding"), waiver.reason);
}

void write_requirements(const Verdict& verdict, Detail detail, std::ostream& out) {
  if (verdict.requirements.empty() && verdict.waivers.empty()) return;
  out << '\n';
  std::vector<Requirement> shown = verdict.requirements;
  if (!shown.empty()) out << fmt::format("Requirements: {}.\n", count_by_status(shown));
  if (detail == Detail::one_screen && shown.size() > kRequirementsOnOneScreen) {
    std::stable_partition(shown.begin(), shown.end(),
                          [](const Requirement& each) { return each.status != Compliance::met; });
    shown.resize(kRequirementsOnOneScreen);
  }
  for (const Requirement& each : shown)
    out << paragraph(fmt::format("{}: {}", status_label(each), name_of_term(each)), 2)
        << paragraph(outcome_of(each), 6);
  if (shown.size() < verdict.requirements.size())
    out << fmt::format("  and {} more, which check --all shows\n", verdict.requirements.size() - shown.size());
  for (const WaiverUse& waiver : verdict.waivers) out << paragraph(waiver_line(waiver));
}

}  // namespace fabricvet::report
