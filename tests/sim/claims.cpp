#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/plan.hpp"
#include "sim/simulator.hpp"
#include "trial.hpp"

namespace fabricvet::sim {
namespace {

std::vector<Finding> failures_of(const Verdict& verdict) {
  std::vector<Finding> failures = verdict.findings;
  std::erase_if(failures, [](const Finding& finding) { return finding.severity != Severity::fail; });
  return failures;
}

double factor_losing(double least, double most, Random& random) {
  return std::round(1000 * (1 - least - (most - least) * random.uniform())) / 1000;
}

/// On any GPU. A node type that lacks the part gives way to one that has it.
Fault fault_somewhere(Cluster& cluster, Part part, Random& random) {
  if (part == Part::nvlink && cluster.node_type == NodeType::pcie_dual_socket) {
    cluster.node_type = static_cast<NodeType>(random.below(static_cast<int>(NodeType::pcie_dual_socket)));
  }
  return {.part = part, .node = random.below(cluster.nodes), .gpu = random.below(kGpusPerNode)};
}

/// The decision, the number of failures, and the nodes to exclude.
std::string unless_fails(const Verdict& verdict, std::size_t count, const std::set<std::string>& excluded) {
  if (verdict.decision != Decision::fail) return fmt::format("the verdict is {}", name_of(verdict.decision));
  const std::size_t found = failures_of(verdict).size();
  if (found != count) return fmt::format("{} failures instead of {}", found, count);
  if (std::set(verdict.exclude.begin(), verdict.exclude.end()) == excluded) return {};
  return fmt::format("excludes [{}] instead of [{}]", fmt::join(verdict.exclude, ","), fmt::join(excluded, ","));
}

std::string unless_exact(const Cluster& cluster, const Verdict& verdict) {
  std::set<std::string> nodes;
  for (const Fault& fault : cluster.faults) {
    if (!names_fault(verdict, fault, Severity::fail)) {
      return fmt::format("no failure names the {} of {} GPU {}", name_of(fault.part), node_name(fault.node), fault.gpu);
    }
    nodes.insert(node_name(fault.node));
  }
  return unless_fails(verdict, cluster.faults.size(), nodes);
}

/// Two switches may have a finding each, or share one.
std::string unless_on_switch(const Cluster& cluster, const Verdict& verdict) {
  const std::vector<Finding> failures = failures_of(verdict);
  const std::vector<int> leaves = cluster.leaves() == 2 ? std::vector{0, 1} : std::vector{cluster.faults.at(0).leaf};
  for (const Finding& finding : failures) {
    if (finding.part != PartKind::leaf) return fmt::format("a {} failed", name_of(finding.part));
  }
  for (const int leaf : leaves) {
    const auto names_leaf = [&](const Finding& finding) {
      const std::vector<std::string_view> named = split(finding.leaf, ',');
      return std::find(named.begin(), named.end(), leaf_name(leaf)) != named.end();
    };
    if (std::none_of(failures.begin(), failures.end(), names_leaf)) return "no failure names " + leaf_name(leaf);
  }
  return unless_fails(verdict, std::min(failures.size(), leaves.size()), {});
}

/// Whether the faults take 15% or more from some transfer between nodes, noise aside.
bool slows_traffic(Cluster cluster) {
  cluster.noise = 0;
  Simulator faulty(cluster);
  cluster.faults.clear();
  Simulator sound(cluster);
  const plan::Request request{.tests = {Test::net},
                              .only = {.ops = {Op::copy}, .engines = {Engine::nccl}, .loads = {Load::together}}};
  for (const Round& round : plan::make_plan(sound.inventory(), request)) {
    const std::vector<Measurement> with = faulty.execute(round);
    const std::vector<Measurement> without = sound.execute(round);
    for (std::size_t i = 0; i < with.size(); ++i) {
      if (with[i].gbps <= 0.85 * without[i].gbps) return true;
    }
  }
  return false;
}

/// On a leaf of two nodes or more: no measurement can tell a lone node's NICs from its switch.
void plant_uplink_fault(Cluster& cluster, Random& random) {
  const int leaves = cluster.leaves() - (cluster.nodes % cluster.nodes_per_leaf == 1 ? 1 : 0);
  cluster.faults = {{.part = Part::uplink, .leaf = random.below(leaves), .factor = factor_losing(0.15, 0.8, random)}};
  while (!slows_traffic(cluster)) cluster.faults[0].factor *= 0.75;
}

}  // namespace

bool names_fault(const Verdict& verdict, const Fault& fault, Severity least) {
  return std::any_of(verdict.findings.begin(), verdict.findings.end(), [&](const Finding& finding) {
    return finding.severity >= least && name_of(finding.part) == name_of(fault.part) &&
           finding.nodes == std::vector{node_name(fault.node)} && finding.gpus == std::vector{fault.gpu};
  });
}

Claim slow_part(Part part, double least, double most) {
  return {fmt::format("slow {} named exactly", name_of(part)),
          [=](Cluster& cluster, Random& random) {
            cluster.faults = {fault_somewhere(cluster, part, random)};
            // One fault in four is of the smallest size, where misses are likeliest.
            cluster.faults[0].factor = factor_losing(least, random.below(4) == 0 ? least : most, random);
          },
          unless_exact};
}

Claim visible_fault(Part part) {
  return {fmt::format("visible {} fault named exactly", name_of(part)),
          [=](Cluster& cluster, Random& random) {
            cluster.faults = {fault_somewhere(cluster, part, random)};
            // One lost link of many is too small for the figures to show. In a mesh it would be its two ends' alike.
            const bool one_link = part == Part::nvlink && cluster.node_type != NodeType::cube_mesh_v100;
            cluster.faults[0].factor = random.below(2) == 0 ? 0.5 : one_link ? 0.94 : 0.25;
            cluster.faults[0].visible = true;
          },
          unless_exact};
}

Claim broken_part(Part part, Effect effect) {
  return {fmt::format("{} {} pinned on its part", name_of(part), effect == Effect::hang ? "hang" : "corruption"),
          [=](Cluster& cluster, Random& random) {
            cluster.faults = {fault_somewhere(cluster, part, random)};
            cluster.faults[0].effect = effect;
          },
          unless_exact};
}

Claim twenty_faults() {
  return {"twenty faults in 128 nodes named exactly",
          [](Cluster& cluster, Random& random) {
            cluster.nodes = 128;
            const std::vector<Part> parts = cluster.node_type == NodeType::pcie_dual_socket
                                                ? std::vector{Part::pcie, Part::nic}
                                                : std::vector{Part::pcie, Part::nic, Part::nvlink};
            std::set<std::pair<int, int>> taken;
            while (cluster.faults.size() < 20) {
              Fault fault = fault_somewhere(cluster, parts[random.below(static_cast<int>(parts.size()))], random);
              fault.factor = factor_losing(0.15, 0.8, random);
              if (taken.emplace(fault.node, fault.gpu).second) cluster.faults.push_back(fault);
            }
          },
          unless_exact};
}

Claim slow_uplink() {
  return {"slow uplink put on its switch",
          [](Cluster& cluster, Random& random) {
            cluster.nodes = std::max(cluster.nodes, 6);
            cluster.nodes_per_leaf = std::min(cluster.nodes_per_leaf, cluster.nodes / 3);
            plant_uplink_fault(cluster, random);
          },
          unless_on_switch};
}

Claim slow_uplink_of_two() {
  return {"slow uplink put on both of two switches",
          [](Cluster& cluster, Random& random) {
            cluster.nodes = std::min(cluster.nodes, 64);
            cluster.nodes_per_leaf = (cluster.nodes + 1) / 2;
            plant_uplink_fault(cluster, random);
          },
          unless_on_switch};
}

Claim half_pcie_everywhere() {
  return {"half PCIe speed everywhere is one failure",
          [](Cluster& cluster, Random&) { cluster.faults = {{.part = Part::pcie, .factor = 0.5}}; },
          [](const Cluster&, const Verdict& verdict) { return unless_fails(verdict, 1, {}); }};
}

Claim slow_rail() {
  return {"one slow rail is one failure",
          [](Cluster& cluster, Random& random) {
            cluster.faults = {
                {.part = Part::nic, .gpu = random.below(kGpusPerNode), .factor = factor_losing(0.15, 0.8, random)}};
          },
          [](const Cluster& cluster, const Verdict& verdict) -> std::string {
            if (std::string objection = unless_fails(verdict, 1, {}); !objection.empty()) return objection;
            const Finding failure = failures_of(verdict).front();
            const bool right = failure.part == PartKind::rail && failure.gpus == std::vector{cluster.faults.at(0).gpu};
            return right ? "" : "the failure does not name the rail";
          }};
}

Claim healthy(double noise, double spread) {
  return {fmt::format("healthy passes at {:g}% noise and {:g}% spread", 100 * noise, 100 * spread),
          [=](Cluster& cluster, Random&) {
            cluster.noise = noise;
            cluster.spread = spread;
          },
          [](const Cluster&, const Verdict& verdict) -> std::string {
            return verdict.decision == Decision::pass ? ""
                                                      : fmt::format("the verdict is {}", name_of(verdict.decision));
          }};
}

}  // namespace fabricvet::sim
