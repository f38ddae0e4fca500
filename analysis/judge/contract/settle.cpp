// What the criteria make of the findings.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/contract/contract.hpp"
#include "judge/remark.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// A waiver for one GPU does not cover a finding on two, or one on the whole cluster.
template <class Value>
bool names_all(const std::set<Value>& waived, const std::vector<Value>& found) {
  return waived.empty() ||
         (!found.empty() && std::ranges::all_of(found, [&](const Value& each) { return waived.contains(each); }));
}

bool covers(const Waiver& waiver, const Finding& finding) {
  const bool of_key = waiver.key.empty() || finding.term.starts_with(waiver.key + ":") ||
                      finding.term.starts_with("min_" + waiver.key + ":");
  return waiver.code == finding.code && of_key && names_all(waiver.nodes, finding.nodes) &&
         names_all(waiver.gpus, finding.gpus) && names_all(waiver.nics, finding.nics) &&
         (waiver.leaf.empty() || waiver.leaf == finding.leaf);
}

void weigh(const Criteria& criteria, Finding& finding, std::vector<WaiverUse>& uses) {
  if (finding.severity == Severity::info) return;
  for (std::size_t i = 0; i < criteria.waivers.size(); ++i) {
    if (!covers(criteria.waivers[i], finding)) continue;
    ++uses[i].findings;
    if (finding.waiver.empty()) finding.waiver = criteria.waivers[i].reason;
  }
  if (!finding.waiver.empty()) {
    finding.severity = Severity::warn;
  } else if (finding.severity == Severity::warn &&
             (criteria.all_warnings_fail || criteria.failing_warnings.contains(finding.code))) {
    finding.severity = Severity::fail;
    add_remark(finding, "The criteria count this warning as a failure.");
  }
}

/// The rows that waived findings account for, and no other does.
std::set<std::size_t> waived_rows(const std::vector<Finding>& findings) {
  std::set<std::size_t> rows;
  for (const bool waived : {true, false}) {
    for (const Finding& finding : findings) {
      if (waived ? finding.waiver.empty() : finding.severity != Severity::fail) continue;
      for (const Shortfall& shortfall : finding.shortfalls) {
        if (waived) {
          rows.insert(shortfall.row);
        } else {
          rows.erase(shortfall.row);
        }
      }
    }
  }
  return rows;
}

Finding unmet_limit(const Requirement& limit, std::size_t row, const RunIndex& index) {
  // Each run of a merged file has its own findings, so what is left over was slowed by a part that has since passed.
  const bool is_stale = !index.run().history.empty();
  return {.severity = Severity::fail,
          .code = "unmet-limit",
          .basis = Basis::criteria,
          .summary = fmt::format("Line {} of the criteria asks for {}, and {} falls short.", limit.line, limit.required,
                                 index.machine().name_of_ends(index.task(row))),
          .evidence = {fmt::format(
              "The worst is {}, at {}. {}", limit.found, limit.where,
              is_stale ? "It was last measured before the repairs." : "No failed part accounts for it.")},
          .action = is_stale ? "Run all of these nodes again in one job, and merge that run."
                             : "Run these nodes again with other partners to find the faulty part.",
          .row = static_cast<std::int64_t>(row),
          .term = limit.text};
}

void note_absent_members(const RunIndex& index, Verdict& verdict) {
  for (const Group& group : index.criteria().groups) {
    std::set<std::string> absent = group.nodes;
    for (const Node& node : index.inventory().nodes) absent.erase(node.name);
    if (absent.empty()) continue;
    verdict.not_covered.push_back(fmt::format("{:.200} of the group {:.200}, which the run lacks",
                                              compress_hostlist({absent.begin(), absent.end()}), group.name));
  }
}

}  // namespace

void settle_contract(const RunIndex& index, std::vector<LimitOutcome> limits, Verdict& verdict) {
  const Criteria& criteria = index.criteria();
  std::vector<Finding>& findings = verdict.findings;
  for (const Waiver& waiver : criteria.waivers) verdict.waivers.push_back({waiver.text, waiver.line, waiver.reason});
  for (Finding& finding : findings) weigh(criteria, finding, verdict.waivers);
  const std::set<std::size_t> waived = waived_rows(findings);
  for (Requirement& expected : verdict.requirements) {
    expected.waived = expected.status == Compliance::unmet && std::ranges::none_of(findings, [&](const Finding& each) {
                        return each.term == expected.text && each.waiver.empty();
                      });
  }
  const bool fails = std::ranges::count(findings, Severity::fail, &Finding::severity) > 0;
  for (LimitOutcome& limit : limits) {
    const auto open = std::ranges::find_if(limit.unmet_rows, [&](std::size_t row) { return !waived.contains(row); });
    limit.requirement.waived = !limit.unmet_rows.empty() && open == limit.unmet_rows.end();
    if (open != limit.unmet_rows.end() && !fails) {
      weigh(criteria, findings.emplace_back(unmet_limit(limit.requirement, *open, index)), verdict.waivers);
      limit.requirement.waived = !findings.back().waiver.empty();
    }
    verdict.requirements.push_back(std::move(limit.requirement));
  }
  std::ranges::stable_sort(verdict.requirements, {}, &Requirement::line);
  note_absent_members(index, verdict);
}

}  // namespace fabricvet::judge
