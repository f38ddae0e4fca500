#pragma once

#include <atomic>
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
  /// Does operations `first` to `first` + `count` - 1, and returns when they are complete. `count` may be 0.
  virtual void operate(std::uint64_t first, std::uint64_t count) = 0;

  /// The seconds that count for those operations: all that they take, unless overridden.
  virtual double time(std::uint64_t first, std::uint64_t count);

  /// An operation that waits for another rank must give up when this holds.
  [[nodiscard]] bool abandoned() const { return abandoned_.load(); }

 private:
  Burst burst_;
  std::atomic<bool> abandoned_{false};
  std::future<Timing> running_;
};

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
