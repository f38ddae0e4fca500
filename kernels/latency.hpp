#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace fabricvet::kernels {

cudaError_t launch_nothing(cudaStream_t stream);

/// One thread makes `loads` loads, kChaseStride apart, each of which waits for the one before. `from` holds the pattern
/// of `seed`, and the bytes read that differ from it are added to `wrong`. The thread runs on the `which`-th of `of`
/// multiprocessors, because their distances to memory differ.
cudaError_t chase(const std::byte* from, int loads, std::uint64_t seed, unsigned which, unsigned of,
                  unsigned long long* wrong, cudaStream_t stream);

}  // namespace fabricvet::kernels
