#include "kernels/copy.hpp"
#include "kernels/grid.cuh"

namespace fabricvet::kernels {
namespace {

constexpr unsigned kSpreadThreads = 256;
constexpr unsigned kStridedThreads = 512;
// 96 KiB in flight for each block: with a block on every SM, several times what NVLink holds in one round trip.
constexpr unsigned kLoadsInFlight = 12;

__global__ void __launch_bounds__(kSpreadThreads) spread_kernel(uint4* to, const uint4* from, std::uint64_t bytes) {
  const std::uint64_t i = thread_index();
  if (i < bytes / 16) to[i] = from[i];
  copy_remainder(to, from, bytes);
}

// Loads bypass L1, which may otherwise serve a peer's memory.
__global__ void __launch_bounds__(kStridedThreads, 2)
    strided_kernel(uint4* to, const uint4* from, std::uint64_t bytes) {
  const std::uint64_t elements = bytes / 16;
  const std::uint64_t stride = thread_count();
  std::uint64_t i = thread_index();
  for (; i + (kLoadsInFlight - 1) * stride < elements; i += kLoadsInFlight * stride) {
    uint4 held[kLoadsInFlight];
#pragma unroll
    for (unsigned k = 0; k < kLoadsInFlight; ++k) held[k] = __ldcg(from + i + k * stride);
#pragma unroll
    for (unsigned k = 0; k < kLoadsInFlight; ++k) __stcg(to + i + k * stride, held[k]);
  }
  for (; i < elements; i += stride) __stcg(to + i, __ldcg(from + i));
  copy_remainder(to, from, bytes);
}

}  // namespace

cudaError_t copy_spread(std::byte* to, const std::byte* from, std::uint64_t bytes, cudaStream_t stream) {
  spread_kernel<<<blocks_for(bytes / 16, kSpreadThreads), kSpreadThreads, 0, stream>>>(
      reinterpret_cast<uint4*>(to), reinterpret_cast<const uint4*>(from), bytes);
  return cudaGetLastError();
}

cudaError_t copy_strided(std::byte* to, const std::byte* from, std::uint64_t bytes, unsigned blocks,
                         cudaStream_t stream) {
  strided_kernel<<<blocks_for(bytes / 16, kStridedThreads, blocks), kStridedThreads, 0, stream>>>(
      reinterpret_cast<uint4*>(to), reinterpret_cast<const uint4*>(from), bytes);
  return cudaGetLastError();
}

}  // namespace fabricvet::kernels
