#pragma once

#include <cstdint>

namespace fabricvet::nccl_log {

/// How long to wait for NCCL to connect. That can take many timeouts in a large job, so what counts is whether its log
/// shows progress.
class Patience {
 public:
  enum class Answer : std::uint8_t { wait, stalled, too_slow };

  /// A rank logs nothing while the others catch up, which takes longer the more they are.
  Patience(double timeout_s, int ranks) : silence_s_(timeout_s * (1 + ranks / kRanksPerTimeout)) {}

  /// `steps` is as Log::steps has it.
  Answer after(double waited_s, std::uint64_t steps) {
    if (steps != steps_ && steps_ != kNone) last_step_s_ = waited_s;
    steps_ = steps;
    if (waited_s - last_step_s_ > silence_s_) return Answer::stalled;
    return waited_s > kMostSilences * silence_s_ ? Answer::too_slow : Answer::wait;
  }

 private:
  static constexpr double kRanksPerTimeout = 1024;
  static constexpr double kMostSilences = 10;
  static constexpr std::uint64_t kNone = UINT64_MAX;

  double silence_s_;
  double last_step_s_ = 0;
  std::uint64_t steps_ = kNone;
};

}  // namespace fabricvet::nccl_log
