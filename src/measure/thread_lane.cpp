#include "measure/thread_lane.hpp"

#include <chrono>

#include "measure/stopwatch.hpp"

namespace fabricvet::measure {

double ThreadLane::time(std::uint64_t first, std::uint64_t count) {
  const Stopwatch watch;
  operate(first, count);
  return watch.seconds();
}

void ThreadLane::release() {
  running_ = std::async(std::launch::async, [this] {
    Timing timing;
    timing.lead_s = time(burst_.first, burst_.lead);
    timing.timed_s = time(burst_.first + burst_.lead, burst_.timed);
    timing.tail_s = time(burst_.first + burst_.lead + burst_.timed, burst_.tail);
    return timing;
  });
}

std::optional<Timing> ThreadLane::poll() {
  if (running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
  return running_.get();
}

bool ThreadLane::abandon() {
  abandoned_ = true;
  return !running_.valid() || running_.wait_for(std::chrono::seconds(1)) == std::future_status::ready;
}

}  // namespace fabricvet::measure
