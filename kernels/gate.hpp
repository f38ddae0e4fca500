#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace fabricvet::kernels {

/// Lies in pinned host memory. Each use takes the next ticket, so nothing has to be reset between uses.
struct GateState {
  std::uint32_t opened;     ///< The host writes the ticket here to release the stream.
  std::uint32_t timed_out;  ///< The GPU writes the ticket here if it stopped waiting.
};

/// Holds the stream with one thread until the gate is opened with this ticket, or for `limit_ns`.
cudaError_t wait_at_gate(GateState* gate, std::uint32_t ticket, std::uint64_t limit_ns, cudaStream_t stream);

/// Keeps one thread busy, and with it the GPU's clocks up, without touching memory.
cudaError_t stay_awake(std::uint64_t nanoseconds, cudaStream_t stream);

}  // namespace fabricvet::kernels
