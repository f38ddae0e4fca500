#include "kernels/copy.hpp"
#include "kernels/grid.cuh"

namespace fabricvet::kernels {
namespace {

// Inside one GPU the smallest tile that keeps the copy units busy is the fastest; a link needs more in flight.
constexpr unsigned kLocalTile = 2048;
constexpr unsigned kLinkTile = 8192;
constexpr unsigned kBulkThreads = 32;

/// One thread of each block moves its tiles through shared memory; the others only help with the last odd bytes.
__global__ void bulk_kernel(char* to, const char* from, std::uint64_t bytes, unsigned tile) {
#if __CUDA_ARCH__ >= 900
  extern __shared__ __align__(128) char staging[];
  __shared__ std::uint64_t arrived;
  copy_remainder(to, from, bytes);
  if (threadIdx.x != 0) return;
  const auto barrier = static_cast<unsigned>(__cvta_generic_to_shared(&arrived));
  const auto buffer = static_cast<unsigned>(__cvta_generic_to_shared(staging));
  asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  const std::uint64_t end = bytes / 16 * 16;
  unsigned phase = 0;
  for (std::uint64_t at = std::uint64_t{blockIdx.x} * tile; at < end;
       at += std::uint64_t{gridDim.x} * tile, phase ^= 1) {
    const auto length = static_cast<unsigned>(end - at < tile ? end - at : tile);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(length) : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(buffer),
        "l"(from + at), "r"(length), "r"(barrier)
        : "memory");
    for (unsigned done = 0; done == 0;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : "r"(barrier), "r"(phase)
                   : "memory");
    }
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to + at), "r"(buffer), "r"(length)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
  // The waits above only freed the buffer. This one is for the writes themselves.
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
#else
  __trap();
#endif
}

}  // namespace

bool has_bulk_copy() {
  // The version of the code that was loaded, which on a new GPU may have been compiled for an old one.
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, bulk_kernel) == cudaSuccess && attributes.ptxVersion >= 90;
}

cudaError_t copy_bulk(const Copy& copy, unsigned blocks, cudaStream_t stream) {
  const unsigned tile = blocks == 0 ? kLocalTile : kLinkTile;
  const unsigned grid = blocks == 0 ? blocks_for(copy.bytes, tile) : blocks_for(copy.bytes, tile, blocks);
  bulk_kernel<<<grid, kBulkThreads, tile, stream>>>(reinterpret_cast<char*>(copy.to),
                                                    reinterpret_cast<const char*>(copy.from), copy.bytes, tile);
  return cudaGetLastError();
}

}  // namespace fabricvet::kernels
