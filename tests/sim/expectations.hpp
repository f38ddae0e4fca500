#pragma once

// What the tests on simulated clusters have in common.

#include <gtest/gtest.h>

#include "claims.hpp"

namespace fabricvet::sim {

inline void expect_right(const Claim& claim, int seed, int largest) {
  const Trial trial = run_trial(claim, seed, largest);
  EXPECT_TRUE(trial.objection.empty()) << claim.name << "\n" << account_of(trial);
}

inline void expect_holds(const Claim& claim, int trials, int largest = 24) {
  for (int seed = 1; seed <= trials; ++seed) expect_right(claim, seed, largest);
}

inline std::vector<std::string> alarms_on(const Cluster& cluster) {
  std::vector<std::string> alarms;
  for (const Finding& finding : accept(cluster).verdict.findings) {
    if (finding.severity > Severity::info)
      alarms.push_back(finding.code + " " + (finding.nodes.empty() ? finding.leaf : finding.nodes.front()));
  }
  return alarms;
}

}  // namespace fabricvet::sim
