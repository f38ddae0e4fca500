// Wrong data, errors, hangs and stalls as shortfalls: each is a reading with the ratio 0.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "judge/checks/checks.hpp"
#include "judge/expect/expect.hpp"
#include "judge/locate/ladder.hpp"
#include "judge/locate/locate.hpp"

namespace fabricvet::judge {
namespace {

using topology::Extent;
using topology::Hop;
using topology::Machine;
using topology::PartType;
using topology::Way;

/// Readings by the stage at which they are to be explained, and the paths that are no row's.
class Stages {
 public:
  const topology::Path* keep(std::vector<Hop> hops, bool opaque = false) {
    return &paths_.emplace_back(topology::Path{hops_.emplace_back(std::move(hops)), opaque});
  }

  /// A failure is a failure in any case, so all are of one.
  void add(int stage, Reading reading, bool failed) {
    reading.case_id = 0;
    reading.ratio = failed ? 0 : 1;
    reading.warn_below = reading.fail_below = 1;
    stages_[stage].push_back(&readings_.emplace_back(reading));
  }

  void explain_by(Locator& locator) const {
    for (const auto& [stage, readings] : stages_) locator.explain(readings);
  }

 private:
  std::deque<std::vector<Hop>> hops_;
  std::deque<topology::Path> paths_;
  std::deque<Reading> readings_;
  std::map<int, std::vector<const Reading*>> stages_;
};

bool has_failed(const Measurement& row) { return row.status > Status::skipped || row.wrong_bytes > 0; }

/// Whether a rank has owned up to the failure. A library's error often surfaces at the healthy end, so it does not
/// count.
bool is_owned(const Measurement& row, const Layout& layout) {
  return row.fault_rank >= 0 && row.fault_rank < layout.ranks() &&
         (row.status == Status::timeout ||
          (row.status == Status::error && !is_between_processes(row.task.what.engine)));
}

/// The stalls that overlap in time, as indices.
std::vector<std::vector<std::uint32_t>> events_among(std::vector<std::uint32_t> some,
                                                     const std::vector<Stall>& stalls) {
  std::sort(some.begin(), some.end(),
            [&](std::uint32_t a, std::uint32_t b) { return stalls[a].at_s < stalls[b].at_s; });
  std::vector<std::vector<std::uint32_t>> events;
  double end_s = -HUGE_VAL;
  for (const std::uint32_t each : some) {
    if (stalls[each].at_s > end_s) events.emplace_back();
    events.back().push_back(each);
    end_s = std::max(end_s, stalls[each].at_s + stalls[each].seconds);
  }
  return events;
}

/// A port that flaps meets another partner each time, and control messages take any port. So between nodes, a stall is
/// of their networks as a whole.
std::vector<Hop> hops_of(const Stall& stall, Machine& machine) {
  std::vector<Hop> hops;
  if (machine.rank(stall.src).node != machine.rank(stall.dst).node) {
    const PartId from = machine.group_of(machine.part_at(stall.src, PartType::port), Extent::node);
    const PartId to = machine.group_of(machine.part_at(stall.dst, PartType::port), Extent::node);
    hops = {machine.path_between(from, to), {from, Way::out}, {to, Way::in}};
  } else if (stall.control || stall.test == Test::collective) {
    hops = {{machine.part_at(stall.src, PartType::node)}};
  } else {
    machine.add_path({{.what = {.test = stall.test, .op = stall.test == Test::host ? Op::h2d : Op::copy},
                       .src = stall.src,
                       .dst = stall.dst}},
                     hops);
  }
  return hops;
}

void tell_of_stalls(Finding& finding, const std::vector<std::uint32_t>& own, const std::string& subject,
                    const Run& run) {
  constexpr std::size_t kEventsShown = 12;
  const auto events = events_among(own, run.stalls);
  finding.code = "stall";
  finding.measured = 0;
  finding.unit = "s";
  for (const std::vector<std::uint32_t>& event : events) {
    const double began_s = run.stalls[event.front()].at_s;
    double seconds = 0;
    for (const std::uint32_t each : event)
      seconds = std::max(seconds, run.stalls[each].at_s + run.stalls[each].seconds - began_s);
    finding.measured = std::max(finding.measured, seconds);
    if (finding.evidence.size() < kEventsShown)
      finding.evidence.push_back(
          fmt::format("For {}, from {}.", format_seconds(seconds), name_of_moment(run, began_s)));
  }
  if (events.size() > kEventsShown)
    finding.evidence.push_back(fmt::format("The results file lists {} more.", events.size() - kEventsShown));
  finding.summary = fmt::format("{} stalled {}, for {}{}.", subject,
                                events.size() == 1 ? "once" : counted(std::ssize(events), "time"),
                                events.size() == 1 ? "" : "up to ", format_seconds(finding.measured));
  finding.action = "Read the kernel, port and switch logs for those times. " + finding.action;
}

}  // namespace

Failures locate_failures(const RunIndex& index, const std::vector<Culprit>& slow) {
  const std::vector<Measurement>& rows = index.run().measurements;
  if (std::none_of(rows.begin(), rows.end(), has_failed)) return {};
  const Machine& machine = index.machine();
  // A collective that fails at one size has failed, however it does at the others.
  std::set<std::pair<Scope, int>> failed_groups;
  for (const Measurement& row : rows) {
    if (has_failed(row) && row.task.what.scope != Scope::none)
      failed_groups.emplace(row.task.what.scope, row.task.group);
  }
  Stages stages;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Measurement& row = rows[i];
    if (!has_failed(row) && (row.status != Status::ok || failed_groups.contains({row.task.what.scope, row.task.group})))
      continue;
    Reading reading = reading_of(index, i, Yardstick::outcome);
    if (has_failed(row) && is_owned(row, index.layout())) {
      reading.path = stages.keep(
          {{machine.part_at(row.fault_rank, index.run().source == Source::cpu ? PartType::process : PartType::gpu)}});
      stages.add(0, reading, true);
    } else {
      stages.add(!reading.path->opaque ? 1 : row.task.what.scope <= Scope::node ? 2 : 3, reading, has_failed(row));
    }
  }
  Locator locator(machine, true);
  for (const Culprit& culprit : slow) {
    if (!culprit.levels.empty() && culprit.telling().severity > Severity::info) locator.distrust(culprit.part);
  }
  stages.explain_by(locator);
  Failures failures;
  add_suspects(locator, index, failures.suspects);
  const NcclFailures of_nccl(index);
  std::vector<Culprit> hardware;
  for (const Culprit& culprit : locator.culprits()) {
    if (std::optional<Finding> finding = of_nccl.software_finding(culprit, failures.suspects)) {
      failures.findings.push_back(std::move(*finding));
    } else {
      hardware.push_back(culprit);
      failures.parts.push_back(culprit.part);
    }
  }
  for (Finding& finding : findings_for(hardware, machine, index)) failures.findings.push_back(std::move(finding));
  return failures;
}

void locate_stalls(const RunIndex& index, std::vector<Finding>& findings) {
  const std::vector<Stall>& stalls = index.run().stalls;
  if (stalls.empty()) return;
  Machine machine = index.machine();
  const auto node_of = [&](int rank) { return machine.rank(rank).node; };
  std::vector<std::uint32_t> telling;
  for (std::uint32_t i = 0; i < stalls.size(); ++i) {
    // With fewer cores than ranks, the scheduler can hold up anything inside a node.
    if (node_of(stalls[i].src) != node_of(stalls[i].dst) || !index.crowded(node_of(stalls[i].src)))
      telling.push_back(i);
  }
  Stages stages;
  for (const std::vector<std::uint32_t>& event : events_among(telling, stalls)) {
    std::map<int, std::size_t> at_node;
    for (const std::uint32_t i : event) {
      for (const int node : std::set{node_of(stalls[i].src), node_of(stalls[i].dst)}) ++at_node[node];
    }
    const bool shared_end =
        std::any_of(at_node.begin(), at_node.end(), [&](const auto& each) { return each.second == event.size(); });
    const bool everywhere = !shared_end && is_nearly_all(at_node.size(), machine.layout().nodes());
    for (const std::uint32_t i : event) {
      const bool inside = node_of(stalls[i].src) == node_of(stalls[i].dst);
      const std::vector<Hop> hops =
          everywhere ? std::vector<Hop>{{machine.group_of(machine.part_at(0, PartType::node), Extent::cluster)}}
                     : hops_of(stalls[i], machine);
      // A GPU or a node that stands still holds up its transfers to other nodes too.
      const Reading reading{.path = stages.keep(hops, !inside && !everywhere),
                            .row = i,
                            .moment = static_cast<int>(i),
                            .by = Yardstick::stall,
                            .may_fail = index.is_soak()};
      stages.add(inside ? 0 : everywhere ? 2 : 1, reading, true);
    }
  }
  Locator locator(machine, true);
  // A port that is known to be bad is the likelier cause of a stall than its partner.
  std::map<PartId, Finding> bad_ports;
  for (int node = 0; node < machine.layout().nodes(); ++node) {
    const auto is_of_port = [&](const Finding& finding) {
      return finding.part == PartKind::nic && finding.severity > Severity::info &&
             finding.nodes == std::vector{index.inventory().nodes[node].name};
    };
    const auto bad = std::ranges::find_if(findings, is_of_port);
    if (bad == findings.end()) continue;
    const PartId ports =
        machine.group_of(machine.part_at(machine.layout().on_node(node).front(), PartType::port), Extent::node);
    locator.presume(ports);
    bad_ports.emplace(ports, *bad);
  }
  stages.explain_by(locator);
  for (const Culprit& culprit : locator.culprits()) {
    if (culprit.levels.empty()) continue;
    Finding finding = findings_for({culprit}, machine, index).front();
    std::vector<std::uint32_t> own;
    for (const Reading* reading : culprit.readings) own.push_back(reading->row);
    const std::string subject = finding.part == PartKind::cluster ? "Nearly every node at once" : finding.summary;
    tell_of_stalls(finding, own, subject, index.run());
    if (const auto bad = bad_ports.find(culprit.part); bad != bad_ports.end()) {
      finding.nics = bad->second.nics;
      finding.gpus = bad->second.gpus;
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace fabricvet::judge
