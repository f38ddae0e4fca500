#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "model/units.hpp"

namespace fabricvet::measure {

/// Leads a series of operations through a ring of pinned memory, between threads that copy it by the CPU and one that
/// queues the link's copies. Each of those costs the link about 5 us, so they are long. The threads share each of them
/// in slices, which keeps the ring small enough for the CPU's cache.
class StagingRing {
 public:
  static constexpr std::uint64_t kBytes = 64 * kMiB;

  /// Slices that lie side by side, both in the ring and in one operation.
  struct Stretch {
    std::uint64_t end = 0;  ///< The number of the slice after its last.
    std::uint64_t operation = 0;
    std::uint64_t offset = 0;  ///< Within the operation.
    std::uint64_t in_ring = 0;
    std::uint64_t bytes = 0;
  };

  StagingRing(std::uint64_t operations, std::uint64_t bytes_each, bool to_gpu);

  /// For any thread. None while the CPU has to wait for the link.
  std::optional<Stretch> take_for_cpu();
  void finish_by_cpu(const Stretch& slice);
  [[nodiscard]] bool has_more_for_cpu() const { return dealt_ < slices_; }

  /// For one thread, which finishes them in order. None while the link has to wait for the CPU.
  std::optional<Stretch> take_for_link();
  void finish_by_link(const Stretch& stretch) { by_link_ = stretch.end; }
  [[nodiscard]] bool has_more_for_link() const { return by_link_ < slices_; }

 private:
  static constexpr std::uint64_t kSliceBytes = 256 * kKiB;
  static constexpr std::uint64_t kSlots = kBytes / kSliceBytes;

  [[nodiscard]] Stretch stretch_of(std::uint64_t first, std::uint64_t end) const;

  std::uint64_t bytes_each_;
  std::uint64_t slices_each_;
  std::uint64_t slices_;
  bool to_gpu_;
  std::uint64_t by_cpu_ = 0;  ///< All slices before this one are finished by the CPU, as far as the link has seen.
  std::uint64_t queued_ = 0;
  std::atomic<std::uint64_t> dealt_ = 0;
  std::atomic<std::uint64_t> by_link_ = 0;
  std::array<std::atomic<std::uint64_t>, kSlots> finished_{};  ///< The `end` of the slot's last slice.
};

}  // namespace fabricvet::measure
