#pragma once

#include <functional>
#include <utility>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// The end of a one-sided copy that only lends its memory.
class PassiveTransfer : public Transfer {
 public:
  /// `on_release` may keep the device awake.
  explicit PassiveTransfer(std::function<void()> on_release = {}) : on_release_(std::move(on_release)) {}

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
