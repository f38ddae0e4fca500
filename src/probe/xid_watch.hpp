#pragma once

#include <chrono>
#include <string>

#include "probe/nvml_library.hpp"

namespace fabricvet::probe {

/// The Xid events of one GPU from now on. The driver queues them without their times, so each gets that of the poll.
class XidWatch : public Interface {
 public:
  /// The library must outlive it.
  XidWatch(const NvmlLibrary& nvml, nvmlDevice_t device);
  ~XidWatch() override;

  /// False if the driver reports none, or has stopped.
  [[nodiscard]] bool works() const { return works_; }
  /// Polls, unless that was done within a second.
  void glance();
  /// Those since the last call, as Rank::xids.
  std::string take();

 private:
  void poll();

  const NvmlLibrary* nvml_;
  nvmlEventSet_t events_{};
  bool has_set_;
  bool works_;
  std::chrono::steady_clock::time_point polled_;
  std::string seen_;
};

}  // namespace fabricvet::probe
