#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "measure/outcome.hpp"
#include "measure/payload.hpp"

namespace fabricvet::measure {

/// How long a burst took by the host's clock, less any time for which this process itself stood still.
struct Lap {
  double began_s = 0;
  double seconds = 0;
  std::uint64_t operations = 1;
};

/// The lap that overran the usual time per operation most, with the excess as its seconds. Those are 0 unless it
/// stalled.
Lap worst_overrun(const std::vector<Lap>& laps);

/// This rank's state in one team during a round.
struct Team {
  std::int32_t key = 0;
  std::vector<PlacedTask> placed;
  std::vector<Payload> payloads;
  std::unique_ptr<Transfer> transfer;  ///< After the payloads, so that it ends before their memory does.

  Status status = Status::ok;  ///< What went wrong at this rank.
  std::string reason;
  bool stopped = false;  ///< Something went wrong at some member, and all know it.

  Burst burst;
  std::optional<Timing> timing;
  std::uint64_t operations = 0;  ///< Since the payloads were prepared.
  double operation_s = 0;        ///< In the last burst, at the slowest member.
  std::vector<double> samples_s;
  std::vector<double> enqueues_s;
  std::vector<Lap> laps;

  [[nodiscard]] bool active() const { return status == Status::ok && !stopped; }

  /// Runs a step if the team is active. A failure becomes the team's status, and never leaves this rank out of step.
  void attempt(const std::function<void()>& step);

  /// Gives up the transfer, once.
  void stop();
};

}  // namespace fabricvet::measure
