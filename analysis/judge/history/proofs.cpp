#include "judge/history/proofs.hpp"

#include <algorithm>
#include <cmath>

#include "judge/expect/expect.hpp"
#include "topology/machine.hpp"

namespace fabricvet::judge {

Proofs::Proofs(const DebtFinder& run, Register& names, const std::vector<const Debts*>& wanted)
    : run_(&run), names_(&names), any_test_(run.any_test(run.is_soak())), ports_on_node_(run.layout().nodes()) {
  std::set<PlaceId> nodes;
  bool has_bar_under_load = false;
  for (const Debts* debts : wanted) {
    for (const Debt& debt : debts->list) {
      found_.try_emplace(debt.trial);
      has_bar_under_load =
          has_bar_under_load || (!std::isnan(debt.bar) && names.case_at(debt.trial.case_id).load > Load::alone);
      nodes.insert(names.node_of(debt.trial.src != kAnywhere ? debt.trial.src : debt.trial.dst));
    }
  }
  if (found_.empty()) return;
  if (has_bar_under_load) {
    const Criteria none;
    const RunIndex index(run.run(), none);
    for (const Reading& reading : against_peers(index)) {
      const Measurement& row = index.row(reading.row);
      if (row.task.what.load > Load::alone && reading.measured != figure_of(row)) evened_[&row] = reading.measured;
    }
  }
  for (const Test test : all_values<Test>()) whole_tests_[test] = run.whole_test(test, run.is_soak());
  const Inventory& inventory = run.run().inventory;
  for (int port = 0; port < std::ssize(inventory.nics); ++port)
    ports_on_node_[inventory.nics[port].node].push_back(port);
  std::vector<bool> asked_about;
  for (const Rank& rank : inventory.ranks) asked_about.push_back(nodes.contains(run.places().nodes[rank.node]));

  for (const Measurement& row : run.run().measurements) {
    const Task& task = row.task;
    if (task.round < 0 || row.status > Status::skipped || row.wrong_bytes > 0) continue;
    if (task.src >= 0 && !asked_about[task.src] && !asked_about[task.dst]) continue;
    // What went by a rack's NVLink says nothing of the NICs.
    const bool went_round = task.what.test == Test::net && !topology::went_by_network(row);
    if (went_round || was_hindered(run.run(), run.layout(), row)) continue;
    const int id = names.id_of(task.what, run.is_soak());
    if (task.what.test == Test::collective) {
      for (const PlaceId member : run.places().members(task, run.layout())) {
        note({id, member}, row);
        note_use(member, row);
      }
      continue;
    }
    const PlaceId src = run.places().at(task.end(true));
    const PlaceId dst = run.places().at(task.end(false));
    for (const Trial& trial : {Trial{id, src, dst}, Trial{id, src, kAnywhere}, Trial{id, kAnywhere, dst},
                               Trial{id, names.node_of(src), kAnywhere}, Trial{id, kAnywhere, names.node_of(dst)}})
      note(trial, row);
    for (const bool source : {true, false}) {
      note_use(run.places().ranks[task.end(source).rank], row);
      if (task.what.test == Test::net) note_ports(row, source);
    }
  }
}

void Proofs::note(const Trial& trial, const Measurement& row) {
  const auto found = found_.find(trial);
  if (found == found_.end()) return;
  Proof& proof = found->second;
  (row.status == Status::ok ? proof.passed : proof.inapplicable) = true;
  if (row.status != Status::ok) return;
  const auto evened = evened_.find(&row);
  const double figure = evened != evened_.end() ? evened->second : figure_of(row);
  proof.best = is_latency(row.task.what) ? std::fmin(proof.best, figure) : std::fmax(proof.best, figure);
}

void Proofs::note_use(PlaceId place, const Measurement& row) {
  if (row.status != Status::ok || row.task.what.route == Route::loopback) return;
  for (const PlaceId each : {place, names_->node_of(place)}) {
    note({whole_tests_.at(row.task.what.test), each}, row);
    note({any_test_, each}, row);
  }
}

void Proofs::note_ports(const Measurement& row, bool source) {
  const Inventory& inventory = run_->run().inventory;
  const End end = row.task.end(source);
  const std::vector<std::string_view> named = split(source ? row.src_nic : row.dst_nic, '+');
  for (const int port : ports_on_node_[inventory.ranks[end.rank].node]) {
    const Nic& nic = inventory.nics[port];
    // MPI does not tell its ports. On GPUs there are engines that do.
    const bool may_have = run_->run().source == Source::cpu && row.task.what.engine == Engine::mpi && nic.state == "up";
    if (port == end.port || may_have || std::ranges::count(named, nic.name) > 0)
      note_use(run_->places().ports[port], row);
  }
}

bool Proofs::pays(const Debt& debt) const {
  const Proof& proof = found_.at(debt.trial);
  if (!proof.passed || std::isnan(debt.bar)) return proof.passed;
  return is_latency(names_->case_at(debt.trial.case_id)) ? proof.best <= debt.bar : proof.best >= debt.bar;
}

}  // namespace fabricvet::judge
