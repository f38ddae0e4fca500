#include "cuda/gpu.hpp"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "measure/stopwatch.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {
namespace {

constexpr std::uint64_t kSignalBytes = 128;
constexpr int kMostTransfers = 511;

}  // namespace

Gpu::Gpu(int ordinal, Comm& comm)
    : ordinal_(ordinal),
      comm_(&comm),
      signals_(measure::Mapping::anonymous(kSignalBytes * (kMostTransfers + 1))),
      counter_(allocate_device(sizeof(unsigned long long))),
      service_(make_stream()) {
  int count = 0;
  FABRICVET_CUDA(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, ordinal));
  multiprocessors_ = count;
  // Streams that share a hardware queue run in turn. Those made first get one each: the service stream and these.
  station(kHardwareQueues - 2);
  // Loading a kernel may wait for the whole GPU, so it must not first happen while another transfer's gate is closed.
  Station& first = station(0);
  FABRICVET_CUDA(kernels::wait_at_gate(first.gate, first.ticket, 0, service_stream()));
  FABRICVET_CUDA(kernels::stay_awake(0, service_stream()));
  take_count();
}

Station& Gpu::station(int transfer) {
  if (transfer >= kMostTransfers) throw Unsupported("too many transfers at once on one GPU");
  while (std::cmp_less_equal(stations_.size(), transfer)) {
    Station& added = stations_.emplace_back();
    added.gate = reinterpret_cast<kernels::GateState*>(signals_.data() + kSignalBytes * stations_.size());
  }
  return stations_[transfer];
}

bool Gpu::let_drain(cudaStream_t stream) {
  for (const measure::Stopwatch waited; cudaStreamQuery(stream) == cudaErrorNotReady;) {
    if (waited.seconds() > 1) {
      stuck_ = true;
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

void Gpu::require_unstuck() const {
  if (stuck_) throw Unsupported("earlier work on this GPU has not ended");
}

void Gpu::finish_service() {
  if (!comm_->wait_until([&] { return drained(service_stream()); }, Polling::doze)) {
    stuck_ = true;
    throw Stalled("the GPU did not fill or check a buffer within the timeout");
  }
}

std::uint64_t Gpu::take_count() {
  std::uint64_t count = 0;
  FABRICVET_CUDA(cudaMemcpyAsync(signals_.data(), counter(), sizeof count, cudaMemcpyDeviceToHost, service_stream()));
  FABRICVET_CUDA(cudaMemsetAsync(counter(), 0, sizeof count, service_stream()));
  finish_service();
  std::memcpy(&count, signals_.data(), sizeof count);
  return count;
}

}  // namespace fabricvet::cuda
