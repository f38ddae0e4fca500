#include "cuda/nccl_lane.hpp"

#include <algorithm>

#include "cuda/nccl_collective.hpp"
#include "cuda/stream_lane.hpp"

namespace fabricvet::cuda {
namespace {

class NcclLane : public StreamLane {
 public:
  NcclLane(Gpu& gpu, const Assignment& assignment, const Layout& layout, Communicators& communicators)
      : StreamLane(gpu, assignment.lane),
        legs_(assignment.legs),
        rank_(gpu.comm().rank()),
        members_(assignment.members),
        communicators_(&communicators) {
    const Task& task = legs_.front().part.task;
    scope_ = task.what.scope;
    if (scope_ != Scope::none) return;
    std::sort(members_.begin(), members_.end());
    if (layout.crosses_nodes(task)) return;
    // Pairs inside a node use the node's communicator: one that spans nodes would give them fewer channels.
    scope_ = Scope::node;
    members_ = layout.on_node(layout.node_of(rank_));
  }

  [[nodiscard]] bool connected() const override {
    const auto found = communicators_->find(scope_);
    return found != communicators_->end() && found->second.members() == members_;
  }

  std::string invitation() override { return members_.front() == rank_ ? Communicator::make_id() : ""; }

  void connect(const std::string& invitation) override {
    communicators_->erase(scope_);
    communicators_->try_emplace(scope_, invitation, members_, rank_, scope_ == Scope::none);
  }

  bool ready() override { return communicator().idle(); }

  std::optional<Timing> poll() override {
    if (!communicator().idle()) return std::nullopt;  // This is also where a network error surfaces.
    return StreamLane::poll();
  }

  bool abandon() override {
    open_gate();  // The abort waits for the communicator's kernels, which must be able to start.
    communicators_->erase(scope_);
    return StreamLane::abandon();
  }

 private:
  [[nodiscard]] const Communicator& communicator() const { return communicators_->at(scope_); }

  void enqueue(std::uint64_t operation) override {
    const Leg& first = legs_.front();
    const std::uint64_t offset = slot_offset(first.part.slots, operation);
    if (first.part.task.what.test == Test::collective) {
      start_collective(first.part.task.what, first.source + offset, first.destination + offset, communicator(),
                       communicator().position_of(rank_), stream());
    } else {
      in_group([&] {
        for (const Leg& leg : legs_) transfer(leg, offset);
      });
    }
    // Until then the kernel is not on the stream, and an event recorded now would come before it.
    if (!gpu().comm().wait_until([&] { return communicator().idle(); }, Polling::spin)) {
      throw Stalled("NCCL did not connect within the timeout");
    }
  }

  void transfer(const Leg& leg, std::uint64_t offset) {
    const Task& task = leg.part.task;
    const Communicator& group = communicator();
    const std::size_t bytes = leg.part.slots.bytes;
    if (task.src == rank_) {
      FABRICVET_NCCL(
          ncclSend(leg.source + offset, bytes, ncclUint8, group.position_of(task.dst), group.get(), stream()));
    } else {
      FABRICVET_NCCL(
          ncclRecv(leg.destination + offset, bytes, ncclUint8, group.position_of(task.src), group.get(), stream()));
    }
  }

  std::vector<Leg> legs_;
  int rank_;
  std::vector<int> members_;  ///< Of the communicator.
  Scope scope_ = Scope::none;
  Communicators* communicators_;
};

}  // namespace

std::unique_ptr<Lane> make_nccl_lane(Gpu& gpu, const Assignment& assignment, const Layout& layout,
                                     Communicators& communicators) {
  return std::make_unique<NcclLane>(gpu, assignment, layout, communicators);
}

}  // namespace fabricvet::cuda
