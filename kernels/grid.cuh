#pragma once

#include <algorithm>
#include <cstdint>

namespace fabricvet::kernels {

__device__ inline std::uint64_t thread_index() { return std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

__device__ inline std::uint64_t thread_count() { return std::uint64_t{gridDim.x} * blockDim.x; }

/// Enough blocks for `items`, but at least one and at most `most`.
inline unsigned blocks_for(std::uint64_t items, std::uint64_t per_block, std::uint64_t most = 0x7fffffff) {
  return static_cast<unsigned>(std::clamp<std::uint64_t>((items + per_block - 1) / per_block, 1, most));
}

/// Nanoseconds on a clock that does not follow the SM's frequency.
__device__ inline std::uint64_t global_time() {
  std::uint64_t nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

/// Copies the last `bytes` % 16 bytes, one for each of the grid's first threads.
__device__ inline void copy_remainder(void* to, const void* from, std::uint64_t bytes) {
  if (thread_index() >= bytes % 16) return;
  const std::uint64_t at = bytes / 16 * 16 + thread_index();
  static_cast<unsigned char*>(to)[at] = static_cast<const unsigned char*>(from)[at];
}

}  // namespace fabricvet::kernels
