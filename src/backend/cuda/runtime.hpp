#pragma once

// The checking wrapper for the CUDA runtime, and owners for its handles.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "measure/mapping.hpp"

namespace fabricvet::cuda {

/// Throws with the call, its place and the runtime's message, unless `code` is cudaSuccess.
void check(cudaError_t code, const char* call, const char* file, int line);

#define FABRICVET_CUDA(call) ::fabricvet::cuda::check((call), #call, __FILE__, __LINE__)

/// An error while releasing is dropped: it is either sticky, and the next call reports it, or harmless.
template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle* handle) const {
    if (Release(handle) != cudaSuccess) cudaGetLastError();
  }
};

using Stream = std::unique_ptr<CUstream_st, Releaser<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, Releaser<cudaEventDestroy>>;
using DeviceMemory = std::unique_ptr<std::byte, Releaser<cudaFree>>;
using Registration = std::unique_ptr<std::byte, Releaser<cudaHostUnregister>>;
using DriverPinnedMemory = std::unique_ptr<std::byte, Releaser<cudaFreeHost>>;
using Graph = std::unique_ptr<CUgraph_st, Releaser<cudaGraphDestroy>>;
using GraphExec = std::unique_ptr<CUgraphExec_st, Releaser<cudaGraphExecDestroy>>;
using Import = std::unique_ptr<std::byte, Releaser<cudaIpcCloseMemHandle>>;

/// It does not wait for the default stream.
Stream make_stream();
Event make_event(unsigned flags = cudaEventDefault);

/// Rounded up to whole 2 MiB pages, because IPC shares whole pages.
DeviceMemory allocate_device(std::uint64_t bytes);

/// As Backend::export_dma_buf.
int dma_buf_of(std::byte* pages, std::uint64_t bytes);

DriverPinnedMemory allocate_write_combined(std::uint64_t bytes);

/// Records what `enqueue` puts on the stream, without running it.
GraphExec capture(cudaStream_t stream, const std::function<void()>& enqueue);

/// Whether the work up to the event, or on the stream, is complete.
bool reached(const Event& event);
bool drained(cudaStream_t stream);

/// Pages that this process has pinned for its GPU.
class PinnedMemory {
 public:
  PinnedMemory() = default;
  explicit PinnedMemory(measure::Mapping pages);
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;
  PinnedMemory(PinnedMemory&&) = default;
  PinnedMemory& operator=(PinnedMemory&& other) noexcept;
  ~PinnedMemory() = default;

  /// The same for the host and for kernels.
  [[nodiscard]] std::byte* data() const { return pages_.data(); }
  [[nodiscard]] const measure::Mapping& pages() const { return pages_; }

 private:
  measure::Mapping pages_;
  Registration registration_;  ///< After the pages, so that it ends first.
};

}  // namespace fabricvet::cuda
