#include "measure/staging_ring.hpp"

#include <algorithm>

namespace fabricvet::measure {

StagingRing::StagingRing(std::uint64_t operations, std::uint64_t bytes_each, bool to_gpu)
    : bytes_each_(bytes_each),
      slices_each_((bytes_each + kSliceBytes - 1) / kSliceBytes),
      slices_(operations * slices_each_),
      to_gpu_(to_gpu) {}

StagingRing::Stretch StagingRing::stretch_of(std::uint64_t first, std::uint64_t end) const {
  const std::uint64_t offset = first % slices_each_ * kSliceBytes;
  return {end, first / slices_each_, offset, first % kSlots * kSliceBytes,
          std::min((end - first) * kSliceBytes, bytes_each_ - offset)};
}

std::optional<StagingRing::Stretch> StagingRing::take_for_cpu() {
  for (std::uint64_t next = dealt_; next < std::min(slices_, by_link_ + (to_gpu_ ? kSlots : 0));) {
    if (dealt_.compare_exchange_weak(next, next + 1)) return stretch_of(next, next + 1);
  }
  return std::nullopt;
}

void StagingRing::finish_by_cpu(const Stretch& slice) { finished_.at((slice.end - 1) % kSlots) = slice.end; }

std::optional<StagingRing::Stretch> StagingRing::take_for_link() {
  // Two are queued at a time, which leaves the CPU half of the ring.
  constexpr std::uint64_t kMostSlices = kSlots / 4;
  while (finished_.at(by_cpu_ % kSlots) == by_cpu_ + 1) ++by_cpu_;
  const std::uint64_t first = queued_;
  if (first == slices_) return std::nullopt;
  queued_ = std::min({by_cpu_ + (to_gpu_ ? 0 : kSlots), first + kMostSlices, (first / kSlots + 1) * kSlots,
                      (first / slices_each_ + 1) * slices_each_});
  return queued_ > first ? std::optional(stretch_of(first, queued_)) : std::nullopt;
}

}  // namespace fabricvet::measure
