#include "judge/locate/fabric_wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "judge/expect/fabric.hpp"
#include "judge/remark.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

using topology::PartType;

/// What the fabric's description says of the leaf's uplinks, as a sentence; empty if nothing.
std::string uplinks_in_words(const topology::Machine& machine, int leaf) {
  constexpr std::size_t kLinksShown = 8;
  std::vector<fabric::SwitchLink> links = machine.uplinks_of(leaf);
  const auto rate_of = [&](const fabric::SwitchLink& link) { return machine.inventory().cables[link.cable].rate_gbit; };
  std::stable_sort(links.begin(), links.end(), [&](const auto& a, const auto& b) { return rate_of(a) < rate_of(b); });
  const auto in_words = [](const fabric::SwitchLink& link) {
    const auto port = [](const CableEnd* end) { return end->port.empty() ? "" : " port " + end->port; };
    return fmt::format("{}{} to {}{}", link.here->device, port(link.here), link.there->device, port(link.there));
  };
  if (links.empty()) return {};
  if (rate_of(links.front()) > 0 && rate_of(links.front()) < rate_of(links.back()))
    return fmt::format("The cable from {} runs at {} Gb/s, and others at {}.", in_words(links.front()),
                       rate_of(links.front()), rate_of(links.back()));
  std::vector<std::string> names;
  for (const fabric::SwitchLink& link : std::span(links).first(std::min(links.size(), kLinksShown)))
    names.push_back(in_words(link));
  return fmt::format("Its uplinks: {}{}.", fmt::join(names, "; "),
                     links.size() > names.size() ? fmt::format("; and {} more", links.size() - names.size()) : "");
}

std::string witnesses_in_words(const Culprit& culprit) {
  const Reading& typical = *std::ranges::find_if(culprit.levels, &Reading::witness, &Level::typical)->typical;
  std::set<int> series;
  for (const Reading* each : culprit.readings) {
    if (each->witness && each->plain == typical.plain && each->on_every_path == typical.on_every_path)
      series.insert(each->series);
  }
  return fmt::format("{} {}.", counted(std::ssize(series), "transfer"),
                     typical.plain           ? "stayed slow with no other traffic on the uplinks"
                     : typical.on_every_path ? "over all paths at once fell short, which no collision can cause"
                                             : "stayed slow at a load that one sound uplink carries");
}

}  // namespace

void advise_on_fabric(Finding& finding, const Culprit& culprit, const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  const topology::Part& part = machine.part(culprit.part);
  if (part.type == PartType::spine) {
    finding.alternatives.emplace_back("a bad uplink at each of several leaves");
    finding.action = kSpineAction;
  } else if (culprit.is_witnessed()) {
    std::set<int> ranks_below;
    for (const Reading* each : culprit.readings) {
      const Task& task = index.task(each->row);
      if (each->witness) ranks_below.insert(task.end(machine.leaf_of(task.end(true)) == part.index).rank);
    }
    if (ranks_below.size() == 1)
      finding.alternatives.push_back(machine.name_of(machine.part_at(*ranks_below.begin(), PartType::port)));
    finding.action =
        "Compare the rates and error counters of that switch's uplink ports, and replace the cable of the port that "
        "differs. Drain no node.";
  }
}

void remark_on_fabric(Finding& finding, const Culprit& culprit, const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  const topology::Part& part = machine.part(culprit.part);
  if (culprit.is_witnessed()) add_remark(finding, witnesses_in_words(culprit));
  if (part.type == PartType::uplinks) {
    if (std::string ports = uplinks_in_words(machine, part.index); !ports.empty())
      add_remark(finding, std::move(ports));
  } else if (culprit.members.size() > 1) {
    std::vector<std::string> leaves;
    for (const PartId member : culprit.members) leaves.push_back(machine.leaves()[machine.part(member).index]);
    add_remark(finding, fmt::format("It shows at {}.", compress_hostlist(std::move(leaves))));
  }
}

std::string way_through_fabric(const Task& task, const topology::Machine& machine) {
  const auto [from, to] = machine.leaves_under(task);
  return fmt::format("{} to {}{}", machine.leaves()[from], machine.leaves()[to],
                     task.flow_label > 0 ? fmt::format(", flow label {}", task.flow_label) : "");
}

}  // namespace fabricvet::judge
