#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "campaign/quarantine.hpp"
#include "measure/stopwatch.hpp"
#include "model/run.hpp"
#include "plan/request.hpp"
#include "ports/executor.hpp"

namespace fabricvet::campaign {

inline constexpr std::size_t kMostStalls = 100'000;

/// Runs one round at a time, keeps the run's clock, and steers clear of the parts that have failed.
class Conductor {
 public:
  /// Goes on from the run's duration and from the failures among its measurements.
  Conductor(Run& run, const plan::Request& request, Executor& executor);

  /// One measurement for each task, in the same order: skipped where the inventory or the quarantine rules it out.
  /// Updates the run's duration, time spent and stalls, but leaves its plan and measurements to the caller.
  std::vector<Measurement> run(const Round& round);

  /// From the start of the run.
  [[nodiscard]] double seconds() const { return earlier_s_ + clock_.seconds(); }
  /// What the executor spent on the last round that it ran.
  [[nodiscard]] double last_round_s() const { return last_round_s_; }
  bool stop_requested() { return executor_->stop_requested(); }
  [[nodiscard]] const Quarantine& quarantine() const { return quarantine_; }

 private:
  /// Gives a congested latency its ratios to the last one between the same ends on a quiet fabric.
  void relate_to_quiet(Measurement& row);
  void account_for(const Case& what, const RoundTime& time);

  Run* run_;
  Source backend_;
  Executor* executor_;
  Quarantine quarantine_;
  std::map<Task, std::pair<double, double>> quiet_;  ///< The median, and the 99th percentile.
  double last_round_s_ = 0;
  double earlier_s_;
  measure::Stopwatch clock_;
};

}  // namespace fabricvet::campaign
