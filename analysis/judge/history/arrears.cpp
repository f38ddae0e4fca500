#include "judge/history/arrears.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "judge/remark.hpp"
#include "judge/thresholds.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kFewestPartners;

std::set<std::string> nodes_of_debt(const Register& names, const Debt& debt) {
  std::set<std::string> nodes;
  for (const PlaceId place : {debt.trial.src, debt.trial.dst}) {
    if (place != kAnywhere) nodes.insert(names.place(place).node);
  }
  return nodes;
}

std::string owed_in_words(const Register& names, const Entry& entry) {
  const std::vector<Debt>& debts = entry.debts.list;
  if (debts.empty()) return "a run with a new dump of the fabric";
  std::string text = name_of_trial(names, debts.front().trial);
  if (debts.size() > 1) text += fmt::format(", and {} more", debts.size() - 1);
  if (names.is_of_soak(debts.front().trial.case_id) && entry.soak_s > 0)
    text += fmt::format(", for {} or more", format_seconds(entry.soak_s));
  if (std::ranges::any_of(debts, &Debt::needs_company))
    text += fmt::format(", in one job of {}", counted(std::ssize(entry.debts.company), "node"));
  return text;
}

/// Sound nodes, one for each that is under test, built alike and on the same switch as far as there are such.
std::vector<std::string> partners_for(const std::set<std::string>& tested, std::set<std::string> chosen,
                                      const std::set<std::string>& unsound, const Inventory& inventory) {
  const Layout layout(inventory);
  const auto design_of = [&](int node) {
    const std::vector<int>& ranks = layout.on_node(node);
    return fmt::format("{} {}", ranks.size(), ranks.empty() ? "" : inventory.ranks[ranks.front()].model);
  };
  const auto kinds_of = [&](int node) {
    const Node& each = inventory.nodes[node];
    const std::string in_block = fmt::format("{}\n{}", design_of(node), each.block);
    return std::array{fmt::format("{}\n{}", in_block, each.leaf), in_block, design_of(node), std::string()};
  };
  std::map<std::string, std::vector<int>> sound;
  std::vector<int> suspects;
  for (int node = layout.nodes() - 1; node >= 0; --node) {
    const std::string& name = inventory.nodes[node].name;
    if (tested.contains(name)) suspects.push_back(node);
    if (tested.contains(name) || unsound.contains(name)) continue;
    for (const std::string& kind : kinds_of(node)) sound[kind].push_back(node);
  }
  std::erase_if(chosen, [&](const std::string& name) { return tested.contains(name); });
  const std::size_t wanted = suspects.empty() ? 0 : std::max(kFewestPartners, suspects.size());
  for (std::size_t turn = 0; turn < wanted && chosen.size() < wanted; ++turn) {
    for (const std::string& kind : kinds_of(suspects[turn % suspects.size()])) {
      std::vector<int>& left = sound[kind];
      while (!left.empty() && chosen.contains(inventory.nodes[left.back()].name)) left.pop_back();
      if (left.empty()) continue;
      chosen.insert(inventory.nodes[left.back()].name);
      break;
    }
  }
  return {chosen.begin(), chosen.end()};
}

/// Every case of the tests that are owed, since some are judged by others. A node that owes no test in particular gets
/// all.
void add_cases(const Run& run, Retest& retest) {
  std::set<Test> tests;
  bool all = false;
  for (const auto& [node, owed] : retest.owed) {
    tests.insert(owed.begin(), owed.end());
    all = all || owed.empty();
  }
  const Case* last = nullptr;
  for (const Task& task : run.plan) {
    if (task.attempt > 0 || task.round < 0 || (last != nullptr && *last == task.what) || is_from_soak(run, task))
      continue;
    last = &task.what;
    if (!needs_same_job(task.what) && (all || tests.contains(task.what.test))) retest.cases.insert(task.what);
  }
}

}  // namespace

std::string name_of_place(const Place& place) {
  if (!place.port.empty()) return fmt::format("{} port {}", place.node, place.port);
  return place.gpu < 0 ? place.node : fmt::format("{} GPU {}", place.node, place.gpu);
}

std::string name_of_trial(const Register& names, const Trial& trial) {
  const Case& what = names.case_at(trial.case_id);
  const bool in_soak = names.is_of_soak(trial.case_id);
  const auto at = [&](PlaceId place) { return name_of_place(names.place(place)); };
  if (what.bytes == kAnyTest) return fmt::format("{} on {}", in_soak ? "a soak" : "any test", at(trial.src));
  if (what.bytes == kWholeTest)
    return fmt::format("{} {} on {}", in_soak ? "a soak of" : "the test", name_of(what.test), at(trial.src));
  const std::string text =
      in_soak ? "a soak of " + describe(what) : fmt::format("{}, {},", describe(what), format_size(what.bytes));
  if (trial.src == trial.dst || what.test == Test::collective) return fmt::format("{} on {}", text, at(trial.src));
  return text + (trial.src == kAnywhere ? "" : " from " + at(trial.src)) +
         (trial.dst == kAnywhere ? "" : " to " + at(trial.dst));
}

Finding as_standing(const Register& names, const Entry& entry) {
  Finding finding = entry.finding.value();
  finding.shortfalls.clear();
  finding.found_by = entry.origin.id;
  finding.row_as_found = std::exchange(finding.row, -1);
  if (finding.severity == Severity::info) return finding;
  std::string text = entry.origin.file.empty() ? "" : fmt::format("Found by {}. ", entry.origin.file);
  text += fmt::format("To clear it, this must pass: {}.", owed_in_words(names, entry));
  if (!entry.suspects.empty()) text += " Replacing the part (a new serial number) makes the soak unnecessary.";
  if (!entry.attempt.empty()) text += " " + entry.attempt;
  add_remark(finding, std::move(text));
  return finding;
}

std::string as_gap(const Register& names, const Entry& entry) {
  std::set<std::string> nodes;
  for (const Debt& debt : entry.debts.list) nodes.merge(nodes_of_debt(names, debt));
  return fmt::format("{} {}; still to pass: {}", compress_hostlist({nodes.begin(), nodes.end()}), entry.gap,
                     owed_in_words(names, entry));
}

Retest retest_for(const Ledger& ledger, const Run& run) {
  const Register& names = ledger.names();
  Retest retest;
  std::set<std::string> unsound;
  std::map<bool, std::set<std::string>> tested;  // By whether it takes a soak, as is the next.
  std::map<bool, std::set<std::string>> company;
  for (const Entry& entry : ledger.entries()) {
    if (const std::optional<Finding>& finding = entry.finding) {
      if (finding->severity == Severity::info) continue;
      if (lies_in_nodes(*finding) && !is_of_inventory(*finding))
        unsound.insert(finding->nodes.begin(), finding->nodes.end());
      // A warning of the whole cluster, or of its settings, is no reason to take all of it out of service again.
      const bool is_general =
          finding->nodes.empty() && (finding->part == PartKind::cluster || is_of_inventory(*finding));
      if (finding->unit == "nodes") continue;  // Those that are missing are not known by name.
      if (!finding->waiver.empty() || (finding->severity == Severity::warn && is_general)) continue;
    }
    bool with_company = false;
    std::vector<Debt> debts = entry.debts.list;
    // The part that gave wrong data may have been replaced by the time of the retest.
    if (!entry.suspects.empty() && run.suite != Suite::soak)
      debts.insert(debts.end(), entry.debts_of_new_parts.list.begin(), entry.debts_of_new_parts.list.end());
    for (const Debt& debt : debts) {
      const Case& what = names.case_at(debt.trial.case_id);
      const bool in_soak = names.is_of_soak(debt.trial.case_id);
      std::set<std::string> nodes = nodes_of_debt(names, debt);
      if (debt.needs_company && !std::exchange(with_company, true)) {
        for (const PlaceId node : entry.debts.company) company[in_soak].insert(names.place(node).node);
      }
      if (in_soak) {
        retest.soak_s = std::fmax(retest.soak_s, entry.soak_s);
      } else {
        retest.pairs = retest.pairs || nodes.size() > 1;
        if (what.bytes >= 0) retest.cases.insert(what);
        for (const std::string& node : nodes) {
          std::set<Test>& tests = retest.owed[node];
          if (what.bytes != kAnyTest) tests.insert(what.test);
        }
      }
      (debt.needs_company ? company : tested)[in_soak].merge(nodes);
    }
  }
  for (const std::string& node : partners_for(tested[false], company[false], unsound, run.inventory)) {
    if (!retest.owed.contains(node)) retest.partners.push_back(node);
  }
  retest.to_soak = partners_for(tested[true], company[true], unsound, run.inventory);
  retest.to_soak.insert(retest.to_soak.end(), tested[true].begin(), tested[true].end());
  if (!retest.owed.empty()) add_cases(run, retest);
  return retest;
}

}  // namespace fabricvet::judge
