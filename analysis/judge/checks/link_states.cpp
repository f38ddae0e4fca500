#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

/// The best value that a good share of each group has. Faults only lower these values, so half a group may be at fault.
template <class Key>
class Usual {
 public:
  void count(const Key& key, double value) {
    if (value >= 0) ++counts_[key][value];
  }
  /// NaN if the group has no other member to go by.
  double of(const Key& key) {
    int members = 0;
    for (const auto& [value, count] : counts_[key]) members += count;
    int better = members == 2 ? 0 : (members + 1) / 4;
    for (const auto& [value, count] : counts_[key]) {
      better -= count;
      if (members > 1 && better < 0) return value;
    }
    return kUnknown;
  }

 private:
  std::map<Key, std::map<double, int, std::greater<>>> counts_;
};

/// A GPU or a NIC on its PCIe link.
struct Device {
  int node;
  int gpu;
  std::string label;
  std::string kind;  ///< The same for like devices.
  const PcieLink* link;
};

Finding state_finding(Severity severity, const char* code, PartKind part, Basis basis, const char* summary,
                      const char* action) {
  return {.severity = severity, .code = code, .part = part, .basis = basis, .summary = summary, .action = action};
}

void check_pcie(const RunIndex& index, const std::vector<Device>& devices, PartKind part,
                std::vector<Finding>& findings) {
  constexpr const char* kAction = "Reboot the node; if the link stays down, reseat the card or swap its riser.";
  Finding model = state_finding(Severity::fail, "pcie-downtrained", part, Basis::peers,
                                "PCIe runs with fewer lanes or at a lower generation than in peers.", kAction);
  model.unit = "GB/s";
  Sightings behind(index, model);
  model = state_finding(Severity::warn, "pcie-downtrained", part, Basis::hardware,
                        "PCIe runs below what the device can do.",
                        "If the slot is not meant to be slower, check its BIOS settings and reseat the card.");
  model.unit = "GB/s";
  Sightings below(index, model);
  // Like devices are those of one kind whose slots can do the same.
  const auto key_of = [](const Device& device) {
    return std::tuple(device.kind, device.link->slot_gen, device.link->slot_width);
  };
  Usual<decltype(key_of(devices.front()))> usual;
  // A BIOS setting can lower what a slot says that it can do, and so put its device in a class of its own.
  Usual<std::pair<std::string, std::string>> slots;
  for (const Device& device : devices) {
    usual.count(key_of(device), pcie_line_gbps(device.link->gen, device.link->width));
    slots.count({device.kind, device.label}, pcie_capable_gbps(*device.link));
  }
  for (const Device& device : devices) {
    const PcieLink& link = *device.link;
    const double now = pcie_line_gbps(link.gen, link.width);
    const double capable = pcie_capable_gbps(link);
    const std::string state = fmt::format("{} runs at PCIe {} x{}, and can do PCIe {} x{}.", device.label, link.gen,
                                          link.width, link.device_gen, link.device_width);
    // On a single machine whose slots are unknown, they may differ by design.
    const bool comparable = link.slot_gen > 0 || index.layout().nodes() > 1;
    if (comparable && now < usual.of(key_of(device))) {
      behind.add(device.node, device.gpu, state, now, usual.of(key_of(device)));
    } else if (now < capable) {
      below.add(device.node, device.gpu, state, now, capable);
    } else if (const double elsewhere = slots.of({device.kind, device.label}); capable < elsewhere) {
      below.add(device.node, device.gpu, state + " Its slot offers less than on like nodes.", capable, elsewhere);
    } else if (!link.narrow_bridge.empty()) {
      below.add(device.node, device.gpu,
                fmt::format("Above {}, the bridge {} has lost lanes.", device.label, link.narrow_bridge));
    }
  }
  behind.report(findings);
  below.report(findings);
}

void check_nvlinks(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kAction =
      "Check nvidia-smi nvlink -s and Fabric Manager; reset the GPU, then have the board or bridge replaced.";
  Finding model = state_finding(Severity::fail, "nvlink-down", PartKind::nvlink, Basis::peers,
                                "fewer NVLinks are up than in like GPUs.", kAction);
  model.unit = "links";
  Sightings behind(index, model);
  model.severity = Severity::warn;
  model.basis = Basis::hardware;
  model.summary = "fewer NVLinks are up than this model has.";
  Sightings below(index, model);
  Usual<std::string> usual;
  for (const Rank& rank : index.inventory().ranks) usual.count(rank.model, rank.nvlinks);
  // Without switches a link is missing at both its ends. One GPU that lacks as many as all the others is the cause.
  const auto lack_of = [&](const Rank& rank) {
    return rank.nvlinks < 0 ? 0 : std::fmax(0, usual.of(rank.model) - rank.nvlinks);
  };
  const auto neighbour_explains = [&](const Rank& rank) {
    double most = 0;
    double all = 0;
    for (const int other : index.layout().on_node(rank.node)) {
      most = std::max(most, lack_of(index.rank(other)));
      all += lack_of(index.rank(other));
    }
    return !rank.nvswitch && lack_of(rank) < most && 2 * most == all;
  };
  for (const Rank& rank : index.inventory().ranks) {
    const GpuSpec* spec = spec_of(rank.model);
    const bool module = spec != nullptr && spec->mount != Mount::card;
    // A card without a bridge has none by design, and a virtual machine with one GPU has none to show.
    if (rank.nvlinks < 0 || rank.mig ||
        (rank.nvlinks == 0 && (!module || index.layout().on_node(rank.node).size() == 1)))
      continue;
    const std::string state = fmt::format("GPU {} has {} up.", rank.gpu, rank.nvlinks);
    if (rank.nvlinks < usual.of(rank.model)) {
      if (!neighbour_explains(rank)) behind.add(rank.node, rank.gpu, state, rank.nvlinks, usual.of(rank.model));
    } else if (module && (rank.nvswitch || rank.nvlinks == 0) && rank.nvlinks < spec->nvlinks) {
      below.add(rank.node, rank.gpu, state, rank.nvlinks, spec->nvlinks);
    }
  }
  behind.report(findings);
  below.report(findings);
}

/// A node with half as many GPUs as the others, or fewer, is taken for another design.
void check_gpu_counts(const RunIndex& index, std::vector<Finding>& findings) {
  Finding model = state_finding(Severity::fail, "gpu-missing", PartKind::node, Basis::peers,
                                "fewer GPUs are on the PCI bus than in like nodes.",
                                "Look for Xid 79 in the kernel log; power-cycle the node, then reseat the GPU.");
  model.unit = "GPUs";
  if (!index.has_plan()) {
    model.severity = Severity::warn;
    model.summary = "its logs show fewer GPUs than those of like nodes.";
    model.action = "To confirm it, see nvidia-smi -L there: the job may have been given fewer. " + model.action;
  }
  const auto gpus_in = [&](int node) {
    return !index.has_plan() ? static_cast<int>(index.layout().on_node(node).size())
                             : index.inventory().nodes[node].pci_gpus;
  };
  Sightings missing(index, model);
  Usual<std::string> usual;
  std::map<int, std::string> kinds;
  for (const Rank& rank : index.inventory().ranks) kinds.try_emplace(rank.node, rank.model);
  for (const auto& [node, kind] : kinds) usual.count(kind, gpus_in(node));
  for (const auto& [node, kind] : kinds) {
    const int count = gpus_in(node);
    if (count < usual.of(kind) && 2 * count > usual.of(kind))
      missing.add(node, -1, fmt::format("It has {}.", count), count, usual.of(kind));
  }
  missing.report(findings);
}

/// Ports are compared by name across nodes, since a node's own differ by design: many are never cabled.
void check_ports(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kAction = "Check the port with ibstat or ethtool, its cable and optics, and the switch port.";
  Sightings down(index, state_finding(Severity::fail, "port-down", PartKind::nic, Basis::peers,
                                      "a port is down or missing that is up on like nodes.", kAction));
  Finding model = state_finding(Severity::fail, "port-rate", PartKind::nic, Basis::peers,
                                "a port has negotiated a lower rate than on like nodes.", kAction);
  model.unit = "Gb/s";
  Sightings slow(index, model);
  const Layout& layout = index.layout();
  const auto kind_of = [&](int node) {
    return layout.on_node(node).empty() ? "" : index.rank(layout.at(node, 0)).model;
  };
  std::map<std::string, int> nodes_of_kind;
  for (int node = 0; node < layout.nodes(); ++node) ++nodes_of_kind[kind_of(node)];
  std::map<std::pair<std::string, std::string>, std::vector<const Nic*>> up;
  Usual<std::pair<std::string, std::string>> rates;
  std::vector<int> up_on_node(layout.nodes());
  for (const Nic& nic : index.inventory().nics) {
    if (nic.state != "up" || !nic.rdma) continue;
    up[{kind_of(nic.node), nic.name}].push_back(&nic);
    rates.count({kind_of(nic.node), nic.name}, nic.rate_gbit);
    ++up_on_node[nic.node];
  }
  Usual<std::string> counts;
  for (int node = 0; node < layout.nodes(); ++node) counts.count(kind_of(node), up_on_node[node]);
  for (const auto& [key, nics] : up) {
    if (2 * std::ssize(nics) < nodes_of_kind[key.first]) continue;
    for (int node = 0; node < layout.nodes(); ++node) {
      if (kind_of(node) != key.first) continue;
      const Nic* nic = index.machine().find_nic(node, key.second);
      if (nic != nullptr && nic->state == "up") {
        if (nic->rate_gbit > 0 && nic->rate_gbit < rates.of(key)) {
          slow.add(node, nic->gpu, fmt::format("{} runs at {} Gb/s.", nic->name, nic->rate_gbit), nic->rate_gbit,
                   rates.of(key));
        }
      } else if (up_on_node[node] < counts.of(key.first) && (nic == nullptr || !nic->state.empty())) {
        // With as many ports up as the others, a node merely names them differently.
        down.add(node, (nic != nullptr ? nic : nics.front())->gpu,
                 fmt::format("{} is {}.", key.second, nic != nullptr ? nic->state : "missing"));
      }
    }
  }
  down.report(findings);
  slow.report(findings);
}

}  // namespace

void check_link_states(const RunIndex& index, std::vector<Finding>& findings) {
  std::vector<Device> gpus;
  for (const Rank& rank : index.inventory().ranks) {
    if (!rank.c2c && !index.run().share_gpu)
      gpus.push_back({rank.node, rank.gpu, fmt::format("GPU {}", rank.gpu), rank.model, &rank.pcie});
  }
  std::vector<Device> nics;
  for (const Nic& nic : index.inventory().nics) {
    if (nic.rdma && nic.state == "up")
      nics.push_back(
          {nic.node, nic.gpu, nic.name, fmt::format("{} x{}", nic.pcie.device_gen, nic.pcie.device_width), &nic.pcie});
  }
  check_pcie(index, gpus, PartKind::pcie, findings);
  check_pcie(index, nics, PartKind::nic, findings);
  if (!index.run().share_gpu) check_nvlinks(index, findings);
  if (index.run().source != Source::cpu) check_gpu_counts(index, findings);
  check_ports(index, findings);
}

}  // namespace fabricvet::judge
