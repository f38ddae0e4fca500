#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cabling/audit.hpp"
#include "cabling/rules.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::cabling {
namespace {

/// The nodes of a job, and the leaves that they are on.
class JobExtent {
 public:
  JobExtent(const Inventory& inventory, const fabric::Switches& switches) : switches_(&switches) {
    for (const Node& node : inventory.nodes) nodes_.insert(node.name);
    for (const Cable& cable : inventory.cables) {
      if (!cable.a.is_switch() && nodes_.contains(cable.a.device)) leaves_.insert(cable.b.device);
    }
  }

  /// Above the leaves, any cable may carry the job's traffic.
  [[nodiscard]] bool holds(const CableEnd& end) const {
    if (!end.is_switch()) return nodes_.contains(end.device);
    const fabric::Switch* found = switches_->find(end.device);
    return leaves_.contains(end.device) || (leaves_.size() > 1 && found != nullptr && found->tier > 0);
  }

 private:
  const fabric::Switches* switches_;
  std::set<std::string_view> nodes_;
  std::set<std::string_view> leaves_;
};

void note_unmapped(const Inventory& inventory, std::vector<Finding>& findings) {
  std::vector<bool> has_leaf(inventory.nodes.size());
  for (const Nic& nic : inventory.nics) has_leaf.at(nic.node) = has_leaf.at(nic.node) || !nic.leaf.empty();
  std::vector<std::string> absent;
  std::vector<std::string> portless;
  for (std::size_t i = 0; i < inventory.nodes.size(); ++i) {
    const Node& node = inventory.nodes[i];
    if (node.mapped == 0) absent.push_back(node.name);
    if (node.mapped == 1 && !has_leaf[i] && node.leaf.empty() && node.block.empty()) portless.push_back(node.name);
  }
  if (absent.empty() && portless.empty()) return;
  Finding finding{.severity = Severity::warn,
                  .code = "unmapped-nodes",
                  .action = "Give a description of this cluster, with the job's names for nodes and ports."};
  finding.summary =
      absent.size() == inventory.nodes.size()
          ? "The fabric description or switch map matches no node of the job, so it was not used."
          : fmt::format("The fabric description or switch map gives no switch for {} of the job's {} nodes.",
                        absent.size() + portless.size(), inventory.nodes.size());
  if (!absent.empty()) finding.evidence.push_back(fmt::format("It lacks {}.", compress_hostlist(absent)));
  if (!portless.empty())
    finding.evidence.push_back(fmt::format("It has other ports than the job for {}.", compress_hostlist(portless)));
  findings.push_back(std::move(finding));
}

}  // namespace

void check_cabling(const Inventory& inventory, std::vector<Finding>& findings) {
  note_unmapped(inventory, findings);
  const auto is_mapped = [](const Node& node) { return node.mapped == 1; };
  if (inventory.cables.empty() || std::none_of(inventory.nodes.begin(), inventory.nodes.end(), is_mapped)) return;
  const fabric::Switches switches(inventory.cables);
  const JobExtent job(inventory, switches);
  const Faults faults = faults_without_plan(inventory.cables, switches);
  for (const auto alike : group_faults(faults)) {
    Finding& finding = findings.emplace_back(finding_of(alike));
    if (finding.severity != Severity::fail) continue;
    const bool touches_job =
        std::any_of(alike.begin(), alike.end(), [&](const Fault& fault) { return job.holds(fault.work.front().at); });
    if (!touches_job) finding.summary += " That is outside this job.";
    if (!touches_job || inventory.cables.front().source == CableSource::plan) finding.severity = Severity::warn;
  }
}

}  // namespace fabricvet::cabling
