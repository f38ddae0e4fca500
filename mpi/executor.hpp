#pragma once

#include <cstdint>
#include <utility>

#include "measure/runner.hpp"
#include "measure/stopwatch.hpp"
#include "mpi/job.hpp"
#include "ports/executor.hpp"

namespace fabricvet::mpi {

/// Rank 0's side: sends each rank its share of a round, does its own, and gathers the outcomes.
class RankExecutor : public Executor {
 public:
  /// `window` is as for measure::deal.
  RankExecutor(Job& job, const measure::Bench& bench, std::uint64_t window)
      : job_(&job), bench_(bench), window_(window) {}

  std::vector<Measurement> execute(const Round& round) override;
  void inspect(Inventory& inventory) override;

  std::vector<Stall> take_stalls() override;
  RoundTime take_time() override { return std::exchange(time_, {}); }
  bool stop_requested() override { return job_->stop_requested(); }

  /// Lets the other ranks return from `serve`.
  void dismiss();

 private:
  Job* job_;
  measure::Bench bench_;
  std::uint64_t window_;
  measure::Stopwatch clock_;
  RoundTime time_;
  std::vector<Stall> stalls_;  ///< Timed by that clock.
};

/// Enters every rank's health in rank 0's inventory. Collective.
void gather_health(Job& job, Telemetry& telemetry, Inventory& inventory);

/// The other ranks' side: carries out orders until dismissed.
void serve(Job& job, const measure::Bench& bench);

}  // namespace fabricvet::mpi
