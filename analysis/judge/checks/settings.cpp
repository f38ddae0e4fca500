#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "judge/checks/checks.hpp"
#include "model/hostlist.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// The versions of one thing, by the kind of part that has it.
class Drift {
 public:
  explicit Drift(const char* what) : what_(what) {}

  void count(const std::string& kind, const std::string& version, const std::string& node) {
    if (!version.empty()) nodes_[kind][version].insert(node);
  }

  void report(std::vector<Finding>& findings) const {
    std::set<std::string> odd;
    std::vector<std::string> evidence;
    for (const auto& [kind, versions] : nodes_) {
      if (versions.size() < 2) continue;
      std::map<std::string, int> counts;
      for (const auto& [version, nodes] : versions) counts[version] = static_cast<int>(nodes.size());
      const std::string usual = commonest(counts);
      for (const auto& [version, nodes] : versions) {
        if (version == usual) continue;
        odd.insert(nodes.begin(), nodes.end());
        evidence.push_back(fmt::format("{}{} on {}, against {} on {}.", kind.empty() ? "" : kind + ": ", version,
                                       compress_hostlist({nodes.begin(), nodes.end()}), usual,
                                       counted(counts[usual], "node")));
      }
    }
    if (odd.empty()) return;
    evidence.resize(std::min<std::size_t>(evidence.size(), 4));
    const std::vector<std::string> nodes(odd.begin(), odd.end());
    findings.push_back({.severity = Severity::warn,
                        .code = "drift",
                        .part = PartKind::node,
                        .nodes = nodes,
                        .basis = Basis::peers,
                        .summary = fmt::format("{}: the {} differs from the rest.", compress_hostlist(nodes), what_),
                        .evidence = evidence,
                        .action = "Bring these nodes to the same image and firmware as the rest."});
  }

 private:
  const char* what_;
  std::map<std::string, std::map<std::string, std::set<std::string>>> nodes_;
};

void check_drift(const Inventory& inventory, std::vector<Finding>& findings) {
  for (const auto& [what, member] :
       {std::pair("driver", &Node::driver), std::pair("NCCL version", &Node::nccl),
        std::pair("driver's CUDA version", &Node::cuda), std::pair("kernel", &Node::kernel),
        std::pair("IOMMU mode", &Node::iommu), std::pair("ACS setting", &Node::acs)}) {
    Drift drift(what);
    for (const Node& node : inventory.nodes) drift.count("", node.*member, node.name);
    drift.report(findings);
  }
  Drift vbios("VBIOS");
  for (const Rank& rank : inventory.ranks) vbios.count(rank.model, rank.vbios, inventory.nodes[rank.node].name);
  vbios.report(findings);
  Drift firmware("NIC firmware");
  for (const Nic& nic : inventory.nics)
    firmware.count(nic.card.empty() ? nic.name : fmt::format("the card {} at {}", nic.card, nic.place()), nic.firmware,
                   inventory.nodes[nic.node].name);
  firmware.report(findings);
}

}  // namespace

void check_settings(const RunIndex& index, std::vector<Finding>& findings) {
  const Inventory& inventory = index.inventory();
  check_drift(inventory, findings);
  Sightings memlock(index, {.severity = Severity::warn,
                            .code = "memlock",
                            .part = PartKind::host,
                            .summary = "the limit on locked memory is too low for RDMA.",
                            .action = "Set memlock to unlimited for slurmd, and keep the login node's limit out of "
                                      "jobs (PropagateResourceLimitsExcept=MEMLOCK)."});
  for (const Nic& nic : inventory.nics) {
    const std::int64_t limit = inventory.nodes[nic.node].memlock;
    if (nic.rdma && nic.state == "up" && index.machine().is_fabric(nic) && limit >= 0 && limit < kGiB)
      memlock.add(nic.node, -1, "It is " + format_size(limit) + ".");
  }
  Sightings binding(index,
                    {.severity = Severity::warn,
                     .code = "binding",
                     .part = PartKind::host,
                     .summary = "host memory is not on the NUMA node near the GPU.",
                     .action = "Give the job the whole node (--exclusive), or fix the GPUs' Cores in gres.conf."});
  for (const Rank& rank : inventory.ranks) {
    if (rank.numa < 0 || rank.memory_numa < 0 || rank.numa == rank.memory_numa || index.run().source == Source::cpu)
      continue;
    binding.add(rank.node, rank.gpu,
                fmt::format("GPU {} is near NUMA node {}, and its rank's memory on {}.", rank.gpu, rank.numa,
                            rank.memory_numa));
  }
  Sightings acs(
      index,
      {.severity = Severity::info,
       .code = "acs",
       .part = PartKind::host,
       .summary = "ACS sends PCIe peer traffic through the root complex.",
       .action = "On bare metal, turn ACS off on the bridges above the GPUs. A virtual machine needs it, with ATS."});
  for (int node = 0; node < std::ssize(inventory.nodes); ++node) {
    if (inventory.nodes[node].acs == "on") acs.add(node, -1, "A bridge above a GPU has it on.");
  }
  for (const Sightings* each : {&memlock, &binding, &acs}) each->report(findings);
}

}  // namespace fabricvet::judge
