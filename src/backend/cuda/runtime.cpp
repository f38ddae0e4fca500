#include "cuda/runtime.hpp"

#include <algorithm>
#include <utility>

#include "cuda/driver.hpp"
#include "model/error.hpp"
#include "model/units.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {
namespace {

bool finished(cudaError_t code) {
  if (code != cudaErrorNotReady) check(code, "work on the GPU", __FILE__, __LINE__);
  return code == cudaSuccess;
}

}  // namespace

void check(cudaError_t code, const char* call, const char* file, int line) {
  if (code == cudaSuccess) return;
  cudaGetLastError();  // Or the next kernel launch would report it again.
  throw std::runtime_error(failed_call(call, cudaGetErrorString(code), file, line));
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  FABRICVET_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  FABRICVET_CUDA(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

DeviceMemory allocate_device(std::uint64_t bytes) {
  constexpr std::uint64_t kPage = 2 * kMiB;
  void* memory = nullptr;
  FABRICVET_CUDA(cudaMalloc(&memory, std::max(kPage, (bytes + kPage - 1) / kPage * kPage)));
  return DeviceMemory(static_cast<std::byte*>(memory));
}

int dma_buf_of(std::byte* pages, std::uint64_t bytes) {
  int file = -1;
  const CUresult code = FABRICVET_DRIVER(cuMemGetHandleForAddressRange, &file, reinterpret_cast<CUdeviceptr>(pages),
                                         bytes, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 0ULL);
  return code == CUDA_SUCCESS ? file : -1;
}

DriverPinnedMemory allocate_write_combined(std::uint64_t bytes) {
  void* memory = nullptr;
  FABRICVET_CUDA(cudaHostAlloc(&memory, bytes, cudaHostAllocWriteCombined | cudaHostAllocMapped));
  void* on_device = nullptr;
  DriverPinnedMemory owner(static_cast<std::byte*>(memory));
  FABRICVET_CUDA(cudaHostGetDevicePointer(&on_device, memory, 0));
  if (on_device != memory) throw Unsupported("this GPU cannot address write-combined memory by its host pointer");
  return owner;
}

GraphExec capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  // Relaxed, because a non-blocking communicator enqueues from a thread of its own.
  FABRICVET_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  cudaGraph_t recorded = nullptr;
  try {
    enqueue();
  } catch (const std::runtime_error&) {
    if (cudaStreamEndCapture(stream, &recorded) == cudaSuccess) cudaGraphDestroy(recorded);
    cudaGetLastError();
    throw;
  }
  FABRICVET_CUDA(cudaStreamEndCapture(stream, &recorded));
  const Graph graph(recorded);
  cudaGraphExec_t runnable = nullptr;
  FABRICVET_CUDA(cudaGraphInstantiate(&runnable, graph.get(), 0));
  return GraphExec(runnable);
}

bool reached(const Event& event) { return finished(cudaEventQuery(event.get())); }

bool drained(cudaStream_t stream) { return finished(cudaStreamQuery(stream)); }

PinnedMemory::PinnedMemory(measure::Mapping pages) : pages_(std::move(pages)) {
  FABRICVET_CUDA(cudaHostRegister(pages_.data(), pages_.size(), cudaHostRegisterMapped));
  registration_.reset(pages_.data());
  void* on_device = nullptr;
  FABRICVET_CUDA(cudaHostGetDevicePointer(&on_device, pages_.data(), 0));
  if (on_device != pages_.data()) throw Unsupported("this GPU cannot address registered memory by its host pointer");
}

PinnedMemory& PinnedMemory::operator=(PinnedMemory&& other) noexcept {
  registration_ = std::move(other.registration_);  // First, while the old pages are still mapped.
  pages_ = std::move(other.pages_);
  return *this;
}

}  // namespace fabricvet::cuda
