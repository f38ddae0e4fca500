#include "cuda/nccl_transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "cuda/nccl_buffers.hpp"
#include "cuda/nccl_collective.hpp"
#include "cuda/stream_transfer.hpp"
#include "measure/stopwatch.hpp"
#include "model/units.hpp"
#include "nccl_log/patience.hpp"

namespace fabricvet::cuda {
namespace {

class NcclTransfer : public StreamTransfer {
 public:
  NcclTransfer(Gpu& gpu, const Assignment& assignment, const Layout& layout, Communicators& communicators,
               nccl_log::Log& log)
      : StreamTransfer(gpu, assignment.transfer),
        legs_(assignment.legs),
        rank_(gpu.comm().rank()),
        members_(layout.communicator_of(legs_.front().placed_task.task)),
        kind_(layout.kind_of_communicator(legs_.front().placed_task.task)),
        communicators_(&communicators),
        log_(&log) {
    const Task& task = legs_.front().placed_task.task;
    communicators.invited.clear();
    bystander_ = kind_.first == Scope::none && task.src != rank_ && task.dst != rank_;
  }

  NcclTransfer(const NcclTransfer&) = delete;
  NcclTransfer& operator=(const NcclTransfer&) = delete;
  ~NcclTransfer() override {
    graph_.reset();
    const auto found = communicators_->open.find(kind_);
    if (found != communicators_->open.end()) buffers_.end(found->second);
  }

  [[nodiscard]] bool connected() const override {
    const auto found = communicators_->open.find(kind_);
    return found != communicators_->open.end() && found->second.members() == members_;
  }

  std::string invitation() override {
    const bool first = communicators_->invited.insert(kind_).second;
    return first && members_.front() == rank_ ? Communicator::make_id() : "";
  }

  void connect(const std::string& invitation) override {
    if (invitation.empty()) return;
    communicators_->open.erase(kind_);
    communicators_->mnnvl->prepare(kind_.first == Scope::none || kind_.first == Scope::rail);
    communicators_->open.try_emplace(kind_, invitation, members_, rank_, kind_.first == Scope::none, *log_);
  }

  bool ready() override {
    const bool registers = legs_.front().placed_task.task.what.buffers != Buffers::plain;
    if (registers && communicator().idle() && !std::exchange(registered_, true))
      buffers_.begin(legs_.front(), communicator());
    // It may have become idle only after that look.
    if (communicator().idle() && registered_ == registers) {
      waiting_.reset();
      return true;
    }
    if (!waiting_) waiting_.emplace(Waiting{{gpu().comm().timeout_s(), static_cast<int>(members_.size())}});
    gpu().comm().renew_wait();
    if (const double waited_s = waiting_->since.seconds(); waited_s >= waiting_->next_look_s) {
      waiting_->next_look_s = waited_s + kSecondsBetweenLooks;
      const nccl_log::Patience::Answer answer = waiting_->patience.after(waited_s, log_->steps());
      if (answer == nccl_log::Patience::Answer::stalled) throw Stalled("NCCL did not connect within the timeout");
      if (answer == nccl_log::Patience::Answer::too_slow)
        throw Unsupported(
            fmt::format("{}NCCL was still connecting after {:.0f} s; raise --timeout", kNotTested, waited_s));
    }
    return false;
  }

  void arm(const Burst& burst) override {
    if (bystander_) return;
    if (!piloted_) log_->use(communicator().connections());
    // The pilot has made the connections, which a capture cannot.
    if (piloted_ && !graph_ && legs_.front().placed_task.task.what.graph) graph_ = capture(stream(), [&] { start(0); });
    StreamTransfer::arm(burst);
    // NCCL connects on first use. Before the barrier, no rank's timeout runs while others are still at it.
    if (!std::exchange(piloted_, true)) StreamTransfer::poll();
  }

  void annotate(const Leg& leg, Measurement& row) override {
    if (bystander_) return;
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
    if (bystander_) return Timing{};
    if (!communicator().idle()) return std::nullopt;  // This is also where a network error surfaces.
    return StreamTransfer::poll();
  }

  bool abandon() override {
    open_gate();     // The abort waits for the communicator's kernels, which must be able to start.
    graph_.reset();  // It waits for the communicator's graphs too.
    communicators_->open.erase(kind_);
    log_->read();
    return StreamTransfer::abandon();
  }

 private:
  static constexpr double kSecondsBetweenLooks = 0.1;

  struct Waiting {
    nccl_log::Patience patience;
    measure::Stopwatch since;
    double next_look_s = kSecondsBetweenLooks;
  };

  [[nodiscard]] const Communicator& communicator() const {
    const auto found = communicators_->open.find(kind_);
    if (found == communicators_->open.end())
      throw Unsupported("it shares a communicator with a transfer that broke down");
    return found->second;
  }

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
    if (!gpu().comm().wait_until([&] { return ready(); }, Polling::spin))
      throw Stalled("NCCL did not connect within the timeout");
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
  CommunicatorKind kind_;
  Communicators* communicators_;
  nccl_log::Log* log_;
  bool bystander_ = false;  ///< It belongs to the communicator of a pair of nodes, and is neither end.
  bool piloted_ = false;
  bool registered_ = false;
  RegisteredBuffers buffers_;
  std::optional<Waiting> waiting_;
  GraphExec graph_;
};

}  // namespace

std::unique_ptr<Transfer> make_nccl_transfer(Gpu& gpu, const Assignment& assignment, const Layout& layout,
                                             Communicators& communicators, nccl_log::Log& log) {
  return std::make_unique<NcclTransfer>(gpu, assignment, layout, communicators, log);
}

}  // namespace fabricvet::cuda
