#include "kernels/gate.hpp"
#include "kernels/grid.cuh"

namespace fabricvet::kernels {
namespace {

__global__ void gate_kernel(volatile GateState* gate, std::uint32_t ticket, std::uint64_t limit_ns) {
  const std::uint64_t start = global_time();
  while (gate->opened != ticket) {
    if (global_time() - start > limit_ns) {
      gate->timed_out = ticket;
      return;
    }
  }
}

__global__ void awake_kernel(std::uint64_t nanoseconds) {
  const std::uint64_t start = global_time();
  while (global_time() - start < nanoseconds) {
  }
}

}  // namespace

cudaError_t wait_at_gate(GateState* gate, std::uint32_t ticket, std::uint64_t limit_ns, cudaStream_t stream) {
  gate_kernel<<<1, 1, 0, stream>>>(gate, ticket, limit_ns);
  return cudaGetLastError();
}

cudaError_t stay_awake(std::uint64_t nanoseconds, cudaStream_t stream) {
  awake_kernel<<<1, 1, 0, stream>>>(nanoseconds);
  return cudaGetLastError();
}

}  // namespace fabricvet::kernels
