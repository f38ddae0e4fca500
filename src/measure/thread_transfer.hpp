#pragma once

#include <atomic>
#include <functional>
#include <future>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// Runs blocking operations on a thread of their own and times them by the host's clock. The main thread stays free
/// to keep deadlines, and a rank's transfers run side by side.
class ThreadTransfer : public Transfer {
 public:
  void arm(const Burst& burst) override { burst_ = burst; }
  void release() override;
  std::optional<Timing> poll() override;
  [[nodiscard]] Polling polling() const override { return Polling::doze; }
  bool abandon() override;

 protected:
  /// Runs first on each new thread.
  virtual void start_thread() {}

  /// Completes operations `first` to `first` + `count` - 1, and returns the seconds that count for them.
  virtual double operate(std::uint64_t first, std::uint64_t count) = 0;

  /// For long loops to ask: the sooner they end, the sooner their memory is safe to use again.
  [[nodiscard]] bool given_up() const { return given_up_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> given_up_ = false;
  Burst burst_;
  std::future<Timing> running_;
};

/// Runs `work(0)` to `work(threads - 1)` side by side, and returns the seconds from when all threads stood ready until
/// the last had finished. The first is the caller's.
double time_in_parallel(int threads, const std::function<void(int)>& work);

}  // namespace fabricvet::measure
