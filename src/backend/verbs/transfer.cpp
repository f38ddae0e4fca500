#include "verbs/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "measure/stopwatch.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"

namespace fabricvet::verbs {
namespace {

class Connected : public Transfer {
 public:
  Connected(Endpoints endpoints, const Case& what, Comm& comm)
      : ends_(std::move(endpoints)), what_(what), comm_(&comm), ack_timeout_(ack_timeout_for(comm.timeout_s())) {}

  [[nodiscard]] bool connected() const override { return false; }

  std::string invitation() override {
    return (ends_.source ? ends_.source->invitation() : "") +
           (ends_.destination ? ends_.destination->invitation() : "");
  }

  void connect(const std::string& invitations) override {
    if (ends_.source) ends_.source->connect(invitations, ack_timeout_);
    if (ends_.destination) ends_.destination->connect(invitations, ack_timeout_);
  }

  /// A queue pair that is gone touches no memory.
  bool abandon() override {
    ends_.source.reset();
    ends_.destination.reset();
    return true;
  }

  void annotate(const Leg& /*leg*/, Measurement& row) override {
    const auto transport_at = [&](const Endpoint& end) {
      return row.transport = fmt::format("VERBS/{}{}/{}", ends_.software ? "Soft-" : "",
                                         end.port().is_roce() ? "RoCE" : "IB", end.region().kind);
    };
    if (ends_.source) row.src_transport = transport_at(*ends_.source);
    if (ends_.destination) row.dst_transport = transport_at(*ends_.destination);
  }

 protected:
  [[nodiscard]] bool is_read() const { return what_.initiator == Initiator::dst; }
  [[nodiscard]] std::uint64_t bytes() const { return what_.bytes; }
  [[nodiscard]] const Case& what() const { return what_; }
  [[nodiscard]] bool is_software() const { return ends_.software; }
  [[nodiscard]] double patience_s() const { return seconds_to_give_up(ack_timeout_); }
  void note_progress() const { comm_->renew_wait(); }

  /// The end that begins each operation, or else the other. Null if this rank does not hold it.
  Endpoint* endpoint(bool initiating) {
    std::optional<Endpoint>& end = initiating == is_read() ? ends_.destination : ends_.source;
    return end ? &*end : nullptr;
  }

 private:
  Endpoints ends_;
  Case what_;
  Comm* comm_;
  int ack_timeout_;
};

/// Writes or reads back to back. Each operation is cut into equal pieces, the same number for each queue pair.
class Stream : public Connected {
 public:
  Stream(Endpoints endpoints, const Case& what, Comm& comm)
      : Connected(std::move(endpoints), what, comm), initiator_(endpoint(true)) {
    if (initiator_ != nullptr) lanes_.resize(initiator_->queue_pairs());
  }

  void arm(const Burst& burst) override {
    burst_ = burst;
    if (initiator_ != nullptr)
      pieces_ = pieces_for(bytes(), lanes_.size(), initiator_->port().state().max_msg_sz, operation_s_);
    std::fill(lanes_.begin(), lanes_.end(), Lane{});
    marks_.assign(1, Mark{});
  }

  void release() override {
    clock_.lap();
    if (initiator_ != nullptr) post_next();
  }

  [[nodiscard]] Polling polling() const override {
    // A nap is nothing beside an operation this long, and a software port needs the core.
    constexpr double kLongSeconds = 0.02;
    return initiator_ == nullptr || operation_s_ > kLongSeconds || (burst_.first == 0 && is_software()) ? Polling::doze
                                                                                                        : Polling::spin;
  }

  std::optional<Timing> poll() override {
    if (initiator_ == nullptr) return Timing{};
    if (marks_.size() > kPhases) return initiator_->completions().empty() ? std::nullopt : std::optional(timing());
    // Posting takes time too, in which the end of a phase must not be missed.
    do {
      take_completions();
    } while (post_next());
    if (marks_.size() <= kPhases) return std::nullopt;
    if (is_read()) return timing();
    // A write is acknowledged before it has reached memory. A read that follows it returns only after that.
    initiator_->post(0, IBV_WR_RDMA_READ, 0, 1);
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kPhases = 3;

  /// Pieces, of one queue pair.
  struct Lane {
    std::uint64_t posted = 0;
    std::uint64_t completed = 0;
  };

  /// When a phase was seen to have ended, and how far the slowest queue pair had got by then.
  struct Mark {
    double seconds = 0;
    std::uint64_t pieces = 0;
  };

  void take_completions() {
    for (auto done = initiator_->completions(); !done.empty(); done = initiator_->completions()) {
      for (const ibv_wc& each : done) ++lanes_.at(each.wr_id).completed;
      note_progress();
    }
    const std::uint64_t pieces = std::min_element(lanes_.begin(), lanes_.end(), [](const Lane& a, const Lane& b) {
                                   return a.completed < b.completed;
                                 })->completed;
    const std::array<std::uint64_t, kPhases> ends{burst_.lead, burst_.lead + burst_.timed, burst_.total()};
    while (marks_.size() <= kPhases && pieces >= ends.at(marks_.size() - 1) * pieces_)
      marks_.push_back(ends.at(marks_.size() - 1) == 0 ? Mark{} : Mark{clock_.seconds(), pieces});
  }

  /// One more piece on each queue pair that has room. False if none has, or all are posted.
  bool post_next() {
    const auto edge = [&](std::uint64_t piece) { return bytes() * piece / (pieces_ * lanes_.size()); };
    bool any = false;
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      Lane& lane = lanes_[i];
      if (lane.posted == burst_.total() * pieces_ || lane.posted - lane.completed == kQueueDepth) continue;
      const std::uint64_t piece = i * pieces_ + lane.posted++ % pieces_;
      initiator_->post(static_cast<int>(i), is_read() ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, edge(piece),
                       edge(piece + 1) - edge(piece));
      any = true;
    }
    return any;
  }

  /// The NIC goes on while this rank is off its core, so the rate is of what was seen to move between the marks.
  Timing timing() {
    const Mark& end = marks_[2];
    const Mark& begin = 2 * (end.pieces - marks_[1].pieces) >= burst_.timed * pieces_ ? marks_[1] : marks_[0];
    operation_s_ =
        (end.seconds - begin.seconds) * static_cast<double>(pieces_) / static_cast<double>(end.pieces - begin.pieces);
    const double timed_s = operation_s_ * static_cast<double>(burst_.timed);
    return {std::max(0.0, end.seconds - timed_s), timed_s, marks_[3].seconds - end.seconds};
  }

  Endpoint* initiator_;
  std::vector<Lane> lanes_;
  std::uint64_t pieces_ = 1;  ///< Of one operation, on one queue pair.
  Burst burst_;
  measure::Stopwatch clock_;
  std::vector<Mark> marks_;  ///< The release, and then the end of each phase.
  double operation_s_ = 0;
};

/// One message at a time, each trip timed by itself. A write is answered by a write, and both carry immediate data:
/// that tells of their arrival in any memory, and only once all their bytes are there.
class PingPong : public Connected {
 public:
  PingPong(Endpoints endpoints, const Case& what, Comm& comm)
      : Connected(std::move(endpoints), what, comm),
        initiating_(endpoint(true) != nullptr),
        own_(endpoint(initiating_)),
        trips_(trips_in(what)) {
    for (std::uint64_t i = 0; !is_read() && i < kQueueDepth; ++i) own_->post_receive();
  }

  void arm(const Burst& burst) override {
    burst_ = burst;
    arrived_ = sent_ = 0;
    times_s_.clear();
    times_s_.reserve(burst.total() * trips_);
  }

  void release() override {
    since_arrival_.lap();
    if (initiating_) send();
  }

  std::optional<Timing> poll() override {
    // To return to the caller between two polls would add its system calls to the figure. Long waits are the caller's.
    constexpr double kBriefSeconds = 100e-6;
    constexpr double kLongestStaySeconds = 0.05;
    constexpr int kPollsPerLook = 1024;  // At the clock, which in a virtual machine can take microseconds.
    if (is_read() && !initiating_) return Timing{};
    const std::uint64_t all = burst_.total() * trips_;
    const measure::Stopwatch stay;
    for (int polls = 1; arrived_ < all || unacknowledged_ > 0; ++polls) {
      for (const ibv_wc& each : own_->completions()) take(each, all);
      if (polls % kPollsPerLook != 0 ||
          (since_arrival_.seconds() < kBriefSeconds && stay.seconds() < kLongestStaySeconds))
        continue;
      // By now the other end has given up, and it alone would know.
      if (trips_ > 1 && since_arrival_.seconds() > patience_s()) throw Stalled("nothing came from the other port");
      if (since_arrival_.seconds() < stay.seconds()) note_progress();
      return std::nullopt;
    }
    return initiating_ ? timing() : Timing{};
  }

  void annotate(const Leg& leg, Measurement& row) override {
    Connected::annotate(leg, row);
    row.p99_us = std::fmax(row.p99_us, percentile_99(timed_s_) * 1e6 * static_cast<double>(trips_) / steps_in(what()));
  }

 private:
  void send() {
    own_->post(0, is_read() ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE_WITH_IMM, 0, bytes());
    ++sent_;
    ++unacknowledged_;
  }

  void take(const ibv_wc& completion, std::uint64_t all) {
    const bool received = completion.opcode == IBV_WC_RECV_RDMA_WITH_IMM;
    if (!received) --unacknowledged_;
    if (!received && !is_read()) return;
    ++arrived_;
    if (!initiating_) send();
    times_s_.push_back(since_arrival_.lap());
    if (initiating_ && sent_ < all) send();
    if (received) own_->post_receive();
  }

  /// The median trip stands for all, as in perftest: a rank that loses its core once must not move the figure.
  Timing timing() {
    const auto first = times_s_.begin() + static_cast<std::ptrdiff_t>(burst_.lead * trips_);
    const std::vector<double> timed(first, first + static_cast<std::ptrdiff_t>(burst_.timed * trips_));
    if (burst_.first > 0) timed_s_.insert(timed_s_.end(), timed.begin(), timed.end());
    const double timed_s = median(timed) * static_cast<double>(timed.size());
    const auto last = first + std::ssize(timed);
    return {std::max(0.0, std::accumulate(times_s_.begin(), last, 0.0) - timed_s), timed_s,
            std::accumulate(last, times_s_.end(), 0.0)};
  }

  bool initiating_;
  Endpoint* own_;
  std::uint64_t trips_;  ///< In one operation.
  Burst burst_;
  std::uint64_t sent_ = 0;
  std::uint64_t arrived_ = 0;
  std::uint64_t unacknowledged_ = 0;
  measure::Stopwatch since_arrival_;
  std::vector<double> times_s_;  ///< Of this burst's trips.
  std::vector<double> timed_s_;  ///< Of the timed trips of all bursts but the pilot.
};

}  // namespace

std::unique_ptr<Transfer> make_transfer(Endpoints endpoints, const Case& what, Comm& comm) {
  if (what.op == Op::pingpong) return std::make_unique<PingPong>(std::move(endpoints), what, comm);
  return std::make_unique<Stream>(std::move(endpoints), what, comm);
}

}  // namespace fabricvet::verbs
