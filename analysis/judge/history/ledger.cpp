#include "judge/history/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cabling/fault.hpp"
#include "judge/history/arrears.hpp"
#include "judge/history/proofs.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

bool has_all(const auto& all, const auto& some) {
  return std::ranges::all_of(some, [&](const auto& each) { return std::ranges::count(all, each) > 0; });
}

bool may_overlap(const auto& a, const auto& b) {
  return a.empty() || b.empty() || std::ranges::find_first_of(a, b) != a.end();
}

std::string first_dumped_switch(const Inventory& inventory) {
  for (const Cable& cable : inventory.cables) {
    if (cable.b.is_switch()) return cable.b.device;
  }
  return {};
}

bool has_dump_of(const Inventory& inventory, const std::string& name) {
  return std::ranges::any_of(inventory.cables, [&](const Cable& cable) {
    return cable.source == CableSource::dump && (cable.a.device == name || cable.b.device == name);
  });
}

/// A soak that was cut short has shown its faults in less time than it was to last.
double soaked_seconds(const Run& run) {
  return run.complete || run.suite != Suite::soak ? run.soak_s : std::fmin(run.soak_s, run.duration_s);
}

bool is_wrong_data(const Entry& entry) { return entry.finding && entry.finding->code == "wrong-data"; }

/// Whether the run is of the kind that can pay any of the entry's debts.
bool may_pay(const Run& run, const std::vector<Finding>& its, const Entry& entry) {
  if (run.suite == Suite::soak && (!run.complete || run.soak_s < entry.soak_s)) return false;
  if (is_wrong_data(entry) && run.suite == Suite::soak && run.narrowing.find("--sizes") != std::string::npos)
    return false;
  return !is_wrong_data(entry) || std::ranges::none_of(its, [&](const Finding& finding) {
    return finding.severity == Severity::fail && share_a_part(finding, *entry.finding);
  });
}

}  // namespace

bool is_same_symptom(const Finding& a, const Finding& b) {
  return a.code == b.code && (a.term == b.term || !a.code.starts_with("unmet-"));
}

bool covers(const Finding& later, const Finding& earlier) {
  return is_same_symptom(later, earlier) && later.part == earlier.part && later.nodes == earlier.nodes &&
         later.leaf == earlier.leaf && later.rail == earlier.rail && has_all(later.gpus, earlier.gpus) &&
         has_all(later.nics, earlier.nics);
}

bool share_a_part(const Finding& a, const Finding& b) {
  return a.part == b.part && a.nodes == b.nodes && a.leaf == b.leaf && a.rail == b.rail &&
         may_overlap(a.gpus, b.gpus) && may_overlap(a.nics, b.nics);
}

bool is_of_inventory(const Finding& finding) {
  constexpr auto kCodes = words("drift", "memlock", "binding", "acs", "saturated-counter", "unmet-expectation",
                                "unmapped-nodes", "baseline-unused", "part-new", "part-replaced", "part-gone");
  return std::ranges::count(kCodes, finding.code) > 0;
}

void Ledger::require_soaks_of(const Criteria& criteria) {
  for (const Expectation& term : criteria.expectations) {
    if (term.key == ExpectKey::soak && term.group < 0) least_soak_s_ = term.value;
  }
}

void Ledger::enter_findings(const Run& run, const PastRun& when, std::vector<Finding> findings) {
  if (findings.empty()) return;
  DebtFinder finder(run, names_);
  std::map<PlaceId, Identity> identities;
  for (Finding& finding : findings) {
    Entry& entry = entries_.emplace_back(Entry{.origin = when, .soak_s = soaked_seconds(run)});
    const bool of_dump = named<cabling::Code>(finding.code).has_value();
    if (of_dump) entry.described_switch = first_dumped_switch(run.inventory);
    if (finding.code == "wrong-data") {
      if (identities.empty()) identities = identities_in(run.inventory, finder.places());
      entry.soak_s = std::fmax(entry.soak_s, least_soak_s_);
      entry.debts = finder.of_wrong_data(finding, true);
      entry.debts_of_new_parts = finder.of_wrong_data(finding, false);
      for (const PlaceId part : finder.parts_of(finding)) entry.suspects[part] = identities.at(part);
    } else if (entry.described_switch.empty() || !finding.shortfalls.empty()) {
      const bool by_any =
          finding.severity == Severity::info || (is_of_inventory(finding) && finding.shortfalls.empty());
      entry.debts = by_any ? finder.of_nodes(finding.nodes) : finder.of_finding(finding);
    }
    if (finding.row >= 0 && finding.row < std::ssize(run.measurements))
      entry.shown_by = finder.trial_of(run.measurements[finding.row].task);
    for (std::size_t i = 0; !when.id.empty() && i < finding.shortfalls.size(); ++i)
      entry.fell_short.push_back(finder.trial_of(run.measurements[finding.shortfalls[i].row].task));
    entry.finding = std::move(finding);
  }
}

/// What one end lacks with one partner, the same run may have with another.
void Ledger::add_gap(const DebtFinder& run, Entry entry) {
  const Proofs proofs(run, names_, {&entry.debts});
  std::erase_if(entry.debts.list, [&](const Debt& debt) { return proofs.pays(debt) || proofs.rules_out(debt); });
  if (!entry.debts.list.empty()) entries_.push_back(std::move(entry));
}

void Ledger::enter_gaps(const Run& run, const PastRun& when, const std::vector<std::size_t>& unconfirmed) {
  DebtFinder finder(run, names_);
  const std::size_t before = entries_.size();
  const Entry model{.origin = when, .soak_s = run.soak_s};
  const auto with = [&](const char* gap, Debts debts) {
    Entry entry = model;
    entry.gap = fmt::format("{} {}", gap, when.file);
    entry.debts = std::move(debts);
    return entry;
  };
  add_gap(finder, with("did not finish the tests planned in", finder.of_tasks(finder.uncovered())));
  std::vector<const Task*> suspects;
  for (const std::size_t row : unconfirmed) suspects.push_back(&run.measurements[row].task);
  if (!suspects.empty()) {
    Debts debts = finder.of_tasks(suspects);
    entries_.push_back(
        with("was not retested after a suspect result in", debts.list.empty() ? finder.of_nodes({}) : debts));
  }
  if (entries_.size() == before && (!run.complete || run.measurements.empty()))
    entries_.push_back(with("did not finish the run in", finder.of_nodes({})));
}

void Ledger::record(const DebtFinder& run) {
  if (run.is_soak()) return;
  std::vector<Record*> of_place;
  const auto mark = [&](PlaceId place, std::size_t bit) {
    of_place.resize(std::max<std::size_t>(of_place.size(), place + 1));
    if (of_place[place] == nullptr) of_place[place] = &records_[place];
    Record& record = *of_place[place];
    record.resize(std::max(record.size(), bit + 1));
    record[bit] = true;
  };
  for (const Measurement& row : run.run().measurements) {
    const Task& task = row.task;
    if (task.attempt > 0 || task.round < 0 || row.status == Status::skipped || needs_same_job(task.what)) continue;
    const Trial trial = run.trial_of(task);
    for (const auto& [place, way] : {std::pair(trial.src, 0), std::pair(trial.dst, 1)}) {
      if (place == kAnywhere) continue;
      mark(place, 2 * trial.case_id + way);
      mark(names_.node_of(place), 2 * trial.case_id + way);
    }
  }
}

std::vector<Debt> Ledger::debts_like(PlaceId model, PlaceId place) const {
  std::vector<Debt> debts;
  const auto record = records_.find(model);
  for (int bit = 0; record != records_.end() && bit < std::ssize(record->second); ++bit) {
    if (record->second[bit]) debts.push_back({bit % 2 == 0 ? Trial{bit / 2, place} : Trial{bit / 2, kAnywhere, place}});
  }
  return debts;
}

/// A part that was taken from a node outside this run has left another in its place, which may be the faulty one.
void Ledger::owe_for_moved_parts(const std::map<PlaceId, Identity>& now, const PastRun& when) {
  std::multimap<std::string_view, const Identity*> arrived;
  for (const auto& [place, identity] : now) {
    if (!parts_.contains(place) || !is_another(parts_.at(place), identity)) continue;
    for (const std::string& number : identity) {
      if (!number.empty()) arrived.emplace(number, &identity);
    }
  }
  if (arrived.empty()) return;
  Entry entry{.gap = fmt::format("has given up a part that {} found in another node", when.file), .origin = when};
  for (const auto& known : parts_) {
    const auto has_moved = [&](const std::string& number) {
      const auto [first, end] = arrived.equal_range(number);
      return std::any_of(first, end, [&](const auto& each) { return is_the_same(*each.second, known.second); });
    };
    if (now.contains(known.first) || std::ranges::none_of(known.second, has_moved)) continue;
    for (const Debt& debt : debts_like(known.first, known.first)) entry.debts.list.push_back(debt);
  }
  if (!entry.debts.list.empty()) entries_.push_back(std::move(entry));
}

void Ledger::enter_new_parts(const Run& run, const PastRun& when) {
  const DebtFinder finder(run, names_);
  const Places& places = finder.places();
  const std::map<PlaceId, Identity> now = identities_in(run.inventory, places);
  const auto is_replaced = [&](PlaceId place) {
    return std::ranges::any_of(std::array{place, names_.node_of(place)}, [&](PlaceId each) {
      return parts_.contains(each) && is_another(parts_.at(each), now.at(each));
    });
  };
  Entry entry{.gap = fmt::format("has a new part as of {}, which has not run every case yet", when.file),
              .origin = when};
  const auto owe = [&](PlaceId model, PlaceId place, bool only_net) {
    for (const Debt& debt : debts_like(model, place)) {
      if (!only_net || names_.case_at(debt.trial.case_id).test == Test::net) entry.debts.list.push_back(debt);
    }
  };
  for (int rank = 0; rank < finder.layout().ranks(); ++rank) {
    const PlaceId place = places.ranks[rank];
    if (is_replaced(place)) owe(place, place, false);
    if (parts_.contains(place)) continue;
    const std::vector<int>& others = finder.layout().on_node(finder.layout().node_of(rank));
    const auto known = std::ranges::find_if(others, [&](int other) { return parts_.contains(places.ranks[other]); });
    if (known != others.end()) owe(places.ranks[*known], place, false);
  }
  for (std::size_t port = 0; port < places.ports.size(); ++port) {
    const Nic& nic = run.inventory.nics[port];
    if (!is_replaced(places.ports[port]) || nic.role == PortRole::other || nic.role == PortRole::nvswitch) continue;
    owe(places.ports[port], places.ports[port], true);
    for (const int rank : finder.layout().on_node(nic.node)) {
      if (run.inventory.ranks[rank].gpu == nic.gpu) owe(places.ranks[rank], places.ranks[rank], true);
    }
  }
  add_gap(finder, std::move(entry));
  owe_for_moved_parts(now, when);
  for (const auto& [place, identity] : now) {
    Identity& known = parts_[place];
    if (!std::ranges::all_of(identity, &std::string::empty) || known.empty()) known = identity;
  }
  record(finder);
}

void Ledger::enter_untested(const Run& cluster, const std::string& model, const std::set<std::string>& every_case) {
  const DebtFinder finder(cluster, names_);
  const auto tests_at = [&](PlaceId place) {
    std::set<Test> tests;
    for (const Debt& debt : debts_like(place, place)) {
      const Case& what = names_.case_at(debt.trial.case_id);
      if (what.route != Route::loopback) tests.insert(what.test);
    }
    return tests;
  };
  Entry entry{.gap = fmt::format("did not run all of the {} suite", name_of(cluster.suite))};
  const auto owe_like = [&](PlaceId like, PlaceId place) {
    std::set<Trial> done;
    for (const Debt& debt : debts_like(place, place)) done.insert(debt.trial);
    for (const Debt& debt : debts_like(like, place)) {
      if (!done.contains(debt.trial)) entry.debts.list.push_back(debt);
    }
  };
  const PlaceId model_node = names_.id_of(Place{model});
  const bool has_network = tests_at(model_node).contains(Test::net);
  for (int node = 0; node < finder.layout().nodes(); ++node) {
    const PlaceId place = finder.places().nodes[node];
    // A whole suite on one node has no network test, only loopback.
    if (has_network && !tests_at(place).contains(Test::net))
      entry.debts.list.push_back({{finder.whole_test(Test::net, false), place}});
    if (!every_case.contains(cluster.inventory.nodes[node].name)) continue;
    owe_like(model_node, place);
    for (const int rank : finder.layout().on_node(node))
      owe_like(names_.id_of(Place{model, cluster.inventory.ranks[rank].gpu}), finder.places().ranks[rank]);
  }
  if (!entry.debts.list.empty()) entries_.push_back(std::move(entry));
}

void Ledger::allow_for_replacements(const std::map<PlaceId, Identity>& now, const std::map<PlaceId, Identity>& end,
                                    Entry& entry) const {
  bool all_gone = !entry.suspects.empty();
  for (const auto& suspect : entry.suspects) {
    const auto here = now.find(suspect.first);
    all_gone = all_gone && here != now.end() && is_another(suspect.second, here->second);
    // A part that was moved to another place has taken its fault along.
    const auto kept =
        std::ranges::find_if(end, [&](const auto& each) { return is_the_same(each.second, suspect.second); });
    if (kept == end.end()) continue;
    all_gone = false;
    if (kept->first == suspect.first || entry.debts.list.empty()) continue;
    const Trial there{entry.debts.list.front().trial.case_id, kept->first};
    if (std::ranges::count(entry.debts.list, there, &Debt::trial) == 0) entry.debts.list.push_back({there});
    entry.attempt = fmt::format("The part is now at {}.", name_of_place(names_.place(kept->first)));
  }
  if (!all_gone) return;
  entry.debts = std::move(entry.debts_of_new_parts);
  entry.suspects.clear();
}

void Ledger::settle(const Run& run, const std::vector<Finding>& its, const Inventory& end, const PastRun* when) {
  std::vector<Entry*> open;
  for (Entry& entry : entries_) {
    if (when == nullptr || when->follows(entry.origin)) open.push_back(&entry);
  }
  if (open.empty()) return;
  const DebtFinder finder(run, names_);
  if (std::ranges::any_of(open, [](const Entry* entry) { return !entry->suspects.empty(); })) {
    const auto parts_now = identities_in(run.inventory, finder.places());
    const auto parts_in_the_end = identities_in(end, names_.places_of(end));
    for (Entry* entry : open) allow_for_replacements(parts_now, parts_in_the_end, *entry);
  }
  std::erase_if(open, [&](const Entry* entry) { return !may_pay(run, its, *entry); });
  std::vector<const Debts*> wanted;
  for (const Entry* entry : open) wanted.push_back(&entry->debts);
  const Proofs proofs(finder, names_, wanted);
  const std::set<PlaceId> present(finder.places().nodes.begin(), finder.places().nodes.end());
  for (Entry* entry : open) {
    if (has_dump_of(run.inventory, entry->described_switch)) entry->described_switch.clear();
    const bool has_company = std::ranges::includes(present, entry->debts.company);
    std::erase_if(entry->debts.list, [&](const Debt& debt) {
      if (debt.needs_company && !has_company) return false;
      if (proofs.pays(debt) || (!entry->finding && proofs.rules_out(debt))) return true;
      if (const double best = proofs.best(debt.trial); !std::isnan(best)) {
        entry->attempt =
            fmt::format("{} gave {} for {}, where {} was needed.", when != nullptr ? when->file : "The new run",
                        format_figure(best), name_of_trial(names_, debt.trial), format_figure(debt.bar));
      }
      return false;
    });
  }
  const auto is_paid = [](const Entry& entry) { return entry.debts.list.empty() && entry.described_switch.empty(); };
  const auto earlier = std::ssize(repairs_);
  for (const Entry& entry : entries_) {
    if (when == nullptr || !is_paid(entry) || !entry.finding || entry.finding->severity != Severity::fail) continue;
    const auto is_told = [&](const Repair& each) { return covers(each.finding, *entry.finding); };
    if (std::none_of(repairs_.begin() + earlier, repairs_.end(), is_told))
      repairs_.push_back({*entry.finding, entry.origin.file, when->file});
  }
  std::erase_if(entries_, is_paid);
}

}  // namespace fabricvet::judge
