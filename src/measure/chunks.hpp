#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "model/units.hpp"

namespace fabricvet::measure {

/// Deals a series of operations out to the threads that stage them. Each chunk costs the link about 5 us, so they are
/// large. But the link stands still while the CPU copies the first on their way to the GPU, or the last on their way
/// back, so those are small.
class Chunks {
 public:
  struct Chunk {
    std::uint64_t operation = 0;
    std::uint64_t offset = 0;  ///< Within the operation.
    std::uint64_t bytes = 0;   ///< 0 once all are dealt.
  };

  /// Of any chunk. With two for each, the threads then pin 128 MiB at most.
  static constexpr std::uint64_t largest(std::uint64_t threads) {
    return std::clamp<std::uint64_t>(64 / threads * kMiB, kSmallest, 8 * kMiB);
  }

  Chunks(std::uint64_t operations, std::uint64_t bytes_each, std::uint64_t threads, bool to_gpu)
      : bytes_each_(bytes_each), total_(operations * bytes_each), threads_(threads), to_gpu_(to_gpu) {}

  /// For any thread.
  Chunk next() {
    for (std::uint64_t at = dealt_.load(); at < total_;) {
      const std::uint64_t from_edge = to_gpu_ ? at : total_ - at;
      const std::uint64_t wanted =
          std::clamp(from_edge / threads_ / kSmallest * kSmallest, kSmallest, largest(threads_));
      const std::uint64_t bytes = std::min(wanted, bytes_each_ - at % bytes_each_);
      if (dealt_.compare_exchange_weak(at, at + bytes)) return {at / bytes_each_, at % bytes_each_, bytes};
    }
    return {};
  }

 private:
  static constexpr std::uint64_t kSmallest = 256 * kKiB;

  std::uint64_t bytes_each_;
  std::uint64_t total_;
  std::uint64_t threads_;
  bool to_gpu_;
  std::atomic<std::uint64_t> dealt_ = 0;
};

}  // namespace fabricvet::measure
