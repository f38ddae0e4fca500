#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "measure/stopwatch.hpp"

namespace fabricvet::mpi {

/// A thread for what the main thread cannot do while it is stuck in a call that has no deadline.
class Watchdog {
 public:
  using Action = std::function<void()>;

  /// `tick` runs on the watchdog's thread when a signal is caught, and otherwise only a few times a second: the thread
  /// shares its core with the one that measures.
  explicit Watchdog(Action tick);

  /// From now on, `on_expiry` runs once, on the watchdog's thread, if `limit_s` pass without a `feed`.
  void arm(double limit_s, Action on_expiry);

  void feed() { fed_at_s_.store(clock_.seconds(), std::memory_order_relaxed); }

 private:
  void watch(const std::stop_token& stop);

  Action tick_;
  measure::Stopwatch clock_;
  std::atomic<double> fed_at_s_{0};
  std::mutex mutex_;
  double limit_s_ = 0;
  Action on_expiry_;
  std::jthread thread_;  ///< Last, so that it starts after the rest and ends before it.
};

}  // namespace fabricvet::mpi
