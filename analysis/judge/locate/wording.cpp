// A culprit as a finding: what is wrong with which part, the evidence, and what to do next.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"
#include "judge/contract/contract.hpp"
#include "judge/history/shortfalls.hpp"
#include "judge/locate/fabric_wording.hpp"
#include "judge/locate/ladder.hpp"
#include "model/clocks.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

using topology::Extent;
using topology::Machine;
using topology::Part;
using topology::PartType;

constexpr std::size_t kRowsShown = 2;
constexpr std::size_t kAlternativesShown = 8;

Basis basis_of(Yardstick by) {
  switch (by) {
    case Yardstick::other_racks:
    case Yardstick::peers: return Basis::peers;
    case Yardstick::soak_start:
    case Yardstick::baseline: return Basis::baseline;
    case Yardstick::criteria: return Basis::criteria;
    default: return Basis::hardware;
  }
}

std::string unit_for(const Reading& reading, const RunIndex& index) {
  if (reading.bound != nullptr && reading.bound->kind == BoundKind::figure) return reading.bound->unit;
  return is_latency(index.task(reading.row).what) ? "us" : "GB/s";
}

std::string against(const Reading& reading, const RunIndex& index) {
  const std::string expected = fmt::format("{} {}", format_figure(reading.expected), unit_for(reading, index));
  switch (reading.by) {
    case Yardstick::floor: return "its hardware should give at least " + expected;
    case Yardstick::other_racks: return "other racks give " + expected;
    case Yardstick::published: return "healthy racks of this model give " + expected;
    case Yardstick::links_alone: return "the same links alone allow " + expected;
    case Yardstick::baseline: return "the baseline had " + expected;
    case Yardstick::soak_start: return "the first quarter of the soak had " + expected;
    case Yardstick::criteria:
      return fmt::format("line {} of the criteria asks for {}", reading.limit->line, what_is_asked(reading, index));
    default: return "its peers give " + expected;
  }
}

std::string line_for(const Reading& reading, const RunIndex& index) {
  const Measurement& row = index.row(reading.row);
  const std::string size = row.task.what.bytes < 0 ? "" : format_size(row.task.what.bytes) + ", ";
  const std::string way = reading.witness ? ", " + way_through_fabric(row.task, index.machine()) : "";
  const std::string head =
      fmt::format("{}, {}{}{}{}", describe(row.task.what), size, index.machine().name_of_ends(row.task), way,
                  row.task.attempt > 0 ? " (retest)" : "");
  if (reading.by == Yardstick::outcome)
    return fmt::format("{}: {}", head, row.reason.empty() ? name_of(row.status) : row.reason);
  return fmt::format("{}: {} {}", head, format_figure(reading.measured), unit_for(reading, index));
}

const char* action_for(const Finding& finding, PartType type) {
  if (type == PartType::adapter)
    return "Check the NIC's PCIe link (lspci -vv), firmware and temperature; reseat it, then replace it. It is not the "
           "cable.";
  if (type == PartType::gpudirect)
    return "Check ACS, ATS and the IOMMU on the bridges between the GPU and its NIC, and relaxed ordering on the NIC.";
  if (type == PartType::rack)
    return "Compare NCCL_DEBUG=INFO output, versions and settings with those of a healthy rack, then check the rack's "
           "switch trays. Drain no node.";
  switch (finding.part) {
    case PartKind::rack: return kRackAction;
    case PartKind::gpu:
      return "Check its clocks, temperature and power (nvidia-smi -q); reset it, and replace it if that does not help.";
    case PartKind::pcie:
      return "Reboot the node and test again; then reseat the GPU or its riser, and check the bridges above it (lspci "
             "-vv).";
    case PartKind::pcie_switch:
      return "Check the link between that switch and its root port (lspci -vv); reboot, then reseat its cable or "
             "board.";
    case PartKind::nvlink:
      return "Check nvidia-smi nvlink -s and -e, and Fabric Manager; reset the GPU, then have the board or bridge "
             "replaced.";
    case PartKind::nvswitch:
      return "Search the Fabric Manager and kernel logs for SXid messages; restart Fabric Manager, then have the GPU "
             "board serviced.";
    case PartKind::nic:
      return "Check the port with mlxlink or ethtool; clean or swap its cable and optics, then the NIC.";
    case PartKind::host:
      return "Check the node's memory modules, NUMA and BIOS settings, and that nothing else ran on it.";
    case PartKind::pair:
      return lies_in_nodes(finding)
                 ? "Check the link or bridge between the two GPUs, and ACS and IOMMU settings if they talk over PCIe."
                 : "Check the route between the two nodes and the switch ports on it. Drain neither for this alone.";
    case PartKind::node:
      return "Compare the node's settings and NCCL_DEBUG=INFO output with a healthy node's, and check what its GPUs "
             "share.";
    case PartKind::rail:
      return "Check what this position shares across nodes: the rail's switches and cabling, and its slot's settings. "
             "Drain no node.";
    case PartKind::leaf:
      return "Check the switch's uplinks and routing. Drain no node. If it is oversubscribed by design, say so in the "
             "criteria.";
    default:
      if (!finding.nodes.empty())
        return "This job cannot show which node or link is at fault. Test each node with other partners.";
      return "Look for what all nodes share: BIOS and PCIe settings, ACS and IOMMU, drivers, the NCCL environment, the "
             "fabric's routing.";
  }
}

/// The reading that gives the culprit's place. The most telling one of a route may only have been slowed by it.
const Reading& placing_of(const Culprit& culprit) {
  for (const Reading* reading : culprit.readings) {
    if (reading->path->hops.front().part == culprit.part &&
        culprit.telling().typical->path->hops.front().part != culprit.part)
      return *reading;
  }
  return *culprit.telling().typical;
}

/// Sets the finding's nodes, GPUs, ports and switch.
void place(Finding& finding, const Culprit& culprit, const Machine& machine, const RunIndex& index) {
  const Part& part = machine.part(culprit.part);
  const Reading& typical = placing_of(culprit);
  const auto add_port = [&](PartId id) {
    for (const int nic : machine.part(id).nics) finding.nics.push_back(index.inventory().nics[nic].name);
  };
  const auto ends_of = [&](const Reading& reading) {
    if (reading.by == Yardstick::stall)
      return std::array{index.run().stalls[reading.row].src, index.run().stalls[reading.row].dst};
    return std::array{index.task(reading.row).src, index.task(reading.row).dst};
  };
  if (part.type == PartType::path) {
    for (const int rank : ends_of(typical)) {
      finding.nodes.push_back(index.node_of(rank).name);
      finding.gpus.push_back(index.rank(rank).gpu);
    }
    const bool forwards = typical.path->hops.front().way == topology::Way::out;
    for (const bool first : {forwards, !forwards}) add_port(first ? part.members.front() : part.members.back());
  } else if (part.node >= 0) {
    std::set<int> gpus;
    for (const PartId id : culprit.members.empty() ? std::vector{culprit.part} : culprit.members) {
      for (const int rank : machine.part(id).ranks) gpus.insert(index.rank(rank).gpu);
      add_port(id);
    }
    if (typical.by == Yardstick::stall && part.extent == Extent::node && culprit.members.empty()) {
      gpus.clear();
      for (const Reading* reading : culprit.readings) {
        for (const int rank : ends_of(*reading)) {
          if (index.rank(rank).node == part.node && !index.run().stalls[reading->row].control)
            gpus.insert(index.rank(rank).gpu);
        }
      }
    }
    finding.nodes = {index.inventory().nodes[part.node].name};
    finding.gpus.assign(gpus.begin(), gpus.end());
  } else if (finding.part == PartKind::rack) {
    finding = rack_finding(index, part.index, std::move(finding));
  } else if (part.extent == Extent::position) {
    for (const int rank : machine.part(part.members.front()).ranks) finding.gpus.push_back(index.rank(rank).gpu);
    finding.rail = part.index;
  } else if (part.type == PartType::rail) {
    finding.rail = part.index;
    finding.gpus = {index.rank(index.layout().group(Scope::rail, part.index).front()).gpu};
  } else if (part.type == PartType::job && !index.inventory().members.empty()) {
    finding.nodes = nodes_of_world(index.inventory(), part.index);
  } else if (part.type == PartType::uplinks && part.extent == Extent::single) {
    finding.leaf = machine.leaves()[part.index];
  }
}

void name_split(Finding& finding, const Culprit& culprit, const RunIndex& index) {
  std::vector<std::string> lists;
  for (const std::set<int>& group : culprit.groups) {
    std::vector<std::string> names;
    for (const int node : group) names.push_back(index.inventory().nodes[node].name);
    lists.push_back(compress_hostlist(std::move(names)));
  }
  finding = {.severity = finding.severity, .part = PartKind::leaf, .basis = finding.basis};
  finding.summary = lists.size() == 2 ? fmt::format("the fabric between {} and {}", lists[0], lists[1])
                                      : fmt::format("the fabric between {} groups of nodes", lists.size());
  lists.resize(std::min(lists.size(), kAlternativesShown));
  finding.evidence = {fmt::format("{} slow across the groups, which are fast inside: {}.",
                                  counted(std::ssize(culprit.members), "pair") + " are", fmt::join(lists, "; "))};
  finding.alternatives = {"oversubscription by design"};
  finding.action = "Check the uplinks and the routing between those groups' switches. Drain no node.";
}

/// A log has neither topology nor retests, so its findings say what else could cause them, and what would settle it.
void cite_log(Finding& finding, const Reading& typical, const RunIndex& index) {
  const Log& log = index.run().logs[index.log_of(typical.row)];
  const Test test = index.task(typical.row).what.test;
  finding.evidence.push_back(
      fmt::format("From {}, in the run of {} at line {}.", log.file, name_of(log.tool), log.line));
  if (typical.by == Yardstick::criteria) return;
  const char* doubt = "The log has no topology, so this may be by design: see nvidia-smi topo -m.";
  if (typical.by == Yardstick::outcome) {
    doubt = "Software can cause this as well as a link: try another NCCL and network plugin.";
  } else if (typical.by == Yardstick::floor && test == Test::host) {
    doubt =
        "An older host, a narrower slot or memory on the far socket can cause this: see nvidia-smi -q -d PCIE under "
        "load.";
  } else if (streams_messages(log.tool)) {
    doubt = "The log does not show the ports' rates, where the processes were bound, or other load.";
  } else if (test == Test::collective) {
    doubt = "The log does not show NCCL's settings or other load, which can cause this too.";
  } else if (typical.by != Yardstick::floor && !typical.sampled) {
    doubt = "The sample has no warm-up and the log no topology, so cold clocks or the design can cause this too.";
  }
  finding.evidence.emplace_back(doubt);
  finding.action = "To confirm it, use 'fabricvet run' there. " + finding.action;
}

void add_evidence(Finding& finding, const Culprit& culprit, const std::vector<const Reading*>& shown,
                  const RunIndex& index) {
  std::vector<std::string>& evidence = finding.evidence;
  const Reading& typical = *culprit.telling().typical;
  const bool failed = typical.by == Yardstick::outcome;
  for (const Reading* reading : shown) {
    std::string line = line_for(*reading, index);
    if (std::ranges::count(evidence, line) == 0) evidence.push_back(std::move(line));
  }
  if (std::string step = step_that_broke(culprit, index); !step.empty()) evidence.push_back(std::move(step));
  if (culprit.moments > 0 && !failed)
    evidence.push_back(fmt::format("It was slow in {} of {} rounds{}.", culprit.slow_moments, culprit.moments,
                                   culprit.slow_moments < culprit.moments ? ", and not in the others" : ""));
  if (!finding.alternatives.empty()) {
    evidence.push_back(fmt::format("The cause could also be {}{}.", finding.alternatives.front(),
                                   finding.alternatives.size() > 1 ? ", among others" : ""));
  }
  std::set<Yardstick> told{typical.by};
  for (const Level& level : culprit.levels) {
    if (told.insert(level.typical->by).second)
      evidence.push_back(
          level.typical->case_id == typical.case_id
              ? fmt::format("Also, {}.", against(*level.typical, index))
              : fmt::format("Also {}, where {}.", line_for(*level.typical, index), against(*level.typical, index)));
  }
  std::set<std::uint32_t> rows;
  for (const Reading* reading : culprit.readings) rows.insert(reading->row);
  if (rows.size() > shown.size()) {
    evidence.push_back(fmt::format(
        "{} can be traced to it.",
        counted(std::ssize(rows) - std::ssize(shown), failed ? "other failure" : "other slow measurement")));
  }
  if (!typical.may_fail && typical.shares_uplinks)
    evidence.emplace_back("Oversubscription by design would look the same, so this is only a warning.");
  if (culprit.telling().unconfirmed && index.has_plan())
    evidence.emplace_back("It was not retested, so this is only a warning.");
  const Measurement& row = index.row(typical.row);
  if (row.throttle > 0 && (row.throttle & kThrottledMask) != 0)
    evidence.push_back(fmt::format("A GPU was throttled to {} MHz during the measurement.", row.sm_mhz));
  const Part& part = index.machine().part(culprit.part);
  if (part.is_bundle() && part.extent == Extent::single) remark_on_fabric(finding, culprit, index);
  if (part.type == PartType::nvlinks && part.node >= 0 && index.layout().rack_of(part.ranks.front()) >= 0) {
    const NvlinkDomain& domain = index.rank(part.ranks.front()).domain;
    if (domain.tray >= 0)
      evidence.push_back(
          fmt::format("It is in tray {}, slot {}, of chassis {}.", domain.tray, domain.slot, domain.chassis));
  }
  if (part.type == PartType::port && part.nics.size() > 1)
    evidence.emplace_back("NCCL used these ports together, so none was tested on its own.");
  if (part.type != PartType::host_link || part.extent != Extent::single) return;
  const PcieLink& link = index.rank(part.ranks.front()).pcie;
  if (link.gen > 0 && !index.rank(part.ranks.front()).c2c)
    evidence.push_back(fmt::format("Under load the link ran at PCIe {} x{}.", link.gen, link.width));
}

Finding finding_for(const Culprit& culprit, const Machine& machine, const RunIndex& index) {
  const Reading& typical = *culprit.telling().typical;
  Finding finding{
      .severity = culprit.telling().severity, .part = machine.kind_of(culprit.part), .basis = basis_of(typical.by)};
  const bool failed = typical.by == Yardstick::outcome;
  // A rank of the cpu backend stands where a GPU would, and is what fails. What slows it is its host.
  if (failed && machine.part(culprit.part).type == PartType::process && machine.part(culprit.part).node >= 0)
    finding.part = PartKind::gpu;
  place(finding, culprit, machine, index);
  finding.action = action_for(finding, machine.part(culprit.part).type);
  for (const PartId other : culprit.alternatives) {
    std::string name = machine.name_of(other);
    if (name.ends_with(',')) name.pop_back();
    if (machine.part(other).type == PartType::gpu && machine.part(other).extent == Extent::single) name += " itself";
    if (finding.alternatives.size() < kAlternativesShown) finding.alternatives.push_back(std::move(name));
  }
  if (culprit.alternatives.size() > kAlternativesShown)
    finding.alternatives.push_back(fmt::format("{} more", culprit.alternatives.size() - kAlternativesShown));
  advise_on_fabric(finding, culprit, index);
  if (finding.part == PartKind::nvswitch)
    finding.alternatives.push_back("the NVLinks of every GPU of " + finding.nodes.front());
  if (finding.part == PartKind::rail && !culprit.members.empty())
    finding.alternatives.push_back(
        fmt::format("a separate fault in that part on each of {}", counted(std::ssize(culprit.members), "node")));
  std::string& subject = finding.summary = machine.name_of(culprit.part);
  if (machine.part(culprit.part).type == PartType::path && typical.by != Yardstick::stall)
    subject = "the path from " + machine.name_of_ends(index.task(placing_of(culprit).row));
  if (!culprit.groups.empty()) name_split(finding, culprit, index);
  if (typical.by == Yardstick::links_alone && finding.part == PartKind::cluster && finding.nodes.empty())
    subject = "the whole cluster";
  if (subject.starts_with("the ") || subject.starts_with("rail ") || subject.starts_with("one ") ||
      subject.starts_with("a "))
    subject.front() = static_cast<char>(std::toupper(subject.front()));
  if (typical.by == Yardstick::stall) return finding;

  std::vector<const Reading*> shown = culprit.readings;
  const auto gravity = [&](const Reading* each) {
    return std::tuple(index.row(each->row).status, each->by == typical.by, each->witness,
                      each->case_id == typical.case_id, each->repeated, each == &typical);
  };
  std::stable_sort(shown.begin(), shown.end(),
                   [&](const Reading* a, const Reading* b) { return gravity(a) > gravity(b); });
  shown.resize(std::min(shown.size(), kRowsShown));
  add_evidence(finding, culprit, shown, index);
  finding.row = typical.row;
  finding.shortfalls = shortfalls_of(culprit.readings, index);
  if (typical.limit != nullptr) finding.term = typical.limit->text;
  const Measurement& worst = index.row(shown.empty() ? typical.row : shown.front()->row);
  if (!failed) {
    const bool sags = typical.by == Yardstick::soak_start;
    const bool too_fast = typical.bound != nullptr && typical.bound->is_minimum == (typical.bound->unit != "GB/s");
    finding.code = sags ? "sag" : fmt::format("slow-{}", name_of(finding.part));
    finding.measured = typical.measured;
    finding.expected = typical.expected;
    finding.unit = unit_for(typical, index);
    finding.summary += fmt::format(" {}: {} {} where {}.",
                                   sags                                   ? "sags"
                                   : too_fast                             ? "is out of bounds"
                                   : culprit.moments > 0                  ? "is slow at times"
                                   : typical.by == Yardstick::links_alone ? "is slow under load"
                                                                          : "is slow",
                                   format_figure(typical.measured), finding.unit, against(typical, index));
    if (sags) finding.action = "Check cooling and power under load first. " + finding.action;
  } else if (worst.wrong_bytes > 0 || worst.status == Status::corrupt) {
    finding.code = "wrong-data";
    finding.summary += " delivers wrong data.";
    finding.action =
        "Keep it out of service until the cause is found; wrong data is never cleared by a retest. " + finding.action;
  } else {
    finding.code = worst.status == Status::timeout ? "hang" : "error";
    finding.summary += worst.status == Status::timeout ? " hangs." : " fails with an error.";
    finding.action = "Read the kernel log for Xid and link messages. " + finding.action;
  }
  if (index.log_of(typical.row) < 0) return finding;
  cite_log(finding, typical, index);
  for (const Reading* reading : culprit.readings) finding.logs.insert(index.log_of(reading->row));
  return finding;
}

/// The same for findings that a user would take for one: a pair of nodes on any rail, and the whole cluster by one
/// basis.
std::vector<std::string> subject_key(const Finding& finding) {
  std::vector<std::string> key = finding.nodes;
  std::sort(key.begin(), key.end());
  const bool whole_cluster = finding.part == PartKind::cluster && finding.nodes.empty();
  if (!whole_cluster && (finding.part != PartKind::pair || lies_in_nodes(finding))) return {};
  key.push_back(finding.code);
  return key;
}

}  // namespace

std::vector<Finding> findings_for(const std::vector<Culprit>& culprits, const Machine& machine, const RunIndex& index) {
  constexpr std::size_t kMostEvidence = 8;
  std::vector<Finding> findings;
  std::map<std::vector<std::string>, std::size_t> places;
  for (const Culprit& culprit : culprits) {
    if (culprit.levels.empty() || (culprit.telling().severity == Severity::info && !culprit.presumed)) continue;
    Finding finding = finding_for(culprit, machine, index);
    const bool whole_node_under_load =
        culprit.telling().typical->by == Yardstick::links_alone && machine.part(culprit.part).extent == Extent::node;
    const std::vector<std::string> key = whole_node_under_load ? finding.nodes : subject_key(finding);
    const auto [place, is_new] = places.try_emplace(key, findings.size());
    if (is_new || key.empty()) {
      findings.push_back(std::move(finding));
      continue;
    }
    Finding& first = findings[place->second];
    if (finding.severity > first.severity) std::swap(first, finding);
    first.logs.merge(finding.logs);
    first.shortfalls.insert(first.shortfalls.end(), finding.shortfalls.begin(), finding.shortfalls.end());
    if (first.evidence.size() < kMostEvidence) first.evidence.push_back(finding.summary);
  }
  return findings;
}

void note_lapses(const std::vector<const Reading*>& lapses, const RunIndex& index, std::vector<Finding>& findings) {
  constexpr std::size_t kLapsesShown = 8;
  std::map<std::uint32_t, const Reading*> of_row;
  for (const Reading* lapse : lapses) of_row.try_emplace(lapse->row, lapse);
  if (of_row.empty()) return;
  Finding& finding = findings.emplace_back(
      Finding{.code = "slow-once",
              .basis = Basis::peers,
              .summary = fmt::format("{} slow, but no part was slow more often than expected by chance.",
                                     counted(std::ssize(of_row), "figure") + (of_row.size() == 1 ? " was" : " were")),
              .action = "If the same part appears here in another run, test it with --suite soak.",
              .row = of_row.begin()->first});
  for (const auto& [row, lapse] : of_row) {
    if (finding.evidence.size() < kLapsesShown)
      finding.evidence.push_back(fmt::format("{}, where {}.", line_for(*lapse, index), against(*lapse, index)));
  }
}

}  // namespace fabricvet::judge
