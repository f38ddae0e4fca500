#include "cuda/pageable_transfer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <stop_token>
#include <thread>

#include "measure/staging_ring.hpp"
#include "measure/stopwatch.hpp"
#include "measure/thread_transfer.hpp"

namespace fabricvet::cuda {
namespace {

Registration register_pages(std::byte* pages, std::uint64_t bytes) {
  FABRICVET_CUDA(cudaHostRegister(pages, bytes, cudaHostRegisterDefault));
  return Registration(pages);
}

/// One blocking copy at a time, with or without registering; or the registering alone.
class DriverTransfer : public measure::ThreadTransfer {
 public:
  DriverTransfer(Gpu& gpu, const Assignment& assignment)
      : leg_(assignment.legs.front()),
        ordinal_(gpu.ordinal()),
        stream_(gpu.station(assignment.transfer).stream.get()) {}

 private:
  void start_thread() override { FABRICVET_CUDA(cudaSetDevice(ordinal_)); }

  double operate(std::uint64_t first, std::uint64_t count) override {
    double seconds = 0;
    for (std::uint64_t operation = first; operation < first + count; ++operation) {
      seconds += once(slot_offset(leg_.placed_task.slots, operation));
    }
    return seconds;
  }

  double once(std::uint64_t offset) {
    const Case& what = leg_.placed_task.task.what;
    const std::uint64_t bytes = leg_.placed_task.slots.bytes;
    const bool copying = what.op == Op::h2d || what.op == Op::d2h;
    measure::Stopwatch watch;
    Registration registration;
    if (!copying || what.memory == Memory::registered) {
      registration = register_pages((what.op == Op::d2h ? leg_.destination : leg_.source) + offset, bytes);
    }
    if (what.op == Op::pin) return watch.seconds();
    if (what.op == Op::unpin) watch.lap();
    if (copying) {
      FABRICVET_CUDA(
          cudaMemcpyAsync(leg_.destination + offset, leg_.source + offset, bytes, cudaMemcpyDefault, stream_));
      FABRICVET_CUDA(cudaStreamSynchronize(stream_));
    }
    registration.reset();
    return watch.seconds();
  }

  Leg leg_;
  int ordinal_;
  cudaStream_t stream_;
};

/// Threads copy between pageable memory and a pinned ring. The first also keeps the link busy.
class RingTransfer : public measure::ThreadTransfer {
 public:
  RingTransfer(Gpu& gpu, const Assignment& assignment)
      : leg_(assignment.legs.front()),
        ordinal_(gpu.ordinal()),
        stream_(gpu.station(assignment.transfer).stream.get()),
        to_gpu_(leg_.placed_task.task.what.op == Op::h2d),
        pinned_(measure::Mapping::anonymous(StagingRing::kBytes)) {}

 private:
  using StagingRing = measure::StagingRing;
  using Stretch = StagingRing::Stretch;

  double operate(std::uint64_t first, std::uint64_t count) override {
    first_ = first;
    StagingRing ring(count, leg_.placed_task.slots.bytes, to_gpu_);
    std::stop_source link_failed;
    const auto work = [&](int thread) {
      try {
        while ((thread == 0 ? ring.has_more_for_cpu() || ring.has_more_for_link()
                            : ring.has_more_for_cpu() && !given_up()) &&
               !link_failed.stop_requested()) {
          if (thread == 0) serve_link(ring);
          if (!copy_slice(ring)) std::this_thread::yield();
        }
      } catch (const std::exception&) {
        link_failed.request_stop();
        throw;
      }
    };
    return measure::time_in_parallel(std::max(1, leg_.placed_task.task.what.threads), work);
  }

  void start_thread() override { FABRICVET_CUDA(cudaSetDevice(ordinal_)); }

  [[nodiscard]] std::uint64_t offset_of(const Stretch& stretch) const {
    return slot_offset(leg_.placed_task.slots, first_ + stretch.operation) + stretch.offset;
  }

  bool copy_slice(StagingRing& ring) {
    const std::optional<Stretch> slice = ring.take_for_cpu();
    if (!slice) return false;
    std::byte* staged = pinned_.data() + slice->in_ring;
    std::memcpy(to_gpu_ ? staged : leg_.destination + offset_of(*slice),
                to_gpu_ ? leg_.source + offset_of(*slice) : staged, slice->bytes);
    ring.finish_by_cpu(*slice);
    return true;
  }

  void serve_link(StagingRing& ring) {
    while (completed_ < issued_ && reached(copied_.at(completed_ % 2)))
      ring.finish_by_link(queued_.at(completed_++ % 2));
    while (issued_ < completed_ + 2) {
      const std::optional<Stretch> stretch = ring.take_for_link();
      if (!stretch) return;
      std::byte* staged = pinned_.data() + stretch->in_ring;
      FABRICVET_CUDA(cudaMemcpyAsync(to_gpu_ ? leg_.destination + offset_of(*stretch) : staged,
                                     to_gpu_ ? staged : leg_.source + offset_of(*stretch), stretch->bytes,
                                     cudaMemcpyDefault, stream_));
      FABRICVET_CUDA(cudaEventRecord(copied_.at(issued_ % 2).get(), stream_));
      queued_.at(issued_++ % 2) = *stretch;
    }
  }

  Leg leg_;
  int ordinal_;
  cudaStream_t stream_;
  bool to_gpu_;
  PinnedMemory pinned_;
  std::uint64_t first_ = 0;  ///< The first operation of those under way.
  std::array<Event, 2> copied_{make_event(cudaEventDisableTiming), make_event(cudaEventDisableTiming)};
  std::array<Stretch, 2> queued_;
  std::uint64_t issued_ = 0;
  std::uint64_t completed_ = 0;
};

}  // namespace

std::unique_ptr<Transfer> make_pageable_transfer(Gpu& gpu, const Assignment& assignment) {
  if (assignment.legs.front().placed_task.task.what.memory == Memory::staged)
    return std::make_unique<RingTransfer>(gpu, assignment);
  return std::make_unique<DriverTransfer>(gpu, assignment);
}

}  // namespace fabricvet::cuda
