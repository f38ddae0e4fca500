#pragma once

#include <unordered_map>

#include "judge/history/debts.hpp"

namespace fabricvet::judge {

/// What one run has measured without a failure, of the trials that it is asked about.
class Proofs {
 public:
  Proofs(const DebtFinder& run, Register& names, const std::vector<const Debts*>& wanted);

  /// The best figure: a transfer is as slow as its slower end, so each end counts by its best. NaN for none.
  [[nodiscard]] double best(const Trial& trial) const { return found_.at(trial).best; }
  [[nodiscard]] bool pays(const Debt& debt) const;
  /// Whether the run found that this hardware has no such case.
  [[nodiscard]] bool rules_out(const Debt& debt) const { return found_.at(debt.trial).inapplicable; }

 private:
  struct Proof {
    bool passed = false;
    bool inapplicable = false;
    double best = kUnknown;
  };

  void note(const Trial& trial, const Measurement& row);
  void note_use(PlaceId place, const Measurement& row);
  void note_ports(const Measurement& row, bool source);

  const DebtFinder* run_;
  Register* names_;
  std::unordered_map<Trial, Proof, Trial::Hash> found_;
  /// Transfers that fill a link together count by their mean, as they did when the bar was set.
  std::unordered_map<const Measurement*, double> evened_;
  std::map<Test, int> whole_tests_;
  int any_test_;
  std::vector<std::vector<int>> ports_on_node_;
};

}  // namespace fabricvet::judge
