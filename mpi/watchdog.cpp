#include "mpi/watchdog.hpp"

#include <chrono>
#include <utility>

#include "mpi/signals.hpp"

namespace fabricvet::mpi {

Watchdog::Watchdog(Action tick)
    : tick_(std::move(tick)), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void Watchdog::arm(double limit_s, Action on_expiry) {
  const std::scoped_lock lock(mutex_);
  feed();
  limit_s_ = limit_s;
  on_expiry_ = std::move(on_expiry);
}

void Watchdog::watch(const std::stop_token& stop) {
  const std::stop_callback wake(stop, end_signal_wait);
  double looked_at_s = clock_.seconds();
  while (!stop.stop_requested()) {
    tick_();
    wait_for_signal(std::chrono::milliseconds(250));
    Action expired;
    {
      const std::scoped_lock lock(mutex_);
      const double now_s = clock_.seconds();
      // If this thread stood still too, the whole process was suspended, and the main thread deserves its turn.
      if (now_s - std::exchange(looked_at_s, now_s) > 1) feed();
      if (now_s - fed_at_s_.load(std::memory_order_relaxed) > limit_s_) expired = std::exchange(on_expiry_, nullptr);
    }
    if (expired) expired();
  }
}

}  // namespace fabricvet::mpi
