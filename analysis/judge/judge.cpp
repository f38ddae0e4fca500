#include "judge/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <set>

#include "cabling/audit.hpp"
#include "judge/checks/checks.hpp"
#include "judge/contract/contract.hpp"
#include "judge/coverage.hpp"
#include "judge/expect/expect.hpp"
#include "judge/expect/racks.hpp"
#include "judge/expect/witnesses.hpp"
#include "judge/history/norms.hpp"
#include "judge/locate/ladder.hpp"
#include "judge/narrowing.hpp"
#include "judge/resolution.hpp"
#include "judge/stages.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// The most that each part has carried each way.
std::vector<std::array<float, 2>> carried_in(const RunIndex& index) {
  std::vector<std::array<float, 2>> carried(index.machine().parts());
  for (const std::size_t row : index.figures()) {
    for (const topology::Hop& hop : index.traffic().path(row).hops) {
      float& most = carried[hop.part][static_cast<int>(hop.way)];
      most = std::max(most, hop.gbps);
    }
  }
  return carried;
}

/// Takes the rows in order of how few parts they depend on: large transfers, the other transfers, what a library does
/// inside a node, and what it does across nodes.
void explain_in_stages(const RunIndex& index, std::span<const Readings* const> yardsticks, Locator& locator) {
  const auto stage_of = [&](const Reading& reading) {
    if (reading.on_every_path) return 1;
    if (!reading.path->opaque)
      return reading.by == Yardstick::floor || index.steadiness(reading.row) <= Steadiness::loaded ? 0 : 1;
    return index.machine().part(reading.path->hops.front().part).node >= 0 ? 2 : 3;
  };
  std::map<std::pair<int, Yardstick>, std::vector<const Reading*>> stages;
  for (const Readings* readings : yardsticks) {
    for (const Reading& reading : *readings) stages[{stage_of(reading), reading.by}].push_back(&reading);
  }
  for (const auto& [stage, readings] : stages) locator.explain(readings);
}

bool overlap(const auto& a, const auto& b) {
  return std::find_first_of(a.begin(), a.end(), b.begin(), b.end()) != a.end();
}

/// A state that explains a slow part joins that part's finding. Where a port is down or was passed over, its state is
/// the finding.
void add_unless_told(const RunIndex& index, std::vector<Finding>& findings, std::vector<Finding> states) {
  std::ptrdiff_t located = std::ssize(findings);
  for (Finding& state : states) {
    bool told = false;
    for (std::ptrdiff_t i = 0; i < located && state.severity > Severity::info; ++i) {
      Finding& slow = findings[i];
      const bool same_place =
          slow.nics.empty() || state.nics.empty() ? overlap(state.gpus, slow.gpus) : overlap(state.nics, slow.nics);
      const bool same_cause = state.part == PartKind::cluster ? slow.severity >= state.severity
                                                              : same_place || state.part == PartKind::rack;
      if (!same_cause || slow.part != state.part || slow.nodes != state.nodes || !slow.code.starts_with("slow-"))
        continue;
      const bool is_missing = state.code == "port-down" && state.nics.empty();
      if (is_missing && state.part == PartKind::nic && !slow.nics.empty()) continue;
      // Of ports that were used together, the state tells which it is.
      const bool carried_it = slow.row >= 0 && index.task(slow.row).what.engine != Engine::mpi &&
                              index.task(slow.row).what.test == Test::net;
      if (state.part == PartKind::nic &&
          (state.code == "port-down" || !carried_it || slow.nics.size() > state.nics.size())) {
        state.severity = std::max(slow.severity, state.severity);
        state.evidence.insert(state.evidence.end(), slow.evidence.begin(),
                              slow.evidence.begin() + (slow.evidence.empty() ? 0 : 1));
        state.shortfalls.insert(state.shortfalls.end(), slow.shortfalls.begin(), slow.shortfalls.end());
        findings.erase(findings.begin() + i--);
        --located;
        continue;
      }
      slow.severity = std::max(slow.severity, state.severity);
      slow.evidence.insert(slow.evidence.begin(), state.evidence.begin(), state.evidence.end());
      const auto is_slow = [&](int gpu) { return std::count(slow.gpus.begin(), slow.gpus.end(), gpu) > 0; };
      told = std::all_of(state.gpus.begin(), state.gpus.end(), is_slow);
    }
    if (!told) findings.push_back(std::move(state));
  }
}

/// The parts that have failed by their state. They explain slow figures before any other part does.
void presume_states(const RunIndex& index, const std::vector<Finding>& states, Locator& locator) {
  using topology::PartType;
  const topology::Machine& machine = index.machine();
  std::map<std::string_view, int> nodes;
  for (const Node& node : index.inventory().nodes) nodes.emplace(node.name, std::ssize(nodes));
  for (const Finding& state : states) {
    if (state.severity != Severity::fail || state.nodes.size() != 1) continue;
    const int node = nodes.at(state.nodes.front());
    const std::vector<int>& ranks = index.layout().on_node(node);
    std::set<PartId> parts;
    for (const std::string& name : state.nics) {
      const Nic& nic = *machine.find_nic(node, name);
      parts.insert(state.code.starts_with("pcie-") && machine.is_tested(nic) ? machine.adapter_of(nic)
                                                                             : machine.part_of(nic));
    }
    if (state.part == PartKind::nic && parts.empty()) parts.insert(machine.absent_ports(node));
    for (const PartType type : {PartType::host_link, PartType::nvlinks}) {
      for (const int rank : ranks) {
        const PartId part = machine.part_at(rank, type);
        if (part != topology::kNoPart && machine.kind_of(part) == state.part &&
            overlap(state.gpus, std::array{index.rank(rank).gpu}))
          parts.insert(part);
      }
    }
    parts.erase(topology::kNoPart);
    for (const PartId part : parts)
      locator.presume(state.gpus.size() == ranks.size() ? machine.group_of(part, topology::Extent::node) : part);
  }
}

/// Where direct peer copies have collapsed, how they differ among themselves says nothing more.
void drop_what_a_collapse_explains(std::vector<Finding>& findings, const RunIndex& index) {
  std::set<std::string> nodes;
  bool everywhere = false;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::fail || (finding.code != "p2p-below-staged" && finding.code != "standstill"))
      continue;
    nodes.insert(finding.nodes.begin(), finding.nodes.end());
    everywhere = everywhere || finding.nodes.empty();
  }
  std::erase_if(findings, [&](const Finding& finding) {
    if (finding.severity != Severity::warn || !finding.code.starts_with("slow-") || finding.row < 0) return false;
    const Task& task = index.task(finding.row);
    return task.what.route == Route::direct && task.what.test != Test::net &&
           (everywhere || nodes.contains(index.node_of(task.src).name));
  });
}

/// A cable that the dump shows to be slow or missing, and its leaf's slow uplinks, are one finding.
void join_uplinks_to_cabling(std::vector<Finding>& findings, std::vector<Finding> of_cabling) {
  for (Finding& cause : of_cabling) {
    std::erase_if(findings, [&](const Finding& slow) {
      if (slow.code != "slow-switch" || std::ranges::count(cause.short_of_uplinks, slow.leaf) == 0) return false;
      cause.severity = std::max(cause.severity, slow.severity);
      cause.evidence.push_back(slow.summary);
      cause.shortfalls.insert(cause.shortfalls.end(), slow.shortfalls.begin(), slow.shortfalls.end());
      return true;
    });
    findings.push_back(std::move(cause));
  }
}

std::vector<std::string> nodes_to_exclude(const std::vector<Finding>& findings) {
  std::set<std::string> nodes;
  for (const Finding& finding : findings) {
    if (finding.severity == Severity::fail && lies_in_nodes(finding))
      nodes.insert(finding.nodes.begin(), finding.nodes.end());
  }
  std::vector<std::string> sorted(nodes.begin(), nodes.end());
  std::sort(sorted.begin(), sorted.end(), natural_less);
  return sorted;
}

/// By severity; then failures outright before slow parts, wide before narrow, and the further from what was expected.
void sort_worst_first(std::vector<Finding>& findings) {
  const auto order = [](const Finding& finding) {
    const double ratio = finding.measured / finding.expected;
    const double nearness = ratio > 0 && std::isfinite(ratio) ? std::min(ratio, 1 / ratio) : 0;
    return std::tuple(-static_cast<int>(finding.severity), finding.code != "wrong-data",
                      finding.code.starts_with("slow-"), finding.part < PartKind::rail, nearness);
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const Finding& a, const Finding& b) { return order(a) < order(b); });
}

/// Holds every speed against each yardstick, and puts the shortfalls and the failures on parts.
void judge_rows(const RunIndex& index, const Readings& of_criteria, Judgement& judgement) {
  Verdict& verdict = judgement.verdict;
  Failures failures = locate_failures(index, {});
  // Both ends of a failed route are retested, even if one of them turns out slow and takes the blame below.
  judgement.suspects = std::move(failures.suspects);
  const Readings of_soak = against_soak_start(index);
  std::future<Readings> among_peers = std::async(against_peers, std::cref(index));
  Readings of_floors = against_floors(index);
  Readings of_links = against_links_alone(index);
  Readings of_baseline = against_baseline(index);
  Readings of_peers = among_peers.get();
  hold_to_other_runs(index, of_peers);
  const FabricNorms fabric(index, of_peers);
  for (Readings* readings : {&of_peers, &of_floors, &of_links, &of_baseline}) fabric.allow_for(*readings);
  if (of_baseline.empty()) note_idle_baseline(index, verdict);
  std::vector<const Reading*> lapses;
  for (Readings* readings : {&of_peers, &of_baseline}) weigh_single_timings(index, *readings, lapses);
  put_down_to_clocks(index, {&of_peers, &of_baseline}, verdict.findings);
  const Racks racks(index, of_peers);
  const Readings of_racks = racks.against_other_racks();
  const Readings of_published = racks.against_published();
  const std::array<const Readings*, 8> yardsticks{&of_soak,   &of_peers, &of_racks,    &of_published,
                                                  &of_floors, &of_links, &of_baseline, &of_criteria};

  // These need no culprit, and on a large cluster take half as long as finding the culprits does.
  std::future<Sensitivity> sensitivity = std::async([&] { return sensitivity_of(index, yardsticks); });
  std::future<Ladder> steps = std::async([&] { return Ladder(index, yardsticks); });

  std::vector<Finding> states;
  check_link_states(index, states);
  check_nvlink_fabric(index, states);
  check_ports(index, states);
  Locator locator(index.machine(), false, carried_in(index));
  presume_states(index, states, locator);
  for (const PartId part : failures.parts) locator.distrust(part);
  const Witnesses witnesses(index, fabric);
  const PartId spine = index.machine().spine();
  if (fabric.is_surely_short()) locator.distrust(spine);
  if (fabric.has_slow_spine() && witnesses.readings().empty()) locator.presume(spine);
  locator.hear(witnesses.readings());
  explain_in_stages(index, yardsticks, locator);
  locator.conclude();
  const Ladder ladder = steps.get();
  std::vector<Culprit> hardware;
  for (const Culprit& culprit : locator.culprits()) {
    if (culprit.presumed && culprit.part == spine) continue;  // The fabric's report tells of it.
    if (std::optional<Finding> finding = ladder.software_finding(culprit)) {
      verdict.findings.push_back(std::move(*finding));
    } else {
      hardware.push_back(culprit);
    }
  }
  if (!failures.parts.empty() && !hardware.empty()) failures = locate_failures(index, hardware);
  verdict.findings.insert(verdict.findings.begin(), failures.findings.begin(), failures.findings.end());
  for (Finding& finding : findings_for(hardware, index.machine(), index))
    verdict.findings.push_back(std::move(finding));
  add_unless_told(index, verdict.findings, std::move(states));
  lapses.insert(lapses.end(), locator.lapses().begin(), locator.lapses().end());
  note_lapses(lapses, index, verdict.findings);
  fabric.report(verdict);
  state_resolution(index, sensitivity.get(), locator.culprits(), verdict);

  // A waiver for the failure would not cover the part's speed.
  if (!index.criteria().waivers.empty()) failures.parts.clear();
  add_suspects(locator, index, judgement.suspects, failures.parts);
  if (!locator.is_faulty(spine)) witnesses.add_suspects(judgement.suspects);
  const auto unconfirmed =
      std::count_if(locator.culprits().begin(), locator.culprits().end(), [&](const Culprit& culprit) {
        return !culprit.levels.empty() && !culprit.presumed && culprit.telling().unconfirmed &&
               std::ranges::count(failures.parts, culprit.part) == 0;
      });
  // The suspects of a merged file are those of its runs.
  judgement.has_unconfirmed = unconfirmed > 0 && index.has_plan() && !index.is_soak() && index.run().history.empty();
  if (judgement.has_unconfirmed)
    verdict.gaps.push_back(fmt::format("no retest was made of {}", counted(unconfirmed, "suspect")));
  account_for_coverage(index, yardsticks, verdict);
}

}  // namespace

Examination examine(const RunIndex& index) {
  const Run& run = index.run();
  Judgement judgement;
  Verdict& verdict = judgement.verdict;
  HeldLimits limits = hold_limits(index);
  verdict.gaps = std::move(limits.gaps);
  judge_rows(index, limits.readings, judgement);
  for (const auto check : {check_counters, check_settings, check_consistency, check_sweeps, check_baseline_parts,
                           check_losses, check_unusable_gpus, locate_stalls, check_modules}) {
    check(index, verdict.findings);
  }
  check_transports(index, verdict);
  check_racks(index, verdict);
  check_nvls(index, verdict.findings);
  hold_expectations(index, verdict);
  check_logs(index, verdict);
  std::vector<Finding> of_cabling;
  cabling::check_cabling(run.inventory, of_cabling);
  join_uplinks_to_cabling(verdict.findings, std::move(of_cabling));
  drop_what_a_collapse_explains(verdict.findings, index);
  sort_worst_first(verdict.findings);
  join_common_causes(run, verdict.findings);
  return {std::move(judgement), std::move(limits.outcomes)};
}

Judgement conclude(const RunIndex& index, Examination examination) {
  Judgement judgement = std::move(examination.judgement);
  Verdict& verdict = judgement.verdict;
  verdict.not_covered = not_covered_by(index);
  settle_contract(index, std::move(examination.limits), verdict);
  sort_worst_first(verdict.findings);

  verdict.only = narrowing_of(index);
  verdict.exclude = nodes_to_exclude(verdict.findings);
  if (!verdict.findings.empty() && verdict.findings.front().severity == Severity::fail) {
    verdict.decision = Decision::fail;
  } else {
    verdict.decision = verdict.gaps.empty() ? Decision::pass : Decision::incomplete;
  }
  return judgement;
}

}  // namespace fabricvet::judge
