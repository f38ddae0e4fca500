// Streams, events and the work on them.

#include "gpu/stand_in/driver.hpp"
#include "kernels/copy.hpp"

using fabricvet::kernels::copy_strided;

#if CUDART_VERSION >= 13000
// What nvcc makes of <<<...>>>. Only its own headers declare it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
#endif

namespace fabricvet::stand_in {
namespace {

template <class Handle>
cudaError_t create(const char* name, Handle* handle, const std::function<cudaError_t()>& call) {
  const cudaError_t code = Driver::get().pass(name, {}, call);
  if (code == cudaSuccess) Driver::get().tell([&](Rules& rules, Thread& thread) { rules.created(thread, *handle); });
  return code;
}

cudaError_t destroy(const void* handle, const std::function<cudaError_t()>& call) {
  Driver::get().tell([&](Rules& rules, Thread&) { rules.destroyed(handle); });
  return Driver::get().release(call);
}

}  // namespace

STAND_IN(cudaStreamCreateWithFlags)(cudaStream_t* stream, unsigned flags) {
  return create(__func__, stream, [&] { return real::cudaStreamCreateWithFlags(stream, flags); });
}

STAND_IN(cudaStreamDestroy)(cudaStream_t stream) {
  return destroy(stream, [&] { return real::cudaStreamDestroy(stream); });
}

STAND_IN(cudaStreamSynchronize)(cudaStream_t stream) {
  return Driver::get().pass(__func__, {stream}, [&] { return real::cudaStreamSynchronize(stream); });
}

STAND_IN(cudaStreamQuery)(cudaStream_t stream) {
  // A failed GPU has no work left. The real one has, and it must not write into a later round.
  if (Driver::get().health() != cudaSuccess) real::cudaStreamSynchronize(stream);
  return Driver::get().pass(__func__, {stream}, [&] { return real::cudaStreamQuery(stream); });
}

STAND_IN(cudaEventCreateWithFlags)(cudaEvent_t* event, unsigned flags) {
  return create(__func__, event, [&] { return real::cudaEventCreateWithFlags(event, flags); });
}

STAND_IN(cudaEventDestroy)(cudaEvent_t event) {
  return destroy(event, [&] { return real::cudaEventDestroy(event); });
}

STAND_IN(cudaEventRecord)(cudaEvent_t event, cudaStream_t stream) {
  return Driver::get().pass(__func__, {event, stream}, [&] { return real::cudaEventRecord(event, stream); });
}

STAND_IN(cudaEventQuery)(cudaEvent_t event) {
  return Driver::get().pass(__func__, {event}, [&] { return real::cudaEventQuery(event); });
}

STAND_IN(cudaEventSynchronize)(cudaEvent_t event) {
  return Driver::get().pass(__func__, {event}, [&] { return real::cudaEventSynchronize(event); });
}

STAND_IN(cudaEventElapsedTime)(float* milliseconds, cudaEvent_t from, cudaEvent_t to) {
  return Driver::get().pass(__func__, {from, to}, [&] { return real::cudaEventElapsedTime(milliseconds, from, to); });
}

STAND_IN(cudaMemsetAsync)(void* memory, int value, size_t bytes, cudaStream_t stream) {
  return Driver::get().pass(__func__, {stream}, [&] { return real::cudaMemsetAsync(memory, value, bytes, stream); });
}

namespace {

/// After a copy that was queued with this result.
cudaError_t damage(cudaError_t code, void* to, size_t bytes, cudaStream_t stream) {
  constexpr size_t kLeastBytes = 4096;
  static const bool kDamages = process_settings().contains("DAMAGES");
  if (code != cudaSuccess || !kDamages || bytes < kLeastBytes) return code;
  return real::cudaMemsetAsync(static_cast<std::byte*>(to) + bytes - 8, 0, 8, stream);
}

}  // namespace

STAND_IN(cudaMemcpyAsync)(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return Driver::get().pass(__func__, {stream}, [&] {
    return damage(real::cudaMemcpyAsync(to, from, bytes, kind, stream), to, bytes, stream);
  });
}

STAND_IN_DECLARE(copy_strided, "_ZN9fabricvet7kernels12copy_stridedERKNS0_4CopyEjP11CUstream_st")
cudaError_t wrap::copy_strided(const kernels::Copy& copy, unsigned blocks, cudaStream_t stream) {
  return damage(real::copy_strided(copy, blocks, stream), copy.to, copy.bytes, stream);
}

STAND_IN(cudaFuncGetAttributes)(cudaFuncAttributes* attributes, const void* kernel) {
  return Driver::get().pass(__func__, {}, [&] { return real::cudaFuncGetAttributes(attributes, kernel); });
}

STAND_IN(cudaLaunchKernel)
(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  return Driver::get().pass(__func__, {stream},
                            [&] { return real::cudaLaunchKernel(kernel, grid, block, arguments, shared, stream); });
}

#if CUDART_VERSION >= 13000
STAND_IN(__cudaLaunchKernel)
(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream) {
  return Driver::get().pass("cudaLaunchKernel", {stream},
                            [&] { return real::__cudaLaunchKernel(kernel, grid, block, arguments, shared, stream); });
}
#endif

STAND_IN(cudaStreamBeginCapture)(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return Driver::get().pass(__func__, {stream}, [&] { return real::cudaStreamBeginCapture(stream, mode); });
}

STAND_IN(cudaStreamEndCapture)(cudaStream_t stream, cudaGraph_t* graph) {
  return Driver::get().pass(__func__, {stream}, [&] { return real::cudaStreamEndCapture(stream, graph); });
}

STAND_IN(cudaGraphInstantiate)(cudaGraphExec_t* runnable, cudaGraph_t graph, unsigned long long flags) {
  return create(__func__, runnable, [&] { return real::cudaGraphInstantiate(runnable, graph, flags); });
}

STAND_IN(cudaGraphExecDestroy)(cudaGraphExec_t runnable) {
  return destroy(runnable, [&] { return real::cudaGraphExecDestroy(runnable); });
}

STAND_IN(cudaGraphLaunch)(cudaGraphExec_t runnable, cudaStream_t stream) {
  return Driver::get().pass(__func__, {runnable, stream}, [&] { return real::cudaGraphLaunch(runnable, stream); });
}

}  // namespace fabricvet::stand_in
