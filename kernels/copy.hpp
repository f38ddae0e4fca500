#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace fabricvet::kernels {

// Both addresses are multiples of 16, and may be in this GPU's memory, a peer's, or pinned host memory.

/// One 16-byte element for each thread, with as many blocks as that takes. The fastest inside one GPU, but it fills the
/// GPU, so a second kernel would wait for it.
cudaError_t copy_spread(std::byte* to, const std::byte* from, std::uint64_t bytes, cudaStream_t stream);

/// At most `blocks` blocks, each thread with many loads in flight to cover a link's latency. It leaves room for others.
cudaError_t copy_strided(std::byte* to, const std::byte* from, std::uint64_t bytes, unsigned blocks,
                         cudaStream_t stream);

}  // namespace fabricvet::kernels
