// The verdict on a merged file. Each of its runs is judged by itself, since only rows of one job ran side by side, and
// a ledger carries what it finds to the end. The merged rows and inventory give the rest.

#include "judge/history/standing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cabling/audit.hpp"
#include "judge/checks/checks.hpp"
#include "judge/history/arrears.hpp"
#include "judge/history/norms.hpp"
#include "judge/stages.hpp"

namespace fabricvet::judge {
namespace {

/// Takes out the terms that only a whole cluster or a whole acceptance can meet, and returns them.
std::vector<Term> leave_to_the_whole(const Run& run, Criteria& criteria) {
  std::vector<Term> left;
  const auto leave = [&](const Term& term, bool of_whole) {
    if (of_whole) left.push_back(term);
    return of_whole;
  };
  std::erase_if(criteria.expectations, [&](const Expectation& term) {
    const auto is_here = [&](const Node& node) { return criteria.groups[term.group].nodes.contains(node.name); };
    return leave(term, term.key == ExpectKey::nodes || term.key == ExpectKey::soak || term.key == ExpectKey::tests ||
                           (term.group >= 0 && std::ranges::none_of(run.inventory.nodes, is_here)));
  });
  if (run.retest_of.empty()) return left;
  std::erase_if(criteria.limits, [&](const Limit& limit) { return leave(limit, selected_rows(run, limit).empty()); });
  return left;
}

Judgement judge_job(const Run& run, Criteria criteria, bool is_part) {
  const std::vector<Term> left = is_part ? leave_to_the_whole(run, criteria) : std::vector<Term>();
  const RunIndex index(run, criteria);
  Examination examination = examine(index);
  if (is_part)
    std::erase_if(examination.judgement.verdict.findings, [](const Finding& each) { return each.code == "part-gone"; });
  for (const Term& term : left) {
    examination.judgement.verdict.requirements.push_back(
        {.text = term.text,
         .line = term.line,
         .group = term.group < 0 ? "" : criteria.groups[term.group].name,
         .note = "a retest is judged on this after it is merged with the earlier run"});
  }
  return conclude(index, std::move(examination));
}

std::vector<std::size_t> unconfirmed_rows(const Judgement& judgement) {
  std::vector<std::size_t> rows;
  for (const Suspect& suspect : judgement.suspects) {
    if (judgement.has_unconfirmed) rows.push_back(suspect.row);
  }
  return rows;
}

/// What the merged verdict takes from its runs, apart from the ledger.
struct Legacy {
  std::map<int, Requirement> unmet;  ///< By line, as the latest run that broke it has it.
  Verdict of_fabric;                 ///< Of the latest among the runs that loaded most uplinks.
  std::string model;                 ///< A node of the largest job that ran the whole suite.
  std::size_t largest_job = 0;
  std::set<std::string> short_of_suite;  ///< The nodes that were in no such job.
  std::size_t most_nodes = 0;            ///< Of any job.

  void take_from(const Run& run, Verdict verdict, const Run& merged) {
    for (const Requirement& requirement : verdict.requirements) {
      if (requirement.status == Compliance::unmet) unmet[requirement.line] = requirement;
    }
    const std::vector<Node>& nodes = run.inventory.nodes;
    most_nodes = std::max(most_nodes, nodes.size());
    if (run.suite != merged.suite) return;
    if (verdict.uplinks.size() >= of_fabric.uplinks.size()) of_fabric = std::move(verdict);
    if (run.narrowed || run.source == Source::imported) return;
    for (const Node& node : nodes) short_of_suite.erase(node.name);
    if (nodes.size() <= largest_job || !run.complete) return;
    largest_job = nodes.size();
    const Layout layout(run.inventory);
    int fullest = 0;
    for (int node = 0; node < layout.nodes(); ++node)
      fullest = layout.on_node(node).size() > layout.on_node(fullest).size() ? node : fullest;
    model = nodes[fullest].name;
  }
};

Legacy go_through_history(const RunIndex& index, Ledger& ledger) {
  const Run& merged = index.run();
  const std::vector<PeerNorm> norms = norms_of(index);
  const bool has_new_baseline = std::ranges::count(merged.history, merged.baseline.name, &PastRun::baseline) == 0;
  Legacy legacy;
  for (const Node& node : merged.inventory.nodes) legacy.short_of_suite.insert(node.name);
  for (const PastRun& past : merged.history) {
    Run run = past.read();
    run.norms.insert(run.norms.end(), norms.begin(), norms.end());
    if (!merged.baseline.name.empty() && (has_new_baseline || run.baseline.name.empty()))
      run.baseline = merged.baseline;
    adopt_fabric(merged.inventory, run.inventory);
    Judgement judgement = judge_job(run, index.criteria(), true);
    std::vector<Finding>& findings = judgement.verdict.findings;
    ledger.settle(run, findings, merged.inventory, &past);
    std::erase_if(findings, is_of_inventory);
    ledger.enter_findings(run, past, std::move(findings));
    ledger.enter_gaps(run, past, unconfirmed_rows(judgement));
    ledger.enter_new_parts(run, past);
    legacy.take_from(run, std::move(judgement.verdict), merged);
  }
  if (!legacy.model.empty() && merged.suite != Suite::soak)
    ledger.enter_untested(merged, legacy.model, legacy.short_of_suite);
  return legacy;
}

/// A link that has come back narrow shows against all nodes, though not in a retest of its own.
std::vector<Finding> states_of(const RunIndex& index) {
  std::vector<Finding> states;
  check_link_states(index, states);
  check_ports(index, states);
  check_nvlink_fabric(index, states);
  cabling::check_cabling(index.inventory(), states);
  return states;
}

/// The ledger's findings, less those that a later one repeats, each with its row among the merged ones if that is
/// there.
std::vector<Finding> standing_in(Ledger& ledger, const Run& merged) {
  const std::vector<Entry>& entries = ledger.entries();
  std::vector<Finding> findings;
  std::multimap<Trial, std::size_t> shown_by;
  std::multimap<Trial, std::size_t> fell_short;
  std::multimap<std::vector<std::string>, std::size_t> on_nodes;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    if (!entry->finding) continue;
    const Finding& finding = *entry->finding;
    const auto [first, end] = on_nodes.equal_range(finding.nodes);
    const auto repeat = std::find_if(first, end, [&](const auto& later) {
      return findings[later.second].severity >= finding.severity && covers(findings[later.second], finding);
    });
    for (const Trial& trial : entry->fell_short)
      fell_short.emplace(trial, repeat != end ? repeat->second : findings.size());
    if (repeat != end) continue;
    on_nodes.emplace(finding.nodes, findings.size());
    if (entry->shown_by) shown_by.emplace(*entry->shown_by, findings.size());
    Finding& standing = findings.emplace_back(as_standing(ledger.names(), *entry));
    standing.logs.clear();
    for (const int log : finding.logs) standing.logs.insert(entry->origin.first_round + log);
  }
  const DebtFinder finder(merged, ledger.names());
  for (std::size_t row = 0; row < merged.measurements.size() && !findings.empty(); ++row) {
    const Task& task = merged.measurements[row].task;
    Trial trial = finder.trial_of(task);
    trial.case_id = ledger.names().id_of(task.what, is_from_soak(merged, task));
    const auto [first, end] = shown_by.equal_range(trial);
    for (auto each = first; each != end; ++each) findings[each->second].row = static_cast<std::int64_t>(row);
    for (auto [each, last] = fell_short.equal_range(trial); each != last; ++each)
      findings[each->second].shortfalls.push_back({static_cast<std::uint32_t>(row)});
  }
  std::ranges::reverse(findings);
  return findings;
}

/// A term is not met while a part that broke it has yet to pass, though its rows may have gone with a partner's retest.
void reopen_requirements(const Ledger& ledger, const Legacy& legacy, Verdict& verdict) {
  for (Requirement& requirement : verdict.requirements) {
    const auto broken = legacy.unmet.find(requirement.line);
    if (requirement.status == Compliance::unmet || broken == legacy.unmet.end() ||
        broken->second.text != requirement.text)
      continue;
    const bool stands = std::ranges::any_of(ledger.entries(), [&](const Entry& entry) {
      return entry.finding && (entry.finding->term == requirement.text ||
                               std::ranges::count(entry.debts.list, requirement.line, &Debt::limit) > 0);
    });
    if (stands) requirement = broken->second;
  }
}

Judgement judge_merged(const Run& merged, const Criteria& criteria, Ledger& ledger) {
  const RunIndex index(merged, criteria);
  Examination examination = examine(index);
  const Legacy legacy = go_through_history(index, ledger);
  Verdict& verdict = examination.judgement.verdict;
  std::vector<Finding> of_whole = std::exchange(verdict.findings, standing_in(ledger, merged));
  std::erase_if(of_whole, [](const Finding& finding) { return !is_of_inventory(finding); });
  for (Finding& state : states_of(index)) {
    const auto tells = [&](const Finding& other) {
      return (other.severity >= state.severity || !other.waiver.empty()) && share_a_part(other, state) &&
             (other.code == state.code || other.code.starts_with("slow-"));
    };
    if (std::ranges::none_of(verdict.findings, tells)) of_whole.push_back(std::move(state));
  }
  verdict.findings.insert(verdict.findings.end(), of_whole.begin(), of_whole.end());
  for (const Entry& entry : ledger.entries()) {
    if (entry.finding) continue;
    verdict.gaps.push_back(as_gap(ledger.names(), entry));
    verdict.coverage.not_run += std::ssize(entry.debts.list);
  }
  verdict.uplinks = legacy.of_fabric.uplinks;
  verdict.bisection = legacy.of_fabric.bisection;
  for (std::size_t i = 0; i < verdict.resolution.size(); ++i) {
    if (verdict.resolution.at(i).part == PartKind::leaf) verdict.resolution.at(i) = legacy.of_fabric.resolution.at(i);
  }
  examination.judgement.suspects.clear();

  Judgement judgement = conclude(index, std::move(examination));
  reopen_requirements(ledger, legacy, judgement.verdict);
  std::vector<std::string>& not_covered = judgement.verdict.not_covered;
  if (std::ranges::count_if(merged.soaked, [](const Soaked& each) { return each.seconds > 0; }) ==
      std::ssize(merged.inventory.nodes))
    std::erase(not_covered, kWithoutSoak);
  if (legacy.most_nodes < merged.inventory.nodes.size()) {
    not_covered.emplace_back("the paths between nodes that were never in one job, and a job of all");
    if (legacy.most_nodes > 1 && merged.source != Source::imported)
      judgement.verdict.only.push_back(fmt::format("jobs of at most {} nodes", legacy.most_nodes));
  }
  std::vector<Finding> unentered = judgement.verdict.findings;
  std::erase_if(unentered, [&](const Finding& finding) {
    return std::ranges::any_of(ledger.entries(),
                               [&](const Entry& entry) { return entry.finding && covers(*entry.finding, finding); });
  });
  ledger.enter_findings(merged, {}, std::move(unentered));
  return judgement;
}

}  // namespace

Judgement judge_with(const Run& run, const Criteria& criteria, Ledger& ledger) {
  ledger.require_soaks_of(criteria);
  Judgement judgement =
      run.history.empty() ? judge_job(run, criteria, !run.retest_of.empty()) : judge_merged(run, criteria, ledger);
  Verdict& verdict = judgement.verdict;
  if (run.history.empty()) {
    std::vector<Finding> alarms;
    std::ranges::copy_if(verdict.findings, std::back_inserter(alarms),
                         [](const Finding& each) { return each.severity > Severity::info; });
    ledger.enter_findings(run, {}, std::move(alarms));
    if (verdict.decision != Decision::pass) ledger.enter_gaps(run, {}, unconfirmed_rows(judgement));
  }
  if (run.source != Source::imported && !ledger.entries().empty()) verdict.retest = retest_for(ledger, run);
  return judgement;
}

Judgement judge(const Run& run, const Criteria& criteria) {
  Ledger ledger;
  return judge_with(run, criteria, ledger);
}

}  // namespace fabricvet::judge
