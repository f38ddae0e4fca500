#include "judge/history/debts.hpp"

#include <algorithm>
#include <cmath>

namespace fabricvet::judge {
namespace {

/// Scouting, narrowing and retests within a job make up their tasks as they go, so no later plan need have them.
bool is_planned(const Task& task) { return task.attempt == 0 && task.round >= 0; }

bool lies_at_nodes(const Finding& finding) {
  return !finding.nodes.empty() && (lies_in_nodes(finding) || finding.part == PartKind::pair);
}

/// The test that loads a kind of part. None for those that every test uses.
std::optional<Test> test_of(PartKind part) {
  switch (part) {
    case PartKind::pcie:
    case PartKind::pcie_switch: return Test::host;
    case PartKind::nvlink:
    case PartKind::nvswitch: return Test::p2p;
    case PartKind::rack: return Test::rack;
    case PartKind::nic:
    case PartKind::leaf:
    case PartKind::cable:
    case PartKind::spine: return Test::net;
    default: return std::nullopt;
  }
}

/// Keeps one of each, with the middle one of its bars: they differ by the partners that a part had.
Debts without_repeats(Debts debts) {
  std::vector<Debt>& list = debts.list;
  const auto order = [](const Debt& debt) { return std::pair(debt.trial, std::isnan(debt.bar) ? HUGE_VAL : debt.bar); };
  std::sort(list.begin(), list.end(), [&](const Debt& a, const Debt& b) { return order(a) < order(b); });
  std::vector<Debt> kept;
  for (auto first = list.begin(); first != list.end();) {
    const auto end = std::find_if(first, list.end(), [&](const Debt& debt) { return debt.trial != first->trial; });
    const auto barred = std::count_if(first, end, [](const Debt& debt) { return !std::isnan(debt.bar); });
    kept.push_back(first[barred / 2]);
    kept.back().limit = std::ranges::max_element(first, end, {}, &Debt::limit)->limit;
    first = end;
  }
  list = std::move(kept);
  return debts;
}

}  // namespace

bool was_hindered(const Run& run, const Layout& layout, const Measurement& row) {
  if (row.status != Status::skipped) return false;
  const std::string& reason = row.reason;
  if (reason.starts_with(kNotTested) || reason.ends_with(" was set aside") || reason.ends_with(" has hung before") ||
      reason.ends_with(" was lost"))
    return true;
  const auto is_unusable = [&](int rank) { return !run.inventory.ranks[rank].fault.empty(); };
  return std::ranges::any_of(layout.members(row.task), [&](int rank) {
    return std::ranges::any_of(layout.on_node(layout.node_of(rank)), is_unusable);
  });
}

bool needs_same_job(const Case& what) {
  return is_wide(what) || what.load >= Load::congested || takes_every_path(what);
}

DebtFinder::DebtFinder(const Run& run, Register& names)
    : run_(&run), names_(&names), layout_(run.inventory), places_(names.places_of(run.inventory)) {
  for (int node = 0; node < layout_.nodes(); ++node) node_indices_[run.inventory.nodes[node].name] = node;
}

int DebtFinder::whole_test(Test test, bool in_soak) const {
  return names_->id_of({.test = test, .bytes = kWholeTest}, in_soak);
}

int DebtFinder::any_test(bool in_soak) const { return names_->id_of({.bytes = kAnyTest}, in_soak); }

Trial DebtFinder::trial_of(const Task& task) const {
  const int id = names_->id_of(task.what, is_soak());
  if (task.what.test != Test::collective) return {id, places_.at(task.end(true)), places_.at(task.end(false))};
  const std::vector<PlaceId> members = places_.members(task, layout_);
  return {id, members.empty() ? kAnywhere : *std::ranges::min_element(members)};
}

std::vector<int> DebtFinder::nodes_named(const std::vector<std::string>& names) const {
  std::vector<int> nodes;
  for (const std::string& name : names) {
    const auto found = node_indices_.find(name);
    if (found != node_indices_.end() && std::ranges::count(nodes, found->second) == 0) nodes.push_back(found->second);
  }
  return nodes;
}

std::vector<PlaceId> DebtFinder::ports_of(const Finding& finding) const {
  std::vector<PlaceId> ports;
  if (finding.part != PartKind::nic || finding.nics.empty()) return ports;
  const std::vector<int> nodes = nodes_named(finding.nodes);
  for (std::size_t port = 0; port < places_.ports.size(); ++port) {
    const Nic& nic = run_->inventory.nics[port];
    if (std::ranges::count(nodes, nic.node) > 0 && std::ranges::count(finding.nics, nic.name) > 0)
      ports.push_back(places_.ports[port]);
  }
  return ports;
}

std::vector<PlaceId> DebtFinder::parts_of(const Finding& finding) const {
  if (finding.part == PartKind::nic) return ports_of(finding);
  std::vector<PlaceId> parts;
  if (!lies_in_nodes(finding)) return parts;
  const bool of_gpus = finding.part == PartKind::gpu || finding.part == PartKind::pcie ||
                       finding.part == PartKind::nvlink || finding.part == PartKind::pair;
  for (const int node : nodes_named(finding.nodes)) {
    if (!of_gpus) parts.push_back(places_.nodes[node]);
    for (const int rank : layout_.on_node(node)) {
      if (of_gpus && std::ranges::count(finding.gpus, run_->inventory.ranks[rank].gpu) > 0)
        parts.push_back(places_.ranks[rank]);
    }
  }
  return parts;
}

/// The task at those of its ends that the finding is about, each with any partner; for a pair, at both together.
std::vector<Trial> DebtFinder::trials_of(const Task& task, const Finding* finding) const {
  const int id = names_->id_of(task.what, is_soak());
  const bool placed = finding != nullptr && lies_at_nodes(*finding);
  const auto is_on_node = [&](PlaceId place) {
    return !placed || std::ranges::count(finding->nodes, names_->place(place).node) > 0;
  };
  std::vector<Trial> trials;
  if (task.what.test == Test::collective) {
    for (const PlaceId member : places_.members(task, layout_)) {
      if (is_on_node(member)) trials.push_back({id, member});
    }
    return trials;
  }
  const PlaceId src = places_.at(task.end(true));
  const PlaceId dst = places_.at(task.end(false));
  const auto is_part = [&](End end) {
    if (!is_on_node(places_.at(end))) return false;
    if (placed && end.port >= 0 && !finding->nics.empty())
      return std::ranges::count(finding->nics, run_->inventory.nics[end.port].name) > 0;
    return !placed || finding->gpus.empty() ||
           std::ranges::count(finding->gpus, run_->inventory.ranks[end.rank].gpu) > 0;
  };
  const bool at_src = is_part(task.end(true));
  const bool at_dst = is_part(task.end(false));
  if (placed && finding->part == PartKind::pair) {
    const bool joins_them = lies_in_nodes(*finding) || layout_.crosses_nodes(task);
    if (at_src && at_dst && src != dst && joins_them) trials.push_back({id, src, dst});
  } else if (src == dst || (at_src && at_dst && !layout_.crosses_nodes(task))) {
    if (at_src) trials.push_back({id, src, dst});
  } else {
    if (at_src) trials.push_back({id, src, kAnywhere});
    if (at_dst) trials.push_back({id, kAnywhere, dst});
  }
  return trials;
}

void DebtFinder::add(Debts& debts, const Task& task, const Finding* finding, double bar, int limit) const {
  if (task.what.load == Load::background) return;
  const bool of_fabric = finding != nullptr && !lies_at_nodes(*finding);
  const bool with_company = needs_same_job(task.what) || (of_fabric && layout_.crosses_nodes(task));
  const std::vector<Trial> trials = trials_of(task, finding);
  for (const Trial& trial : trials) debts.list.push_back({trial, bar, with_company, limit});
  if (!with_company || trials.empty() || debts.company.size() == places_.nodes.size()) return;
  if (needs_same_job(task.what) && task.what.scope != Scope::rack) {
    debts.company.insert(places_.nodes.begin(), places_.nodes.end());
  } else {
    for (const int rank : layout_.members(task)) debts.company.insert(places_.nodes[layout_.node_of(rank)]);
  }
}

std::vector<const Task*> DebtFinder::tasks_that_use(const Finding& finding) {
  if (tasks_on_node_.empty()) {
    tasks_on_node_.resize(layout_.nodes());
    for (const Measurement& row : run_->measurements) {
      const Task& task = row.task;
      if (!is_planned(task) || needs_same_job(task.what)) continue;
      if (row.status == Status::skipped && !was_hindered(*run_, layout_, row)) continue;
      const int first = task.src < 0 ? task.group : layout_.node_of(task.src);
      tasks_on_node_[first].push_back(&task);
      if (task.src >= 0 && layout_.node_of(task.dst) != first)
        tasks_on_node_[layout_.node_of(task.dst)].push_back(&task);
    }
  }
  std::set<Test> tests;
  if (const auto test = test_of(finding.part)) tests.insert(*test);
  if (finding.row >= 0 && finding.code != "stall") tests.insert(run_->measurements[finding.row].task.what.test);
  std::vector<int> nodes = nodes_named(finding.nodes);
  for (int node = 0; finding.nodes.empty() && node < layout_.nodes(); ++node) nodes.push_back(node);
  std::vector<const Task*> all;
  for (const int node : nodes) all.insert(all.end(), tasks_on_node_[node].begin(), tasks_on_node_[node].end());
  std::vector<const Task*> related = all;
  std::erase_if(related, [&](const Task* task) { return !tests.contains(task->what.test); });
  return related.empty() ? all : related;
}

Debts DebtFinder::of_finding(const Finding& finding) {
  Debts debts;
  const auto add_shortfalls = [&](bool of_same_job) {
    for (const Shortfall& shortfall : finding.shortfalls) {
      const Task& task = run_->measurements[shortfall.row].task;
      if (!is_planned(task) || needs_same_job(task.what) != of_same_job) continue;
      add(debts, task, &finding, finding.severity == Severity::fail ? shortfall.fails_past : shortfall.warns_past,
          shortfall.limit);
    }
  };
  add_shortfalls(false);
  // A part that is slow by itself holds up the whole job too, which need not be run again to show that it is mended.
  if (debts.list.empty() || !lies_at_nodes(finding)) add_shortfalls(true);
  if (debts.list.empty()) {
    for (const Task* task : tasks_that_use(finding)) add(debts, *task, &finding, kUnknown);
  }
  if (debts.list.empty()) debts = of_nodes(finding.nodes);
  // A library goes round a port that it is not given, and is none the slower.
  const bool tests_network = std::ranges::any_of(
      debts.list, [&](const Debt& debt) { return names_->case_at(debt.trial.case_id).test == Test::net; });
  for (const PlaceId port : tests_network ? ports_of(finding) : std::vector<PlaceId>())
    debts.list.push_back({{whole_test(Test::net, is_soak()), port}});
  return without_repeats(std::move(debts));
}

Debts DebtFinder::of_wrong_data(const Finding& finding, bool in_soak) {
  Debts debts = of_finding(finding);
  std::vector<Debt> in_suite;
  for (Debt& debt : debts.list) {
    const Case what = names_->case_at(debt.trial.case_id);
    // A soak has no collectives, and copies by fewer means than a suite.
    const Test test = what.scope == Scope::rack ? Test::rack : is_wide(what) ? Test::net : what.test;
    const bool of_link = test == Test::net || test == Test::rack || test == Test::p2p || test == Test::host;
    const int id = of_link && what.bytes != kAnyTest ? whole_test(test, in_soak) : any_test(in_soak);
    debt = {{id, debt.trial.src != kAnywhere ? debt.trial.src : debt.trial.dst}, kUnknown, debt.needs_company};
    if (test != Test::rack || !in_soak) continue;
    // A soak loads the same links and switches by copies inside the nodes.
    in_suite.emplace_back(debt).trial.case_id = whole_test(Test::rack, false);
    debt.trial.case_id = whole_test(Test::p2p, true);
  }
  debts.list.insert(debts.list.end(), in_suite.begin(), in_suite.end());
  if (finding.part == PartKind::pair && !lies_in_nodes(finding)) {
    for (const int node : nodes_named(finding.nodes)) debts.company.insert(places_.nodes[node]);
    for (Debt& debt : debts.list) debt.needs_company = true;
  }
  return without_repeats(std::move(debts));
}

Debts DebtFinder::of_nodes(const std::vector<std::string>& nodes) {
  Debts debts;
  for (const int node : nodes_named(nodes)) debts.list.push_back({{any_test(is_soak()), places_.nodes[node]}});
  if (!debts.list.empty()) return debts;
  for (const PlaceId node : places_.nodes) debts.list.push_back({{any_test(is_soak()), node}});
  return debts;
}

Debts DebtFinder::of_tasks(const std::vector<const Task*>& tasks) {
  Debts debts;
  for (const Task* task : tasks) {
    if (is_planned(*task)) add(debts, *task, nullptr, kUnknown);
  }
  return without_repeats(std::move(debts));
}

std::vector<const Task*> DebtFinder::uncovered() const {
  std::vector<const Task*> tasks;
  for (const Measurement& row : run_->measurements) {
    if (was_hindered(*run_, layout_, row)) tasks.push_back(&row.task);
  }
  if (run_->plan.size() <= run_->measurements.size()) return tasks;
  std::vector<const Task*> measured;
  for (const Measurement& row : run_->measurements) measured.push_back(&row.task);
  const auto less = [](const Task* a, const Task* b) { return std::pair(a->round, *a) < std::pair(b->round, *b); };
  std::sort(measured.begin(), measured.end(), less);
  for (const Task& task : run_->plan) {
    if (!std::binary_search(measured.begin(), measured.end(), &task, less)) tasks.push_back(&task);
  }
  return tasks;
}

}  // namespace fabricvet::judge
