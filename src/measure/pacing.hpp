#pragma once

#include <cstdint>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// How much time a round may spend on precision.
struct Effort {
  double sample_s = 0.016;       ///< The length of one sample, unless an operation takes longer.
  double lone_sample_s = 0.005;  ///< The same of one GPU by itself: its events time it, and no ranks are to overlap.
  double warm_up_s = 0.06;       ///< Sampling starts after this, steady or not.
  double sampling_s = 0.25;      ///< Sampling ends after this, settled or not.
};

/// Whether something that took so long stood still for a while, rather than being slow.
bool is_stall(double seconds, double usual_s);

/// The least that still measures and verifies: for ranks that share a GPU, whose speeds mean nothing.
inline constexpr Effort kFunctionalEffort{0.001, 0.001, 0, 0};

/// What a barrier group knows after a burst. Every member has the same values, so all take the same decisions.
struct BarrierGroupState {
  double slowest_s = 0;  ///< Time per operation of the slowest team, and of the fastest.
  double fastest_s = 0;
  double last_stop_s = 0;   ///< When the last team stopped its clock, from the release.
  double first_idle_s = 0;  ///< When the first team ran out of work.
  double burst_s = 0;       ///< Wall time since the burst before, barriers and verifying included.
  bool several_teams = false;
  bool several_ranks = false;
  bool by_threads = false;  ///< The host copies, and its threads take a while to get going.
  bool unsteady = false;    ///< Some team's time, or some GPU's clock, differs from the burst before.
  bool unsettled = false;   ///< With this sample, some team's median is still uncertain.
  bool gate_broke = false;
  bool contending =
      false;  ///< The teams are meant to compete for a link, so one that ends early would speed up the rest.
};

/// Leads a round from its pilot through warm-up to the last sample.
class Pacer {
 public:
  explicit Pacer(const Effort& effort) : effort_(effort) {}

  /// The next burst for a team whose operation last took `operation_s`. The first is the pilot: one operation,
  /// ungated, so that whatever loads or connects on first use does not do so behind a gate.
  [[nodiscard]] Burst next_burst(double operation_s) const;

  /// Takes the outcome of a burst, and tells whether it counts as a sample.
  bool accept(const BarrierGroupState& state);

  [[nodiscard]] bool finished() const { return finished_; }

  /// False if samples had to be kept that were ungated, or during which some other team had already stopped.
  [[nodiscard]] bool clean() const { return clean_; }

 private:
  Effort effort_;
  BarrierGroupState last_;
  /// The time per operation that all teams keep going for. It is the slowest team's, unless that may have stalled: the
  /// others would then be given as long a burst as the outage was, and might not end it within the timeout.
  double covered_s_ = 0;
  int bursts_ = 0;
  int samples_ = 0;
  int broken_gates_ = 0;
  double warm_up_s_ = 0;
  double sampling_s_ = 0;
  double lasting_s_ = 0;    ///< Each burst counts no longer than the one before, so that one outage ends nothing.
  double extra_cover_ = 0;  ///< How much further the tails reach after one fell short, as a share of the sample.
  bool held_up_ = false;
  bool warm_ = false;
  bool finished_ = false;
  bool clean_ = true;
};

}  // namespace fabricvet::measure
