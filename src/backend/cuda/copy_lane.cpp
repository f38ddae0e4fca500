#include "cuda/copy_lane.hpp"

#include <algorithm>
#include <utility>

#include "cuda/stream_lane.hpp"
#include "kernels/copy.hpp"
#include "kernels/latency.hpp"

namespace fabricvet::cuda {
namespace {

kernels::Copy copy_of(const Leg& leg, std::uint64_t operation) {
  const std::uint64_t offset = slot_offset(leg.part.slots, operation);
  return {leg.destination + offset, leg.source + offset, leg.part.slots.bytes};
}

class CopyLane : public StreamLane {
 public:
  CopyLane(Gpu& gpu, const Assignment& assignment, Import peer)
      : StreamLane(gpu, assignment.lane),
        legs_(assignment.legs),
        what_(legs_.front().part.task.what),
        peer_(std::move(peer)),
        // Two blocks fit on an SM. A kernel that found no room would wait for the others, not run beside them.
        blocks_(std::max(1U, 2 * gpu.multiprocessors() / std::max(2, assignment.lanes))) {
    if (what_.engine == Engine::tma && !kernels::has_bulk_copy()) {
      throw Unsupported("tma needs a GPU of compute capability 9.0 or later, and a build for it");
    }
  }

 private:
  void enqueue(std::uint64_t operation) override {
    if (what_.op == Op::launch) return FABRICVET_CUDA(kernels::launch_nothing(stream()));
    const kernels::Copy copy = copy_of(legs_.front(), operation);
    if (what_.engine == Engine::ce) {
      // Not cudaMemcpyPeerAsync: that needs the peer's ordinal, and may open a context there.
      FABRICVET_CUDA(cudaMemcpyAsync(copy.to, copy.from, copy.bytes, cudaMemcpyDefault, stream()));
    } else if (what_.engine == Engine::tma) {
      FABRICVET_CUDA(kernels::copy_bulk(copy, what_.test == Test::local ? 0 : 4 * blocks_, stream()));
    } else if (legs_.size() == 2) {
      FABRICVET_CUDA(kernels::copy_duplex(copy, copy_of(legs_.back(), operation), stream()));
    } else if (what_.test == Test::local || what_.test == Test::latency) {
      FABRICVET_CUDA(kernels::copy_spread(copy, stream()));
    } else {
      FABRICVET_CUDA(kernels::copy_strided(copy, blocks_, stream()));
    }
  }

  std::vector<Leg> legs_;
  Case what_;
  Import peer_;
  unsigned blocks_;
};

class ChaseLane : public StreamLane {
 public:
  ChaseLane(Gpu& gpu, const Assignment& assignment, Import peer)
      : StreamLane(gpu, assignment.lane), leg_(assignment.legs.front()), peer_(std::move(peer)) {}

  void annotate(const Leg& /*leg*/, Measurement& row) override {
    row.wrong_bytes = static_cast<std::int64_t>(gpu().take_count());
    row.enqueue_us = kUnknown;  // It was a kernel's, not a load's.
  }

 private:
  void enqueue(std::uint64_t operation) override {
    const std::uint64_t offset = slot_offset(leg_.part.slots, operation);
    const unsigned multiprocessors = gpu().multiprocessors();
    FABRICVET_CUDA(kernels::chase(leg_.source + offset, kChaseLoads, seed_at(leg_.seed, offset),
                                  static_cast<unsigned>(scramble(operation) % multiprocessors), multiprocessors,
                                  gpu().counter(), stream()));
  }

  Leg leg_;
  Import peer_;
};

}  // namespace

std::unique_ptr<Lane> make_copy_lane(Gpu& gpu, const Assignment& assignment, Import peer) {
  if (assignment.legs.front().part.task.what.op == Op::chase) {
    return std::make_unique<ChaseLane>(gpu, assignment, std::move(peer));
  }
  return std::make_unique<CopyLane>(gpu, assignment, std::move(peer));
}

}  // namespace fabricvet::cuda
