#include "kernels/copy.hpp"
#include "kernels/grid.cuh"

namespace fabricvet::kernels {
namespace {

constexpr unsigned kSpreadThreads = 256;
constexpr unsigned kStridedThreads = 512;
constexpr unsigned kDuplexThreads = 1024;
constexpr unsigned kDuplexRun = 64;  // Neighbouring threads that copy the same way.
// 96 KiB in flight for each block: with a block on every SM, several times what NVLink holds in one round trip.
constexpr unsigned kLoadsInFlight = 12;

__global__ void __launch_bounds__(kSpreadThreads) spread_kernel(Copy copy) {
  const std::uint64_t i = thread_index();
  if (i < copy.bytes / 16) reinterpret_cast<uint4*>(copy.to)[i] = reinterpret_cast<const uint4*>(copy.from)[i];
  copy_remainder(copy.to, copy.from, copy.bytes);
}

// Loads bypass L1, which may otherwise serve a peer's memory.
__global__ void __launch_bounds__(kStridedThreads, 2) strided_kernel(Copy copy) {
  auto* to = reinterpret_cast<uint4*>(copy.to);
  const auto* from = reinterpret_cast<const uint4*>(copy.from);
  const std::uint64_t elements = copy.bytes / 16;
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
  copy_remainder(copy.to, copy.from, copy.bytes);
}

// A block ends only when both of its directions have, so neither can run ahead and leave the other to finish alone.
__global__ void __launch_bounds__(kDuplexThreads) duplex_kernel(Copy one, Copy other) {
  const std::uint64_t run = thread_index() / kDuplexRun;
  const Copy mine = run % 2 == 0 ? one : other;
  const std::uint64_t i = run / 2 * kDuplexRun + threadIdx.x % kDuplexRun;
  if (i < mine.bytes / 16) {
    __stcg(reinterpret_cast<uint4*>(mine.to) + i, __ldcg(reinterpret_cast<const uint4*>(mine.from) + i));
  }
  copy_remainder(one.to, one.from, one.bytes);
  copy_remainder(other.to, other.from, other.bytes);
}

}  // namespace

cudaError_t copy_spread(const Copy& copy, cudaStream_t stream) {
  spread_kernel<<<blocks_for(copy.bytes / 16, kSpreadThreads), kSpreadThreads, 0, stream>>>(copy);
  return cudaGetLastError();
}

cudaError_t copy_strided(const Copy& copy, unsigned blocks, cudaStream_t stream) {
  strided_kernel<<<blocks_for(copy.bytes / 16, kStridedThreads, blocks), kStridedThreads, 0, stream>>>(copy);
  return cudaGetLastError();
}

cudaError_t copy_duplex(const Copy& one, const Copy& other, cudaStream_t stream) {
  duplex_kernel<<<blocks_for(one.bytes / 16, kDuplexThreads / 2), kDuplexThreads, 0, stream>>>(one, other);
  return cudaGetLastError();
}

}  // namespace fabricvet::kernels
