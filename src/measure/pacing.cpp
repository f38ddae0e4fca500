#include "measure/pacing.hpp"

#include <algorithm>
#include <cmath>

#include "model/incident.hpp"

namespace fabricvet::measure {
namespace {

// Lead and timed operations together stay under the 128 that can wait behind a gate.
constexpr double kMostTimed = 100;
constexpr double kMostLead = 24;
// Ranks leave a barrier within about this time of each other.
constexpr double kSkewSeconds = 0.0005;
// Beside an operation this long the skew is nothing, and an untimed one would double the cost of a sample.
constexpr double kLongOperationSeconds = 0.02;
constexpr int kFewestSamples = 3;
constexpr int kUsualSamples = 5;
constexpr int kMostSamples = 60;
// A team that twice needs seconds for an operation, and so many times what another needs, is slow beyond doubt. The
// others were sampled for all that time, and a retest takes it alone.
constexpr double kStraggling = 3;
// So is one that needs twice as long as another, as a lossy link does, once it has kept the others for this long.
constexpr double kLongestHoldUpSeconds = 3;
// A profiler or CUDA_LAUNCH_BLOCKING breaks every gate. After this many the round goes on without.
constexpr int kMostBrokenGates = 2;

std::uint64_t whole(double count, double lowest, double highest) {
  return static_cast<std::uint64_t>(std::clamp(count, lowest, highest));
}

}  // namespace

bool is_stall(double seconds, double usual_s) {
  return seconds > 3 * usual_s && seconds - usual_s >= kShortestStallSeconds;
}

Burst Pacer::next_burst(double operation_s) const {
  Burst burst;
  if (bursts_ == 0) return burst;
  burst.gated = broken_gates_ < kMostBrokenGates;
  const bool is_lone = !last_.several_teams && !last_.several_ranks && !last_.by_threads;
  const double sample_s = is_lone ? effort_.lone_sample_s : effort_.sample_s;
  const double window = std::max(covered_s_, std::min(sample_s, kMostTimed * last_.fastest_s));
  const bool long_operations = last_.slowest_s > kLongOperationSeconds;
  if (!long_operations && (last_.several_teams || last_.several_ranks)) {
    burst.lead = whole(std::ceil(kSkewSeconds / operation_s), 1, kMostLead);
  }
  burst.timed = whole(window / operation_s + 0.05, 1, kMostTimed);
  if (last_.several_teams) {
    const double longest_lead = std::min(kMostLead * covered_s_, kSkewSeconds + covered_s_);
    const double last_stop = (long_operations ? 0 : longest_lead) + window;
    const double horizon = last_stop * ((long_operations && !last_.contending ? 0.96 : 1.15) + extra_cover_);
    burst.tail = whole(std::ceil(horizon / operation_s) - static_cast<double>(burst.lead + burst.timed), 0, 1e6);
  }
  return burst;
}

bool Pacer::accept(const BarrierGroupState& state) {
  const bool gated = broken_gates_ < kMostBrokenGates;
  const bool doubted = covered_s_ < last_.slowest_s;
  covered_s_ = is_stall(state.slowest_s, last_.slowest_s) ? last_.slowest_s : state.slowest_s;
  const bool straggles =
      std::min(state.slowest_s, last_.slowest_s) > std::max(kShortestStallSeconds, kStraggling * state.fastest_s);
  lasting_s_ += std::min(state.burst_s, last_.burst_s);
  held_up_ = held_up_ || state.slowest_s > 2 * state.fastest_s ||
             (state.several_teams && state.last_stop_s > 2 * state.first_idle_s);
  last_ = state;
  if (bursts_++ == 0) return false;
  if (state.gate_broke) {
    ++broken_gates_;
    return false;
  }
  const bool overlapped = !state.several_teams || state.first_idle_s >= 0.9 * state.last_stop_s;
  if (!overlapped && doubted) return false;
  if (straggles) {
    clean_ = clean_ && overlapped && gated;
    return finished_ = true;
  }
  if (!overlapped) extra_cover_ = std::min(extra_cover_ + 0.25, 1.0);
  if (!warm_) {
    warm_up_s_ += state.burst_s;
    warm_ = !state.unsteady || warm_up_s_ >= effort_.warm_up_s;
    if (!warm_) return false;
  }
  const bool may_retake = sampling_s_ < effort_.sampling_s;
  sampling_s_ += state.burst_s;
  if (!overlapped && may_retake) return false;
  clean_ = clean_ && overlapped && gated;
  ++samples_;
  const bool out_of_time = sampling_s_ >= effort_.sampling_s;
  finished_ = samples_ >= kMostSamples || (samples_ >= kUsualSamples && !state.unsettled) ||
              (samples_ >= kFewestSamples && out_of_time) || (held_up_ && lasting_s_ >= kLongestHoldUpSeconds);
  return true;
}

}  // namespace fabricvet::measure
