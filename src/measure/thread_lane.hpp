#pragma once

#include <functional>
#include <future>

#include "ports/lane.hpp"

namespace fabricvet::measure {

/// Runs blocking operations on a thread of their own and times them by the host's clock. The main thread stays free
/// to keep deadlines, and a rank's lanes run side by side.
class ThreadLane : public Lane {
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

 private:
  Burst burst_;
  std::future<Timing> running_;
};

/// Runs `work(0)` to `work(threads - 1)` side by side, and returns the seconds from when all threads stood ready, after
/// `prepare` (which may be empty), until the last had finished.
double time_in_parallel(int threads, const std::function<void()>& prepare, const std::function<void(int)>& work);

/// The end of a one-sided copy that only lends its memory.
class PassiveLane : public Lane {
 public:
  /// `on_release` may keep the device awake.
  explicit PassiveLane(std::function<void()> on_release = {}) : on_release_(std::move(on_release)) {}

  void arm(const Burst& /*burst*/) override {}
  void release() override {
    if (on_release_) on_release_();
  }
  std::optional<Timing> poll() override { return Timing{}; }
  [[nodiscard]] Polling polling() const override { return Polling::doze; }
  bool abandon() override { return true; }

 private:
  std::function<void()> on_release_;
};

/// The rank that does the work of a one-sided copy.
inline int initiator_of(const Task& task) { return task.what.initiator == Initiator::dst ? task.dst : task.src; }

}  // namespace fabricvet::measure
