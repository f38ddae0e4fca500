#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "measure/outcome.hpp"
#include "measure/payload.hpp"

namespace fabricvet::measure {

/// This rank's state in one team during a round.
struct Team {
  std::int32_t key = 0;
  std::vector<Part> parts;
  std::vector<Payload> payloads;
  std::unique_ptr<Lane> lane;  ///< After the payloads, so that it ends before their memory does.

  Status status = Status::ok;  ///< What went wrong at this rank.
  std::string reason;
  bool stopped = false;  ///< Something went wrong at some member, and all know it.

  Burst burst;
  std::optional<Timing> timing;
  std::uint64_t operations = 0;  ///< Since the payloads were prepared.
  double operation_s = 0;        ///< In the last burst, at the slowest member.
  std::vector<double> samples_s;
  std::vector<double> enqueues_s;

  [[nodiscard]] bool active() const { return status == Status::ok && !stopped; }

  /// Runs a step if the team is active. A failure becomes the team's status, and never leaves this rank out of step.
  void attempt(const std::function<void()>& step);

  /// Gives up the lane, once.
  void stop();
};

}  // namespace fabricvet::measure
