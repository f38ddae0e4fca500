#pragma once

#include <array>

#include "cuda/gpu.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// Queues operations on a stream behind a gate, and times them by events. Neither the cost of queueing nor the skew
/// between ranks then enters the figure.
class StreamTransfer : public Transfer {
 public:
  void arm(const Burst& burst) override;
  void release() override;
  std::optional<Timing> poll() override;
  bool abandon() override;

 protected:
  StreamTransfer(Gpu& gpu, int transfer) : gpu_(&gpu), station_(&gpu.station(transfer)) {}

  /// Queues one operation. It must not allocate, free or connect once the pilot has run: that would wait for the gate.
  virtual void enqueue(std::uint64_t operation) = 0;

  /// More could fill the driver's queue, which would block the host before it can open the gate.
  [[nodiscard]] virtual std::uint64_t most_behind_gate() const { return 128; }

  [[nodiscard]] Gpu& gpu() const { return *gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return station_->stream.get(); }
  void open_gate();

 private:
  /// Queues up to `most` further operations, and the events between the phases.
  void feed(std::uint64_t most);
  [[nodiscard]] double seconds_between(std::size_t from, std::size_t to) const;

  Gpu* gpu_;
  Station* station_;
  /// Before the lead, and after each of the three phases.
  std::array<Event, 4> marks_{make_event(), make_event(), make_event(), make_event()};
  Burst burst_;
  std::uint64_t queued_ = 0;
  std::size_t marked_ = 0;
  double enqueue_s_ = 0;
};

}  // namespace fabricvet::cuda
