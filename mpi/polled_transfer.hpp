#pragma once

#include <vector>

#include "measure/phase_clock.hpp"
#include "mpi/library.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::mpi {

/// Differs from round to round, so that a message that was given up can never be taken for a later one.
int tag_of(const Task& task);

/// Runs non-blocking MPI operations one after another from the polling loop, timed by the host's clock.
class PolledTransfer : public Transfer {
 public:
  void arm(const Burst& burst) override;
  void release() override;
  std::optional<Timing> poll() override;
  bool abandon() override { return requests_.empty(); }

 protected:
  /// An operation has `steps` steps, each of which begins when the one before is complete.
  explicit PolledTransfer(int steps = 1) : steps_(steps) {}

  /// Starts a step, with requests from `request()`.
  virtual void start(std::uint64_t operation, int step) = 0;

  MPI_Request* request() { return requests_.emplace_back().start(); }

 private:
  int steps_;
  Burst burst_;
  std::uint64_t started_ = 0;  ///< Steps.
  measure::PhaseClock clock_;
  std::vector<Request> requests_;
};

}  // namespace fabricvet::mpi
