#include "cabling/audit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cabling/rules.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::cabling {
namespace {

/// How the cables run, whatever their rates.
Faults faults_of_shape(Cables cables, const fabric::Switches& switches) {
  Faults faults;
  check_loops(cables, switches, faults);
  if (cables.empty() || cables.front().source == CableSource::excerpt) return faults;
  check_uplinks(switches, faults);
  check_nodes(cables, faults);
  return faults;
}

/// A cable that is missing against the plan also leaves its leaf short of uplinks. So that it is told once, a fault of
/// shape counts only if it would outlast the mending.
Faults faults_with_plan(const fabric::Description& dump, const fabric::Switches& switches,
                        const fabric::Description& plan, Verdict& verdict) {
  Faults faults;
  const PlanMatch match = compare_with_plan(dump, switches, plan, faults);
  check_links(dump.cables, switches, match.planned, faults);
  std::set<std::pair<Code, std::string>> lasting;
  for (Fault& fault : faults_of_shape(match.mended, fabric::Switches(match.mended)))
    lasting.emplace(fault.code, std::move(fault.subject));
  for (Fault& fault : faults_of_shape(dump.cables, switches)) {
    if (lasting.contains({fault.code, fault.subject})) faults.push_back(std::move(fault));
  }
  if (match.outside > 0)
    verdict.not_covered.push_back(fmt::format("the positions of {} outside the plan", counted(match.outside, "cable")));
  sort_faults(faults);
  return faults;
}

void take_stock(const fabric::Description& dump, const fabric::Switches& switches, Audit& audit) {
  Counts& counts = audit.counts;
  std::set<std::string_view> nodes;
  std::set<std::string_view> blocks;
  for (const Cable& cable : dump.cables) {
    if (cable.rate_gbit > 0) ++audit.rates[fabric::name_of_rate(cable)];
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      if (end->is_switch()) continue;
      ++counts.host_ports;
      if (end->device.empty()) ++counts.unnamed_ports;
      if (!end->device.empty()) nodes.insert(end->device);
    }
  }
  for (const fabric::BlockMember& member : dump.blocks) {
    nodes.insert(member.node);
    blocks.insert(member.block);
  }
  for (const fabric::Switch& each : switches.all()) {
    if (each.tier >= 0) ++(each.tier == 0 ? counts.leaves : each.tier == 1 ? counts.spines : counts.cores);
  }
  counts.switches = std::ssize(switches.all());
  counts.cables = std::ssize(dump.cables);
  counts.nodes = std::ssize(nodes);
  counts.blocks = std::ssize(blocks);
  counts.aggregation_nodes = std::ssize(dump.aggregation_ports);
}

void state_coverage(const fabric::Description& dump, const Counts& counts, Verdict& verdict) {
  if (dump.cables.empty()) verdict.gaps.emplace_back("Slurm's blocks say nothing of switches and cables");
  if (dump.source() == CableSource::excerpt) {
    verdict.gaps.emplace_back(
        "the file lists some cables from one end only, so it is an excerpt or cut short, and cannot show what is "
        "missing");
  }
  if (dump.source() == CableSource::plan && !dump.cables.empty())
    verdict.not_covered.emplace_back("the links as they are now, which only ibnetdiscover or iblinkinfo shows");
  const auto unrated =
      std::count_if(dump.cables.begin(), dump.cables.end(), [](const Cable& cable) { return cable.rate_gbit <= 0; });
  if (dump.source() != CableSource::plan && unrated > 0)
    verdict.gaps.push_back(fmt::format("the dump does not give the rate of {}; is its tool older than the fabric?",
                                       counted(unrated, "link")));
  if (counts.unnamed_ports > 0) {
    verdict.not_covered.push_back(
        fmt::format("the nodes and rails of {} without a host name", counted(counts.unnamed_ports, "port")));
  }
}

}  // namespace

Work work_on(const Cable& cable, const fabric::Switches& switches) {
  const auto tier = [&](const CableEnd& end) {
    const fabric::Switch* found = switches.find(end.device);
    return !end.is_switch() ? -2 : found == nullptr ? -1 : found->tier;
  };
  const bool in_order = tier(cable.a) != tier(cable.b)
                            ? tier(cable.a) < tier(cable.b)
                            : natural_less(fabric::name_of_end(cable.a), fabric::name_of_end(cable.b));
  return in_order ? Work{cable.a, cable.b} : Work{cable.b, cable.a};
}

Faults faults_without_plan(Cables cables, const fabric::Switches& switches) {
  Faults faults = faults_of_shape(cables, switches);
  check_links(cables, switches, {}, faults);
  if (!cables.empty() && cables.front().source == CableSource::plan) check_conflicts(cables, faults);
  sort_faults(faults);
  return faults;
}

Audit audit(const fabric::Description& dump, const fabric::Description* plan) {
  Audit result{.format = dump.format};
  Verdict& verdict = result.verdict;
  const fabric::Switches switches(dump.cables);
  take_stock(dump, switches, result);
  state_coverage(dump, result.counts, verdict);
  result.faults =
      plan == nullptr ? faults_without_plan(dump.cables, switches) : faults_with_plan(dump, switches, *plan, verdict);
  for (const auto alike : group_faults(result.faults)) verdict.findings.push_back(finding_of(alike));
  const bool fails = !result.faults.empty() && result.faults.front().severity == Severity::fail;
  verdict.decision = fails ? Decision::fail : verdict.gaps.empty() ? Decision::pass : Decision::incomplete;
  return result;
}

}  // namespace fabricvet::cabling
