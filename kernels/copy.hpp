#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace fabricvet::kernels {

/// Both addresses are multiples of 16, and may be in this GPU's memory, a peer's, or pinned host memory.
struct Copy {
  std::byte* to;
  const std::byte* from;
  std::uint64_t bytes;
};

/// One 16-byte element for each thread, with as many blocks as that takes. The fastest inside one GPU, but it fills the
/// GPU, so a second kernel would wait for it.
cudaError_t copy_spread(const Copy& copy, cudaStream_t stream);

/// At most `blocks` blocks, each thread with many loads in flight to cover a link's latency. It leaves room for others.
cudaError_t copy_strided(const Copy& copy, unsigned blocks, cudaStream_t stream);

/// Two copies of one size at once, by alternate pairs of warps. Two kernels would not share the link evenly.
cudaError_t copy_duplex(const Copy& one, const Copy& other, cudaStream_t stream);

/// Whether this GPU and this build have the tensor memory accelerator's bulk copies (sm_90 and later).
bool has_bulk_copy();

/// By bulk copies through shared memory, with at most `blocks` blocks; 0 is for a copy inside one GPU, and sets no
/// limit.
cudaError_t copy_bulk(const Copy& copy, unsigned blocks, cudaStream_t stream);

}  // namespace fabricvet::kernels
