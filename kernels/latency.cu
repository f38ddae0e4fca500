#include "kernels/latency.hpp"
#include "model/pattern.hpp"

namespace fabricvet::kernels {
namespace {

__global__ void empty_kernel() {}

// `zero` is 0, which the compiler cannot know: each address then depends on the last value, yet wrong data cannot lead
// the chase out of bounds. Volatile loads go to the memory's owner, past this GPU's caches.
__global__ void chase_kernel(const volatile std::uint64_t* words, int loads, std::uint64_t seed, std::uint64_t zero,
                             unsigned which, unsigned long long* total) {
  if (blockIdx.x != which) return;
  constexpr std::uint64_t kStep = kChaseStride / 8;
  unsigned long long wrong = 0;
  std::uint64_t value = words[0];
  for (std::uint64_t i = 1; i < static_cast<std::uint64_t>(loads); ++i) {
    const std::uint64_t next = words[i * kStep + (value & zero)];
    wrong += nonzero_bytes(value ^ pattern_word(seed, (i - 1) * kStep));  // While that load is under way.
    value = next;
  }
  wrong += nonzero_bytes(value ^ pattern_word(seed, (loads - 1) * kStep));
  if (wrong != 0) atomicAdd(total, wrong);
}

}  // namespace

cudaError_t launch_nothing(cudaStream_t stream) {
  empty_kernel<<<1, 1, 0, stream>>>();
  return cudaGetLastError();
}

cudaError_t chase(const std::byte* from, int loads, std::uint64_t seed, unsigned which, unsigned of,
                  unsigned long long* wrong, cudaStream_t stream) {
  chase_kernel<<<of, 1, 0, stream>>>(reinterpret_cast<const std::uint64_t*>(from), loads, seed, 0, which, wrong);
  return cudaGetLastError();
}

}  // namespace fabricvet::kernels
