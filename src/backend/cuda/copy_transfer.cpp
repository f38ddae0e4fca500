#include "cuda/copy_transfer.hpp"

#include <algorithm>
#include <utility>

#include "cuda/stream_transfer.hpp"
#include "kernels/copy.hpp"
#include "kernels/latency.hpp"

namespace fabricvet::cuda {
namespace {

kernels::Copy copy_of(const Leg& leg, std::uint64_t operation) {
  const std::uint64_t offset = slot_offset(leg.placed_task.slots, operation);
  return {leg.destination + offset, leg.source + offset, leg.placed_task.slots.bytes};
}

class CopyTransfer : public StreamTransfer {
 public:
  CopyTransfer(Gpu& gpu, const Assignment& assignment, Import peer)
      : StreamTransfer(gpu, assignment.transfer),
        legs_(assignment.legs),
        what_(legs_.front().placed_task.task.what),
        peer_(std::move(peer)),
        // Two blocks fit on an SM. A kernel that found no room would wait for the others, not run beside them.
        blocks_(std::max(1U, 2 * gpu.multiprocessors() / std::max(2, assignment.transfers))) {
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

class ChaseTransfer : public StreamTransfer {
 public:
  ChaseTransfer(Gpu& gpu, const Assignment& assignment, Import peer)
      : StreamTransfer(gpu, assignment.transfer), leg_(assignment.legs.front()), peer_(std::move(peer)) {}

  void annotate(const Leg& /*leg*/, Measurement& row) override {
    row.wrong_bytes = static_cast<std::int64_t>(gpu().take_count());
    row.enqueue_us = kUnknown;  // It was a kernel's, not a load's.
  }

 private:
  void enqueue(std::uint64_t operation) override {
    const std::uint64_t offset = slot_offset(leg_.placed_task.slots, operation);
    const unsigned multiprocessors = gpu().multiprocessors();
    FABRICVET_CUDA(kernels::chase(leg_.source + offset, kChaseLoads, seed_at(leg_.seed, offset),
                                  static_cast<unsigned>(scramble(operation) % multiprocessors), multiprocessors,
                                  gpu().counter(), stream()));
  }

  Leg leg_;
  Import peer_;
};

}  // namespace

std::unique_ptr<Transfer> make_copy_transfer(Gpu& gpu, const Assignment& assignment, Import peer) {
  if (assignment.legs.front().placed_task.task.what.op == Op::chase) {
    return std::make_unique<ChaseTransfer>(gpu, assignment, std::move(peer));
  }
  return std::make_unique<CopyTransfer>(gpu, assignment, std::move(peer));
}

}  // namespace fabricvet::cuda
