#include "cuda/stream_transfer.hpp"

#include <atomic>

#include "measure/stopwatch.hpp"

namespace fabricvet::cuda {
namespace {

constexpr std::uint64_t kGateLimitNanoseconds = 2'000'000'000;

}  // namespace

void StreamTransfer::arm(const Burst& burst) {
  burst_ = burst;
  queued_ = 0;
  marked_ = 0;
  enqueue_s_ = 0;
  ++station_->ticket;
  if (!burst.gated) return;
  FABRICVET_CUDA(kernels::wait_at_gate(station_->gate, station_->ticket, kGateLimitNanoseconds, stream()));
  feed(most_behind_gate());
}

void StreamTransfer::feed(std::uint64_t most) {
  const std::array<std::uint64_t, 4> ends{0, burst_.lead, burst_.lead + burst_.timed, burst_.total()};
  while (marked_ < marks_.size()) {
    if (queued_ == ends.at(marked_)) {
      FABRICVET_CUDA(cudaEventRecord(marks_.at(marked_++).get(), stream()));
    } else if (most-- > 0) {
      const measure::Stopwatch watch;
      enqueue(burst_.first + queued_++);
      if (marked_ == 2) enqueue_s_ += watch.seconds() / static_cast<double>(burst_.timed);
    } else {
      return;
    }
  }
}

void StreamTransfer::open_gate() { std::atomic_ref(station_->gate->opened).store(station_->ticket); }

void StreamTransfer::release() { open_gate(); }

double StreamTransfer::seconds_between(std::size_t from, std::size_t to) const {
  float milliseconds = 0;
  FABRICVET_CUDA(cudaEventElapsedTime(&milliseconds, marks_.at(from).get(), marks_.at(to).get()));
  return static_cast<double>(milliseconds) / 1e3;
}

std::optional<Timing> StreamTransfer::poll() {
  feed(8);  // A few at a time, so that the rank's other transfers are fed too.
  if (marked_ < marks_.size() || !reached(marks_.back())) return std::nullopt;
  return Timing{seconds_between(0, 1), seconds_between(1, 2), seconds_between(2, 3), enqueue_s_,
                std::atomic_ref(station_->gate->timed_out).load() == station_->ticket};
}

bool StreamTransfer::abandon() {
  open_gate();
  return gpu_->let_drain(stream());
}

}  // namespace fabricvet::cuda
