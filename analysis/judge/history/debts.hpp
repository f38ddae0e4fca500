#pragma once

#include <set>
#include <vector>

#include "judge/history/places.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// In place of a size, these make a Case stand for many. Such a trial has only a source, which is either end.
inline constexpr std::int64_t kWholeTest = -2;  ///< Any case of its test.
inline constexpr std::int64_t kAnyTest = -3;

/// Something that a later run has to measure without a failure.
struct Debt {
  Trial trial;
  double bar = kUnknown;       ///< The figure that the best of its rows has to reach; NaN for any.
  bool needs_company = false;  ///< A smaller job would not load the fabric as much.
  int limit = 0;               ///< As Shortfall::limit.
};

struct Debts {
  std::vector<Debt> list;
  std::set<PlaceId> company;  ///< The nodes of a job that can pay those that need company.
};

/// Whether a row was skipped because of a fault or a setting, so that the hardware could have run it.
bool was_hindered(const Run& run, const Layout& layout, const Measurement& row);

/// Whether only a job of the same nodes has the case on the same parts.
bool needs_same_job(const Case& what);

/// Says what a later run would have to measure to take back what this one shows, or to make up for what it lacks.
class DebtFinder {
 public:
  DebtFinder(const Run& run, Register& names);

  [[nodiscard]] const Run& run() const { return *run_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const Places& places() const { return places_; }
  [[nodiscard]] bool is_soak() const { return run_->suite == Suite::soak; }

  /// The cases that fell short, on the finding's parts. Where no row did, all of the tests that use those parts.
  Debts of_finding(const Finding& finding);
  /// Any transfer of the tests that gave wrong data, on the finding's parts.
  Debts of_wrong_data(const Finding& finding, bool in_soak);
  /// Any measurement on the finding's nodes, or on all.
  Debts of_nodes(const std::vector<std::string>& nodes);
  /// Each end of these tasks, with any partner.
  Debts of_tasks(const std::vector<const Task*>& tasks);
  /// The planned tasks that did not run, or were hindered.
  [[nodiscard]] std::vector<const Task*> uncovered() const;
  /// The parts of which one gave the wrong data.
  [[nodiscard]] std::vector<PlaceId> parts_of(const Finding& finding) const;

  [[nodiscard]] Trial trial_of(const Task& task) const;
  [[nodiscard]] int whole_test(Test test, bool in_soak) const;
  [[nodiscard]] int any_test(bool in_soak) const;

 private:
  [[nodiscard]] std::vector<int> nodes_named(const std::vector<std::string>& names) const;
  [[nodiscard]] std::vector<PlaceId> ports_of(const Finding& finding) const;
  [[nodiscard]] std::vector<Trial> trials_of(const Task& task, const Finding* finding) const;
  void add(Debts& debts, const Task& task, const Finding* finding, double bar, int limit = 0) const;
  std::vector<const Task*> tasks_that_use(const Finding& finding);

  const Run* run_;
  Register* names_;
  Layout layout_;
  Places places_;
  std::map<std::string_view, int> node_indices_;
  std::vector<std::vector<const Task*>> tasks_on_node_;  ///< Made when first needed.
};

}  // namespace fabricvet::judge
