#pragma once

#include <cstdint>
#include <deque>

#include "cuda/runtime.hpp"
#include "kernels/gate.hpp"
#include "ports/comm.hpp"

namespace fabricvet::cuda {

/// How many the driver gives a process, unless told otherwise.
inline constexpr int kHardwareQueues = 8;

/// A stream for one transfer, with its gate.
struct Station {
  Stream stream = make_stream();
  kernels::GateState* gate = nullptr;
  std::uint32_t ticket = 0;
};

/// This rank's GPU, and what all transfers and buffers on it share. `open_device` must have been called.
class Gpu {
 public:
  Gpu(int ordinal, Comm& comm);

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] unsigned multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] Comm& comm() const { return *comm_; }

  Station& station(int transfer);

  /// Waits a moment for work that has been given up. If it is still running, the GPU is stuck for good.
  bool let_drain(cudaStream_t stream);
  /// Throws Unsupported if the GPU is stuck. New work would queue behind the old, or be overwritten by it.
  void require_unstuck() const;

  /// For filling and checking.
  [[nodiscard]] cudaStream_t service_stream() const { return service_.get(); }
  /// Waits for the service stream. Throws Stalled after the timeout.
  void finish_service();

  /// A counter for kernels on the service stream; `take_count` waits for them, and returns it to zero.
  [[nodiscard]] unsigned long long* counter() const { return reinterpret_cast<unsigned long long*>(counter_.get()); }
  std::uint64_t take_count();

 private:
  int ordinal_;
  unsigned multiprocessors_ = 0;
  Comm* comm_;
  bool stuck_ = false;
  PinnedMemory signals_;  ///< The counter's copy, then the gates, a cache line each.
  DeviceMemory counter_;
  Stream service_;
  std::deque<Station> stations_;
};

}  // namespace fabricvet::cuda
