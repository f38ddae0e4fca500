#include "cuda/staged_transfer.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "measure/phase_clock.hpp"
#include "model/units.hpp"

namespace fabricvet::cuda {
namespace {

constexpr std::uint64_t kChunkBytes = 2 * kMiB;
constexpr std::uint64_t kRingChunks = 8;
// After the ring come two counters, a cache line apart: chunks that are in host memory, and chunks that have left it.
constexpr std::uint64_t kCounterSpacing = 128;

class StagedTransfer : public Transfer {
 public:
  StagedTransfer(Gpu& gpu, const Assignment& assignment)
      : gpu_(&gpu),
        leg_(assignment.legs.front()),
        stream_(gpu.station(assignment.transfer).stream.get()),
        sending_(leg_.source != nullptr),
        chunks_((leg_.placed_task.slots.bytes + kChunkBytes - 1) / kChunkBytes) {
    for (Event& event : copied_) event = make_event(cudaEventDisableTiming);
  }

  [[nodiscard]] bool connected() const override { return false; }

  std::string invitation() override {
    if (!sending_) return {};
    ring_ = PinnedMemory(measure::Mapping::create_shared(kRingChunks * kChunkBytes + 2 * kCounterSpacing, 1));
    return ring_.pages().name();
  }

  void connect(const std::string& invitation) override {
    if (!sending_) ring_ = PinnedMemory(measure::Mapping::open_shared(invitation));
  }

  void arm(const Burst& burst) override {
    burst_ = burst;
    base_ = completed_;
  }

  void release() override { clock_.start(burst_); }

  std::optional<Timing> poll() override {
    // A chunk changes hands only once its copy is complete.
    while (completed_ < issued_ && reached(copied_.at(completed_ % kRingChunks))) counter(sending_).store(++completed_);
    const std::uint64_t allowed = counter(!sending_).load() + (sending_ ? kRingChunks : 0);
    while (issued_ < std::min(allowed, base_ + burst_.total() * chunks_)) issue();
    // Both ends go by the chunks that have reached the destination.
    return clock_.advance((counter(false).load() - base_) / chunks_);
  }

  bool abandon() override { return gpu_->let_drain(stream_); }

 private:
  [[nodiscard]] std::atomic_ref<std::uint64_t> counter(bool of_sender) const {
    std::byte* at = ring_.data() + kRingChunks * kChunkBytes + (of_sender ? 0 : kCounterSpacing);
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(at));
  }

  void issue() {
    const Slots& slots = leg_.placed_task.slots;
    const std::uint64_t inside = (issued_ - base_) % chunks_ * kChunkBytes;
    const std::uint64_t offset = slot_offset(slots, burst_.first + (issued_ - base_) / chunks_) + inside;
    const std::uint64_t bytes = std::min(kChunkBytes, slots.bytes - inside);
    std::byte* chunk = ring_.data() + issued_ % kRingChunks * kChunkBytes;
    if (sending_) {
      FABRICVET_CUDA(cudaMemcpyAsync(chunk, leg_.source + offset, bytes, cudaMemcpyDeviceToHost, stream_));
    } else {
      FABRICVET_CUDA(cudaMemcpyAsync(leg_.destination + offset, chunk, bytes, cudaMemcpyHostToDevice, stream_));
    }
    FABRICVET_CUDA(cudaEventRecord(copied_.at(issued_++ % kRingChunks).get(), stream_));
  }

  Gpu* gpu_;
  Leg leg_;
  cudaStream_t stream_;
  bool sending_;
  std::uint64_t chunks_;  ///< In one operation.
  PinnedMemory ring_;
  std::array<Event, kRingChunks> copied_;
  Burst burst_;
  std::uint64_t base_ = 0;  ///< These three count chunks since the round began; this one those before the burst.
  std::uint64_t issued_ = 0;
  std::uint64_t completed_ = 0;
  measure::PhaseClock clock_;
};

}  // namespace

std::unique_ptr<Transfer> make_staged_transfer(Gpu& gpu, const Assignment& assignment) {
  return std::make_unique<StagedTransfer>(gpu, assignment);
}

}  // namespace fabricvet::cuda
