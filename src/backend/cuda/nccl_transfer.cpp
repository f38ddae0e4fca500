#include "cuda/nccl_transfer.hpp"

#include <algorithm>

#include "cuda/nccl_collective.hpp"
#include "cuda/stream_transfer.hpp"
#include "model/units.hpp"

namespace fabricvet::cuda {
namespace {

class NcclTransfer : public StreamTransfer {
 public:
  NcclTransfer(Gpu& gpu, const Assignment& assignment, const Layout& layout, Communicators& communicators,
               nccl_log::Log& log)
      : StreamTransfer(gpu, assignment.transfer),
        legs_(assignment.legs),
        rank_(gpu.comm().rank()),
        members_(assignment.members),
        communicators_(&communicators),
        log_(&log) {
    const Task& task = legs_.front().placed_task.task;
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
    communicators_->try_emplace(scope_, invitation, members_, rank_, scope_ == Scope::none, *log_);
  }

  bool ready() override { return communicator().idle(); }

  void arm(const Burst& burst) override {
    if (!piloted_) log_->use(communicator().connections());
    // The pilot has made the connections, which a capture cannot.
    if (piloted_ && !graph_ && legs_.front().placed_task.task.what.graph) graph_ = capture(stream(), [&] { start(0); });
    piloted_ = true;
    StreamTransfer::arm(burst);
  }

  void annotate(const Leg& leg, Measurement& row) override {
    log_->read();
    const Task& task = leg.placed_task.task;
    const Communicator& group = communicator();
    row.task = task;
    if (task.what.test == Test::collective) {
      nccl_log::annotate_collective(*group.connections(), row);
    } else if (task.src == rank_ || task.dst == rank_) {
      nccl_log::annotate_transfer(*group.connections(), group.position_of(task.src), group.position_of(task.dst),
                                  group.position_of(rank_), row);
    }
  }

  std::optional<Timing> poll() override {
    if (!communicator().idle()) return std::nullopt;  // This is also where a network error surfaces.
    return StreamTransfer::poll();
  }

  bool abandon() override {
    open_gate();     // The abort waits for the communicator's kernels, which must be able to start.
    graph_.reset();  // It waits for the communicator's graphs too.
    communicators_->erase(scope_);
    log_->read();
    return StreamTransfer::abandon();
  }

 private:
  [[nodiscard]] const Communicator& communicator() const { return communicators_->at(scope_); }

  /// NCCL has a queue of its own, of 1 MiB, in which these collectives take 64 bytes for each member. Once it is full,
  /// NCCL waits for the GPU, and so for the gate. It learns late of room that has come free, so half is left unused.
  [[nodiscard]] std::uint64_t most_behind_gate() const override {
    const std::uint64_t usual = StreamTransfer::most_behind_gate();
    const Op op = legs_.front().placed_task.task.what.op;
    if (op != Op::alltoall && op != Op::gather && op != Op::scatter) return usual;
    return std::clamp<std::uint64_t>(kMiB / 2 / (64 * members_.size()), 1, usual);
  }

  void enqueue(std::uint64_t operation) override {
    if (graph_) return FABRICVET_CUDA(cudaGraphLaunch(graph_.get(), stream()));
    start(operation);
  }

  void start(std::uint64_t operation) {
    const Leg& first = legs_.front();
    const std::uint64_t offset = slot_offset(first.placed_task.slots, operation);
    if (first.placed_task.task.what.test == Test::collective) {
      start_collective(first.placed_task.task.what, first.source + offset, first.destination + offset, communicator(),
                       communicator().position_of(rank_), stream());
      return settle();
    }
    for (int step = 0; step < steps_in(first.placed_task.task.what); ++step) {
      in_group([&] {
        for (const Leg& leg : legs_) send_leg(leg, offset, step == 1);
      });
      settle();
    }
  }

  /// Until the communicator is idle the kernel is not on the stream, and an event would come before it.
  void settle() {
    if (!gpu().comm().wait_until([&] { return communicator().idle(); }, Polling::spin)) {
      throw Stalled("NCCL did not connect within the timeout");
    }
  }

  /// `back` is the second trip of a ping-pong.
  void send_leg(const Leg& leg, std::uint64_t offset, bool back) {
    const Task& task = leg.placed_task.task;
    if (task.src != rank_ && task.dst != rank_) return;
    const bool at_source = task.src == rank_;
    std::byte* data = (at_source ? leg.source : leg.destination) + offset;
    const int peer = communicator().position_of(at_source ? task.dst : task.src);
    if (at_source != back) {
      FABRICVET_NCCL(ncclSend(data, leg.placed_task.slots.bytes, ncclUint8, peer, communicator().get(), stream()));
    } else {
      FABRICVET_NCCL(ncclRecv(data, leg.placed_task.slots.bytes, ncclUint8, peer, communicator().get(), stream()));
    }
  }

  std::vector<Leg> legs_;
  int rank_;
  std::vector<int> members_;  ///< Of the communicator.
  Scope scope_ = Scope::none;
  Communicators* communicators_;
  nccl_log::Log* log_;
  bool piloted_ = false;
  GraphExec graph_;
};

}  // namespace

std::unique_ptr<Transfer> make_nccl_transfer(Gpu& gpu, const Assignment& assignment, const Layout& layout,
                                             Communicators& communicators, nccl_log::Log& log) {
  return std::make_unique<NcclTransfer>(gpu, assignment, layout, communicators, log);
}

}  // namespace fabricvet::cuda
