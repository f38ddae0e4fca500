#include "trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "campaign/campaign.hpp"
#include "plan/plan.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

Cluster random_cluster(int fewest, int largest, Random& random) {
  const double nodes = fewest * std::pow((std::max(fewest, largest) + 1.0) / fewest, random.uniform());
  // The claims are of nodes with eight GPUs. Racks have their own, in racks_test.cpp.
  return {.node_type = static_cast<NodeType>(random.below(static_cast<int>(NodeType::gb200_nvl72))),
          .nodes = static_cast<int>(nodes),
          .nodes_per_leaf = 2 + random.below(31),
          .wiring = random.below(3) == 0 ? Cabling::rail : Cabling::tor,
          .spines = 1 << random.below(4),
          .oversubscription = random.below(4) == 0 ? 2.0 : 1.0,
          .routing = random.below(4) == 0 ? Routing::ecmp : Routing::adaptive,
          .seed = random.bits() >> 32U};
}

std::string fault_line(const Fault& fault) {
  std::string line = fmt::format("  - {{part: {}", name_of(fault.part));
  const auto add_place = [&](std::string_view key, int index, std::string (*name)(int)) {
    line += fmt::format(", {}: {}", key, index == kAll ? "all" : name(index));
  };
  if (fault.rack) add_place("rack", *fault.rack, rack_name);
  if (fault.part < Site::uplink && !fault.rack) add_place("node", fault.node, node_name);
  if (fault.part == Site::uplink || fault.part == Site::cable) add_place("leaf", fault.leaf, leaf_name);
  if (fault.part > Site::uplink) add_place("spine", fault.spine, spine_name);
  if (fault.gpu != kAll) line += fmt::format(", gpu: {}", fault.gpu);
  line += fault.effect == Effect::none ? fmt::format(", factor: {}", fault.factor)
                                       : fmt::format(", effect: {}", name_of(fault.effect));
  if (fault.visible) line += ", visible: true";
  if (fault.direction) line += fmt::format(", direction: {}", name_of(*fault.direction));
  if (fault.share < 1) line += fmt::format(", share: {}", fault.share);
  return line + "}\n";
}

}  // namespace

Outcome accept(const Cluster& cluster, Suite suite) {
  Simulator simulator(cluster);
  Outcome outcome{.run = {.source = Source::simulated, .suite = suite, .inventory = simulator.inventory()}};
  judge::Criteria criteria;
  criteria.oversubscription = cluster.oversubscription;
  criteria.states_oversubscription = true;
  outcome.verdict = campaign::conduct(outcome.run, {.suite = suite, .backend = Source::cuda}, criteria, simulator,
                                      [](const campaign::Progress&) {});
  for (const Task& task : outcome.run.plan) outcome.rounds = std::max<std::size_t>(outcome.rounds, task.round + 1);
  return outcome;
}

double cost_of_faults(Cluster cluster) {
  cluster.noise = 0;
  Simulator faulty(cluster);
  cluster.faults.clear();
  Simulator sound(cluster);
  double cost = 0;
  for (const Round& round : plan::make_plan(sound.inventory(), {.suite = Suite::acceptance, .backend = Source::cuda})) {
    if (round.tasks.front().what.test == Test::collective) continue;
    const std::vector<Measurement> with = faulty.execute(round);
    const std::vector<Measurement> without = sound.execute(round);
    for (std::size_t i = 0; i < with.size(); ++i) cost = std::fmax(cost, 1 - with[i].gbps / without[i].gbps);
  }
  return cost;
}

Trial run_trial(const Claim& claim, std::uint64_t seed, int largest) {
  Random random(seed);
  Trial trial;
  do {
    trial = {random_cluster(claim.fewest_nodes, largest, random)};
  } while (!claim.plant(trial, random));
  trial.verdict = accept(trial.cluster, trial.suite).verdict;
  trial.objection = claim.objection(trial.cluster, trial.verdict);
  return trial;
}

std::string account_of(const Trial& trial) {
  const Cluster& cluster = trial.cluster;
  std::string text = fmt::format(
      "# {}; suite {}\nnode_type: {}\nnodes: {}\nnodes_per_leaf: {}\nwiring: {}\nspines: {}\noversubscription: "
      "{}\nrouting: {}\n"
      "noise: {}\nspread: {}\nseed: {}\nfaults:\n",
      trial.objection, name_of(trial.suite), name_of(cluster.node_type), cluster.nodes, cluster.nodes_per_leaf,
      name_of(cluster.wiring), cluster.spines, cluster.oversubscription, name_of(cluster.routing), cluster.noise,
      cluster.spread, cluster.seed);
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
