#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

#include "model/reduction.hpp"

namespace fabricvet::kernels {

// The GPU's side of the port Buffer, which describes each of these. `wrong` is a counter in GPU memory, and is added
// to.

cudaError_t fill(std::byte* at, std::uint64_t bytes, std::uint64_t seed, bool complement, cudaStream_t stream);

cudaError_t count_wrong(const std::byte* at, const Slots& slots, std::uint64_t written, std::uint64_t seed,
                        unsigned long long* wrong, cudaStream_t stream);

cudaError_t fill_operands(std::byte* at, std::uint64_t elements, const Reduction& reduction, int position,
                          cudaStream_t stream);

cudaError_t count_wrong_results(const std::byte* at, std::uint64_t elements, const Reduction& reduction,
                                std::uint64_t first, unsigned long long* wrong, cudaStream_t stream);

}  // namespace fabricvet::kernels
