#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/measurement.hpp"
#include "ports/comm.hpp"

namespace fabricvet {

/// This machine cannot run the case. It is recorded as skipped, with the message as the reason.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Work made no progress within the timeout.
class Stalled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run of operations, back to back. The untimed lead absorbs the skew between ranks; the untimed tail keeps the load
/// up until the slowest of the other transfers has stopped its clock.
struct Burst {
  std::uint64_t first = 0;  ///< How many operations the transfer has done before; it selects the slot.
  std::uint64_t lead = 0;
  std::uint64_t timed = 1;
  std::uint64_t tail = 0;
  bool gated = false;  ///< Queue the work before the start, where the engine can.

  [[nodiscard]] std::uint64_t total() const { return lead + timed + tail; }
};

/// All zero at an end that only lends its memory.
struct Timing {
  double lead_s = 0;
  double timed_s = 0;
  double tail_s = 0;
  double enqueue_s = 0;     ///< Host time to queue one operation.
  bool gate_broke = false;  ///< The work started before its release, so the sample is worthless.
};

/// A part, with the addresses of those of its ends that this rank holds; the others are null.
struct Leg {
  PlacedTask placed_task;
  std::byte* source = nullptr;
  std::byte* destination = nullptr;
  std::uint64_t seed = 0;  ///< Of the pattern in a transfer's source.
};

/// One rank's work for one team. Only NCCL transfers and duplex kernels have more than one leg. A rank that merely
/// belongs to the NCCL communicator of a transfer has a leg with neither end.
struct Assignment {
  std::vector<Leg> legs;
  std::vector<int> members;  ///< The ranks of the first leg's task.
  int transfer = 0;          ///< This is the `transfer`-th of the rank's `transfers` assignments in the round.
  int transfers = 1;
};

/// Moves and times the bytes of an assignment. It neither makes nor checks data, and never talks to other ranks except
/// by the transfer itself, so a transfer that throws cannot put the ranks out of step.
class Transfer : public Interface {
 public:
  /// If any member is not connected, each is asked for an invitation, and all connect with those of all, joined.
  [[nodiscard]] virtual bool connected() const { return true; }
  virtual std::string invitation() { return {}; }
  virtual void connect(const std::string& /*invitation*/) {}
  /// Polled after `connect`.
  virtual bool ready() { return true; }

  /// Does all that can be done before the start. The barrier group's barrier lies between `arm` and `release`.
  virtual void arm(const Burst& burst) = 0;
  virtual void release() = 0;
  /// Advances the work, and gives its timing once all of it is done.
  virtual std::optional<Timing> poll() = 0;
  [[nodiscard]] virtual Polling polling() const { return Polling::spin; }

  /// Gives up after a failure at any member. False if work may still touch the buffers.
  virtual bool abandon() = 0;

  /// Adds what the transfer knows about how a leg ran.
  virtual void annotate(const Leg& /*leg*/, Measurement& /*row*/) {}
};

}  // namespace fabricvet
