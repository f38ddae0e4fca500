#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cabling/fault.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::cabling {
namespace {

struct Wording {
  std::string_view one;   ///< After "1".
  std::string_view many;  ///< After a larger number.
  std::string_view action;
  std::string_view unit = {};
};

constexpr std::array<Wording, kNames<Code>.size()> kWordings{{
    {"port has several cables in the plan", "ports have several cables in the plan",
     "Fix the plan: a port can take only one cable."},
    {"planned cable is missing or down", "planned cables are missing or down",
     "Install or reseat the cable. If a whole node or switch is missing, check that it is powered on."},
    {"cable is in the wrong port", "cables are swapped or in the wrong port", "Move the cable to its planned port."},
    {"link runs under its width or speed", "links run under their width or speed",
     "Clean and reseat both ends; if the rate stays low, replace the cable or its optics.", "Gb/s"},
    {"link is up but not active", "links are up but not active",
     "Check that a subnet manager is running (sminfo), and read its log."},
    {"switch has fewer uplinks than its peers", "switches have fewer uplinks than their peers",
     "Install, reseat or replace the cable. iblinkinfo shows the state of its port.", "uplinks"},
    {"node has fewer ports on the fabric than its peers", "nodes have fewer ports on the fabric than their peers",
     "Check the port with ibstat, then its cable and its leaf.", "ports"},
    {"port is off its rail", "ports are off their rails", "Move the cable to the leaf that its neighbours use."},
    {"cable makes a loop", "cables make loops", "Remove the cable, or move it to the tier above."},
    {"cable is not in the plan", "cables are not in the plan", "Remove the cable, or add it to the plan."},
    {"planned port has an adapter that the plan does not name",
     "planned ports have adapters that the plan does not name",
     "Run rdma-ndd on the nodes, so that adapters carry their host's name, and use those names in the plan."},
}};

bool is_nameless(const CableEnd& end) { return end.device.empty(); }

bool takes_capacity(Code code) {
  return code == Code::missing_cable || code == Code::link_rate || code == Code::link_inactive ||
         code == Code::missing_uplinks;
}

/// Nodes of which the same is said share a line.
std::vector<std::string> evidence_of(std::span<const Fault> faults) {
  std::vector<std::string> evidence;
  std::map<std::string_view, std::vector<std::string>> nodes;
  for (const Fault& fault : faults) {
    if (fault.code == Code::missing_port) nodes[fault.text].push_back(fault.subject);
  }
  for (const Fault& fault : faults) {
    if (fault.code != Code::missing_port) {
      evidence.push_back(fmt::format("{}: {}", fault.subject, fault.text));
    } else if (const auto entry = nodes.extract(fault.text)) {
      evidence.push_back(fmt::format("{}: {}", compress_hostlist(entry.mapped()), fault.text));
    }
  }
  return evidence;
}

std::vector<std::string> in_natural_order(const std::set<std::string>& names) {
  std::vector<std::string> sorted(names.begin(), names.end());
  std::sort(sorted.begin(), sorted.end(), natural_less);
  return sorted;
}

}  // namespace

std::string_view action_for(Code code) { return kWordings.at(static_cast<std::size_t>(code)).action; }

void sort_faults(Faults& faults) {
  std::stable_sort(faults.begin(), faults.end(), [](const Fault& a, const Fault& b) {
    if (a.severity != b.severity) return a.severity > b.severity;
    return a.code != b.code ? a.code < b.code : natural_less(a.subject, b.subject);
  });
}

std::vector<std::span<const Fault>> group_faults(const Faults& sorted) {
  std::vector<std::span<const Fault>> groups;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(), [&](const Fault& fault) {
      return fault.code != first->code || fault.severity != first->severity;
    });
    groups.emplace_back(first, end);
    first = end;
  }
  return groups;
}

Finding finding_of(std::span<const Fault> alike) {
  constexpr std::size_t kLongestList = 160;
  const Fault& worst = *std::min_element(alike.begin(), alike.end(), [](const Fault& a, const Fault& b) {
    return a.measured / a.expected < b.measured / b.expected;
  });
  const Wording& wording = kWordings.at(static_cast<std::size_t>(worst.code));
  std::set<std::string> nodes;
  std::set<std::string> nics;
  std::set<std::string> leaves;
  std::set<std::string> narrowed;
  std::vector<std::string> places;
  for (const Fault& fault : alike) {
    for (const Work& work : fault.work) {
      if (!is_nameless(work.at)) places.push_back(work.at.device);
      if (work.at.is_switch() && takes_capacity(fault.code)) narrowed.insert(work.at.device);
      for (const CableEnd* end : {&work.at, &work.found, &work.wanted}) {
        if (!end->is_switch() && !is_nameless(*end)) nodes.insert(end->device);
        if (!end->is_switch() && !end->port.empty()) nics.insert(end->port);
      }
      const CableEnd& leaf = work.at.is_switch() ? work.at : is_nameless(work.found) ? work.wanted : work.found;
      leaves.insert(leaf.is_switch() ? leaf.device : "");
    }
  }
  const std::string list = compress_hostlist(std::move(places));
  return {.severity = worst.severity,
          .code = std::string(name_of(worst.code)),
          .part = worst.code == Code::missing_uplinks ? PartKind::leaf : PartKind::cable,
          .nodes = in_natural_order(nodes),
          .nics = in_natural_order(nics),
          .leaf = leaves.size() == 1 ? *leaves.begin() : "",
          .basis = worst.basis,
          .measured = worst.measured,
          .expected = worst.expected,
          .unit = std::string(wording.unit),
          .summary = fmt::format("{} {}{}.", alike.size(), alike.size() == 1 ? wording.one : wording.many,
                                 list.empty() || list.size() > kLongestList ? "" : ": " + list),
          .evidence = evidence_of(alike),
          .action = std::string(wording.action),
          .short_of_uplinks = in_natural_order(narrowed)};
}

}  // namespace fabricvet::cabling
