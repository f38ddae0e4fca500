// What the criteria make of the findings.

#include <fmt/format.h>

#include <algorithm>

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

/// Whether the finding is of something that the row went through.
bool bears_on(const Finding& finding, std::size_t row, const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  const topology::Path& path = index.traffic().path(row);
  if (finding.nodes.empty()) {
    if (finding.part >= PartKind::leaf && finding.part != PartKind::cluster)
      return index.layout().crosses_nodes(index.task(row));
    return finding.row >= 0 || finding.code == "oversubscribed";
  }
  return std::ranges::any_of(path.hops, [&](const topology::Hop& hop) {
    const topology::Part& part = machine.part(hop.part);
    if (part.node < 0 || std::ranges::count(finding.nodes, index.inventory().nodes[part.node].name) == 0) return false;
    if (path.opaque || finding.part >= PartKind::node) return true;
    const auto is_named = [&](int rank) { return std::ranges::count(finding.gpus, index.rank(rank).gpu) > 0; };
    const bool of_kind = finding.part == PartKind::pair || finding.part == machine.kind_of(hop.part) ||
                         finding.part == machine.kind_of(machine.group_of(hop.part, topology::Extent::node));
    return of_kind && (finding.gpus.empty() || std::ranges::any_of(part.ranks, is_named));
  });
}

Finding unmet_limit(const Requirement& limit, std::size_t row, const RunIndex& index) {
  return {
      .severity = Severity::fail,
      .code = "unmet-limit",
      .basis = Basis::criteria,
      .summary = fmt::format("Line {} of the criteria asks for {}, and {} falls short.", limit.line, limit.required,
                             index.machine().name_of_ends(index.task(row))),
      .evidence = {fmt::format("The worst is {}, at {}. No failed part accounts for it.", limit.found, limit.where)},
      .action = "Run these nodes again with other partners to find the faulty part.",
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
  std::vector<Finding> waived;
  for (Finding& finding : findings) {
    weigh(criteria, finding, verdict.waivers);
    if (!finding.waiver.empty()) waived.push_back(finding);
  }
  for (Requirement& expected : verdict.requirements) {
    expected.waived = expected.status == Compliance::unmet && std::ranges::none_of(findings, [&](const Finding& each) {
                        return each.term == expected.text && each.waiver.empty();
                      });
  }
  const bool fails = std::ranges::count(findings, Severity::fail, &Finding::severity) > 0;
  for (LimitOutcome& limit : limits) {
    const auto open = std::ranges::find_if(limit.unmet_rows, [&](std::size_t row) {
      return std::ranges::none_of(waived, [&](const Finding& finding) { return bears_on(finding, row, index); });
    });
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
