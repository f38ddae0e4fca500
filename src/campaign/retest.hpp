#pragma once

#include <string>

#include "judge/criteria.hpp"
#include "model/run.hpp"
#include "model/verdict.hpp"
#include "plan/request.hpp"

namespace fabricvet::campaign {

/// What a retest takes from an earlier run, or from a merged file.
class EarlierRun {
 public:
  /// Throws UsageError if the run has nothing to retest, by a soak if `soak`.
  EarlierRun(const Run& earlier, const judge::Criteria& criteria, std::string name, bool soak);

  /// Makes the run a retest, with the earlier one's norms, criteria and baseline. Its source must be set.
  void hand_down(Run& run) const;
  /// Gives the job the earlier run's description of the fabric, unless it has one.
  void hand_down_fabric(Inventory& job) const;
  /// Narrows the request to the tests that this job's nodes owe. One with a new part owes all. Throws UsageError if
  /// none of them owes any.
  void narrow(const Inventory& job, plan::Request& request) const;
  /// A sentence on the nodes that the job leaves out, or on its lack of partners; empty if it has all.
  [[nodiscard]] std::string shortcomings_of(const Inventory& job) const;

 private:
  [[nodiscard]] bool has_new_parts(const Inventory& job) const;

  std::string name_;
  Source source_;
  bool share_gpu_;
  bool soak_;
  std::string criteria_;
  Baseline baseline_;
  Inventory inventory_;
  std::vector<PeerNorm> norms_;
  Retest retest_;
  std::set<Case> all_cases_;
};

}  // namespace fabricvet::campaign
