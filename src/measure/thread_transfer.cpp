#include "measure/thread_transfer.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "measure/stopwatch.hpp"

namespace fabricvet::measure {

double time_in_parallel(int threads, const std::function<void(int)>& work) {
  std::atomic<int> ready = 0;
  std::atomic<bool> all_started = true;
  const Stopwatch clock;
  const auto one = [&](int thread) {
    for (++ready; ready < threads;) std::this_thread::yield();
    const double start_s = clock.seconds();
    if (all_started) work(thread);
    return std::pair(start_s, clock.seconds());
  };
  std::vector<std::future<std::pair<double, double>>> others;
  try {
    for (int thread = 1; thread < threads; ++thread) others.push_back(std::async(std::launch::async, one, thread));
  } catch (const std::system_error&) {
    all_started = false;
    ready = threads;
    throw;
  }
  auto [start_s, end_s] = one(0);
  for (auto& other : others) {
    const auto [from_s, to_s] = other.get();
    start_s = std::min(start_s, from_s);
    end_s = std::max(end_s, to_s);
  }
  return end_s - start_s;
}

void ThreadTransfer::release() {
  running_ = std::async(std::launch::async, [this] {
    start_thread();
    const auto time = [this](std::uint64_t first, std::uint64_t count) {
      return count > 0 && !given_up() ? operate(first, count) : 0;
    };
    Timing timing;
    timing.lead_s = time(burst_.first, burst_.lead);
    timing.timed_s = time(burst_.first + burst_.lead, burst_.timed);
    timing.tail_s = time(burst_.first + burst_.lead + burst_.timed, burst_.tail);
    return timing;
  });
}

std::optional<Timing> ThreadTransfer::poll() {
  if (running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
  return running_.get();
}

bool ThreadTransfer::abandon() {
  given_up_ = true;
  return !running_.valid() || running_.wait_for(std::chrono::seconds(1)) == std::future_status::ready;
}

}  // namespace fabricvet::measure
