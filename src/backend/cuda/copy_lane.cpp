#include "cuda/copy_lane.hpp"

#include <algorithm>
#include <utility>

#include "cuda/stream_lane.hpp"
#include "kernels/copy.hpp"

namespace fabricvet::cuda {
namespace {

class CopyLane : public StreamLane {
 public:
  CopyLane(Gpu& gpu, const Assignment& assignment, Import peer)
      : StreamLane(gpu, assignment.lane),
        leg_(assignment.legs.front()),
        peer_(std::move(peer)),
        // Two blocks fit on an SM. A kernel that found no room would wait for the others, not run beside them.
        blocks_(std::max(1U, 2 * gpu.multiprocessors() / std::max(2, assignment.lanes))) {}

 private:
  void enqueue(std::uint64_t operation) override {
    const Case& what = leg_.part.task.what;
    const std::uint64_t bytes = leg_.part.slots.bytes;
    std::byte* to = leg_.destination + slot_offset(leg_.part.slots, operation);
    const std::byte* from = leg_.source + slot_offset(leg_.part.slots, operation);
    if (what.engine == Engine::ce) {
      // Not cudaMemcpyPeerAsync: that needs the peer's ordinal, and may open a context there.
      FABRICVET_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
    } else if (what.test == Test::local) {
      FABRICVET_CUDA(kernels::copy_spread(to, from, bytes, stream()));
    } else {
      FABRICVET_CUDA(kernels::copy_strided(to, from, bytes, blocks_, stream()));
    }
  }

  Leg leg_;
  Import peer_;
  unsigned blocks_;
};

}  // namespace

std::unique_ptr<Lane> make_copy_lane(Gpu& gpu, const Assignment& assignment, Import peer) {
  return std::make_unique<CopyLane>(gpu, assignment, std::move(peer));
}

}  // namespace fabricvet::cuda
