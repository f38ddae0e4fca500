#pragma once

// Trials of the whole campaign on seeded random clusters, for the quick tests and for the detection benchmark.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"
#include "sim/cluster.hpp"
#include "sim/random.hpp"

namespace fabricvet::sim {

struct Outcome {
  Run run;
  Verdict verdict;
  std::size_t rounds = 0;  ///< Retests included.
};

/// Runs a suite. The criteria state the cluster's oversubscription, and nothing else.
Outcome accept(const Cluster& cluster, Suite suite = Suite::acceptance);

/// The largest share of its speed that the faults take from a planned transfer, noise aside.
double cost_of_faults(Cluster cluster);

struct Trial {
  Cluster cluster;
  Suite suite = Suite::acceptance;
  Verdict verdict;
  std::string objection;
};

/// Something that the verdict should get right on any cluster.
struct Claim {
  std::string name;
  /// Adds the faults to a healthy cluster, and changes its shape if they need another. If it returns false, the claim
  /// does not speak of that cluster, and another is drawn.
  std::function<bool(Trial&, Random&)> plant;
  /// What is wrong with the verdict; empty if nothing.
  std::function<std::string(const Cluster&, const Verdict&)> objection;
  int fewest_nodes = 4;
};

/// On up to `largest` nodes, evenly spread over the logarithm, with any node type and fabric.
Trial run_trial(const Claim& claim, std::uint64_t seed, int largest);

/// The objection, the cluster as a file for `fabricvet simulate`, and the findings.
std::string account_of(const Trial& trial);

}  // namespace fabricvet::sim
