#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/checks/checks.hpp"

namespace fabricvet::judge {
namespace {

/// A GPU or a NIC on its PCIe link.
struct Device {
  int node;
  int gpu;
  std::string label;
  std::string kind;  ///< The same for like devices.
  const PcieLink* link;
  const Nic* nic = nullptr;

  [[nodiscard]] std::string place() const { return nic != nullptr ? nic->place() : label; }

  void note(Sightings& sightings, const std::string& evidence, double measured = kUnknown,
            double expected = kUnknown) const {
    if (nic != nullptr) return sightings.add(*nic, evidence, measured, expected);
    sightings.add(node, gpu, evidence, measured, expected);
  }
};

Finding state_finding(Severity severity, const char* code, PartKind part, Basis basis, const char* summary,
                      const char* action) {
  return {.severity = severity, .code = code, .part = part, .basis = basis, .summary = summary, .action = action};
}

void check_pcie(const RunIndex& index, const std::vector<Device>& devices, PartKind part,
                std::vector<Finding>& findings) {
  constexpr const char* kAction = "Reboot the node; if the link stays degraded, reseat the card or swap its riser.";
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
    slots.count({device.kind, device.place()}, pcie_capable_gbps(*device.link));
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
      device.note(behind, state, now, usual.of(key_of(device)));
    } else if (now < capable) {
      device.note(below, state, now, capable);
    } else if (const double elsewhere = slots.of({device.kind, device.place()}); capable < elsewhere) {
      device.note(below, state + " Its slot supports less than the same slot on identical nodes.", capable, elsewhere);
    } else if (!link.narrow_bridge.empty()) {
      device.note(below, fmt::format("Above {}, the bridge {} has lost lanes.", device.label, link.narrow_bridge));
    }
  }
  behind.report(findings);
  below.report(findings);
}

void check_nvlinks(const RunIndex& index, std::vector<Finding>& findings) {
  constexpr const char* kAction =
      "Check nvidia-smi nvlink -s and Fabric Manager; reset the GPU, then have the board or bridge replaced.";
  Finding model = state_finding(Severity::fail, "nvlink-down", PartKind::nvlink, Basis::peers,
                                "fewer NVLinks are up than on identical GPUs.", kAction);
  model.unit = "links";
  Sightings behind(index, model);
  model.severity = Severity::warn;
  model.basis = Basis::hardware;
  model.summary = "fewer NVLinks are up than this model has.";
  Sightings below(index, model);
  // What all GPUs of a rack lack is its switches' doing: see check_nvlink_fabric.
  const auto rack_of = [&](const Rank& rank) {
    return index.layout().rack_of(static_cast<int>(&rank - index.inventory().ranks.data()));
  };
  Usual<std::pair<std::string_view, int>> usual;
  const auto usual_for = [&](const Rank& rank) { return usual.of({rank.model, rack_of(rank)}); };
  for (const Rank& rank : index.inventory().ranks) usual.count({rank.model, rack_of(rank)}, rank.nvlinks);
  // Without switches a link is missing at both its ends. One GPU that lacks as many as all the others is the cause.
  const auto lack_of = [&](const Rank& rank) {
    return rank.nvlinks < 0 ? 0 : std::fmax(0, usual_for(rank) - rank.nvlinks);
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
    if (rank.nvlinks < usual_for(rank)) {
      if (!neighbour_explains(rank)) behind.add(rank.node, rank.gpu, state, rank.nvlinks, usual_for(rank));
    } else if (module && rack_of(rank) < 0 && (rank.nvswitch || rank.nvlinks == 0) && rank.nvlinks < spec->nvlinks) {
      below.add(rank.node, rank.gpu, state, rank.nvlinks, spec->nvlinks);
    }
  }
  behind.report(findings);
  below.report(findings);
}

/// A node with half as many GPUs as the others, or fewer, is taken for another design.
void check_gpu_counts(const RunIndex& index, std::vector<Finding>& findings) {
  Finding model = state_finding(Severity::fail, "gpu-missing", PartKind::node, Basis::peers,
                                "fewer GPUs are on the PCI bus than on identical nodes.",
                                "Look for Xid 79 in the kernel log; power-cycle the node, then reseat the GPU.");
  model.unit = "GPUs";
  if (!index.has_plan()) {
    model.severity = Severity::warn;
    model.summary = "its logs show fewer GPUs than those of identical nodes.";
    model.action = "To confirm it, run nvidia-smi -L on the node: the job may have been given fewer. " + model.action;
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

void check_c2c_links(const RunIndex& index, std::vector<Finding>& findings) {
  Finding model = state_finding(Severity::fail, "c2c-down", PartKind::pcie, Basis::peers,
                                "fewer C2C links are up than on identical GPUs.",
                                "Check nvidia-smi c2c -s; power-cycle the node, then have the module replaced.");
  model.unit = "links";
  Sightings behind(index, model);
  model.severity = Severity::warn;
  model.basis = Basis::hardware;
  model.summary = "some of its C2C links are down.";
  Sightings below(index, model);
  Usual<std::string> usual;
  for (const Rank& rank : index.inventory().ranks) usual.count(rank.model, rank.c2c_links_up);
  for (const Rank& rank : index.inventory().ranks) {
    if (rank.c2c_links_up < 0) continue;
    const double expected = std::fmax(usual.of(rank.model), rank.c2c_links);
    if (rank.c2c_links_up >= expected) continue;
    (rank.c2c_links_up < usual.of(rank.model) ? behind : below)
        .add(rank.node, rank.gpu, fmt::format("GPU {} has {} up.", rank.gpu, rank.c2c_links_up), rank.c2c_links_up,
             expected);
  }
  behind.report(findings);
  below.report(findings);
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
    if (!nic.rdma || nic.state != "up" || !index.machine().is_fabric(nic)) continue;
    nics.push_back({nic.node, nic.gpu, nic.name, fmt::format("{} x{}", nic.pcie.device_gen, nic.pcie.device_width),
                    &nic.pcie, &nic});
  }
  check_pcie(index, gpus, PartKind::pcie, findings);
  check_pcie(index, nics, PartKind::nic, findings);
  if (!index.run().share_gpu) check_nvlinks(index, findings);
  if (index.run().source != Source::cpu) check_gpu_counts(index, findings);
  check_c2c_links(index, findings);
}

}  // namespace fabricvet::judge
