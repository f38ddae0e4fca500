#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "campaign/campaign.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

Cluster random_cluster(std::uint64_t seed, int largest, Random& random) {
  constexpr double kFewestNodes = 4;
  const double nodes = kFewestNodes * std::pow((largest + 1) / kFewestNodes, random.uniform());
  return {.node_type = static_cast<NodeType>(seed % kNames<NodeType>.size()),
          .nodes = static_cast<int>(nodes),
          .nodes_per_leaf = 2 + random.below(31),
          .seed = seed};
}

std::string fault_line(const Fault& fault) {
  std::string place = fault.part == Part::uplink ? "leaf: " + leaf_name(fault.leaf)
                                                 : "node: " + (fault.node == kAll ? "all" : node_name(fault.node));
  if (fault.gpu != kAll) place += fmt::format(", gpu: {}", fault.gpu);
  const std::string harm = fault.effect == Effect::none ? fmt::format("factor: {}", fault.factor)
                                                        : fmt::format("effect: {}", name_of(fault.effect));
  return fmt::format("  - {{part: {}, {}, {}{}}}\n", name_of(fault.part), place, harm,
                     fault.visible ? ", visible: true" : "");
}

}  // namespace

Outcome accept(const Cluster& cluster) {
  Simulator simulator(cluster);
  Run run{.source = Source::simulated, .suite = Suite::acceptance, .inventory = simulator.inventory()};
  Outcome outcome{campaign::conduct(run, {.suite = Suite::acceptance, .backend = Source::cuda}, {}, simulator,
                                    [](const campaign::Progress&) {})};
  for (const Task& task : run.plan) outcome.rounds = std::max<std::size_t>(outcome.rounds, task.round + 1);
  return outcome;
}

Trial run_trial(const Claim& claim, std::uint64_t seed, int largest) {
  Random random(seed);
  Trial trial{random_cluster(seed, largest, random)};
  claim.plant(trial.cluster, random);
  trial.verdict = accept(trial.cluster).verdict;
  trial.objection = claim.objection(trial.cluster, trial.verdict);
  return trial;
}

std::string account_of(const Trial& trial) {
  const Cluster& cluster = trial.cluster;
  std::string text = fmt::format(
      "# {}\nnode_type: {}\nnodes: {}\nnodes_per_leaf: {}\nnoise: {}\nspread: {}\nseed: {}\nfaults:\n", trial.objection,
      name_of(cluster.node_type), cluster.nodes, cluster.nodes_per_leaf, cluster.noise, cluster.spread, cluster.seed);
  for (const Fault& fault : cluster.faults) text += fault_line(fault);
  constexpr std::size_t kMostFindings = 25;
  const std::vector<Finding>& findings = trial.verdict.findings;
  for (std::size_t i = 0; i < std::min(findings.size(), kMostFindings); ++i) {
    text += fmt::format("# {} {} ({}): {}\n", name_of(findings[i].severity), findings[i].code,
                        name_of(findings[i].part), findings[i].summary);
  }
  for (const std::string& gap : trial.verdict.gaps) text += "# gap: " + gap + "\n";
  return text;
}

}  // namespace fabricvet::sim
