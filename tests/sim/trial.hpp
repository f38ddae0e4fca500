#pragma once

// Trials of the whole campaign on seeded random clusters, for the quick tests and for the detection benchmark.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "model/verdict.hpp"
#include "sim/cluster.hpp"
#include "sim/random.hpp"

namespace fabricvet::sim {

struct Outcome {
  Verdict verdict;
  std::size_t rounds = 0;  ///< Retests included.
};

/// Runs the acceptance suite with no criteria.
Outcome accept(const Cluster& cluster);

/// Something that the verdict should get right on any cluster.
struct Claim {
  std::string name;
  /// Adds the faults to a healthy cluster, and changes its shape if they need another.
  std::function<void(Cluster&, Random&)> plant;
  /// What is wrong with the verdict; empty if nothing.
  std::function<std::string(const Cluster&, const Verdict&)> objection;
};

struct Trial {
  Cluster cluster;
  Verdict verdict;
  std::string objection;
};

/// On 4 to `largest` nodes, evenly spread over the logarithm. Successive seeds take the node types in turn.
Trial run_trial(const Claim& claim, std::uint64_t seed, int largest);

/// The objection, the cluster as a file for `fabricvet simulate`, and the findings.
std::string account_of(const Trial& trial);

/// Whether a finding of at least this severity names the fault's node, GPU and part, and no other.
bool names_fault(const Verdict& verdict, const Fault& fault, Severity least);

/// One part loses between `least` and `most` of its speed, with its link state looking normal.
Claim slow_part(Part part, double least = 0.15, double most = 0.8);
Claim visible_fault(Part part);
Claim broken_part(Part part, Effect effect);
Claim twenty_faults();
Claim slow_uplink();
Claim slow_uplink_of_two();
Claim half_pcie_everywhere();
Claim slow_rail();
Claim healthy(double noise, double spread);

}  // namespace fabricvet::sim
