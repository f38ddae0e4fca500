#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "model/round.hpp"

namespace fabricvet {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

/// In order of gravity: where the ranks of a task disagree, the later value stands.
enum class Status : std::uint8_t { ok, skipped, timeout, error, corrupt };
template <>
inline constexpr auto kNames<Status> = words("ok", "skipped", "timeout", "error", "corrupt");

/// Begins the reason of a skipped row if the hardware could have run it, so that the run has a gap.
inline constexpr const char* kNotTested = "not tested: ";

/// What one task gave.
struct Measurement {
  Task task;
  Status status = Status::ok;
  bool settled = false;          ///< The median is known to about 1%.
  bool clocks_moved = false;     ///< A clock of a GPU that took part changed while samples were taken.
  std::int32_t ranks = -1;       ///< The size of a collective's group.
  std::int32_t fault_rank = -1;  ///< The rank that raised the error or saw the wrong bytes.
  std::int32_t sm_mhz = -1;      ///< The lowest seen while sampling, over the GPUs that took part.
  std::int32_t mem_mhz = -1;
  std::int32_t channels = -1;     ///< NCCL's channels: those connected for a transfer, those used by a collective.
  std::int64_t throttle = -1;     ///< NVML's clock event reasons seen while sampling, as a bit mask.
  std::int64_t wrong_bytes = -1;  ///< -1: nothing was verified.
  double gbps = kUnknown;         ///< 10^9 payload bytes a second, one way; a collective's algbw.
  double busbw_gbps = kUnknown;
  double time_us = kUnknown;   ///< The median of the samples.
  double p99_us = kUnknown;    ///< The 99th percentile of single operations, where they are timed one by one.
  double slowdown = kUnknown;  ///< Of a congested latency: time_us over that on a quiet fabric, and the same of p99_us.
  double p99_slowdown = kUnknown;
  double enqueue_us = kUnknown;  ///< Host time to queue one operation on the GPU.
  double elapsed_s = kUnknown;   ///< When the round began, from the start of the run.
  std::string reason;            ///< Why the status is not ok.
  std::string transport;         ///< What NCCL used, such as "P2P/CUMEM" or "NET/IB/GDRDMA"; several are joined by '+'.
  std::string src_nic;           ///< The ports used at each end; a collective's are all in src_nic.
  std::string dst_nic;
  std::string src_transport;  ///< Between nodes, each end chooses its own.
  std::string dst_transport;
  std::string algorithm;
  std::string protocol;
  /// Time per operation in each sample. Sample i of tasks that ran together covers the same interval. Not a column.
  std::vector<float> samples_us;

  static void fields(auto& self, auto&& visit) {
    Task::fields(self.task, visit);
    visit("status", self.status, "");
    visit("settled", self.settled, "");
    visit("clocks_moved", self.clocks_moved, "");
    visit("ranks", self.ranks, "");
    visit("fault_rank", self.fault_rank, "");
    visit("sm_mhz", self.sm_mhz, "MHz");
    visit("mem_mhz", self.mem_mhz, "MHz");
    visit("channels", self.channels, "");
    visit("throttle", self.throttle, "");
    visit("wrong_bytes", self.wrong_bytes, "B");
    visit("gbps", self.gbps, "GB/s");
    visit("busbw_gbps", self.busbw_gbps, "GB/s");
    visit("time_us", self.time_us, "us");
    visit("enqueue_us", self.enqueue_us, "us");
    visit("elapsed_s", self.elapsed_s, "s");
    visit("reason", self.reason, "");
    visit("transport", self.transport, "");
    visit("src_nic", self.src_nic, "");
    visit("dst_nic", self.dst_nic, "");
    visit("algorithm", self.algorithm, "");
    visit("protocol", self.protocol, "");
    visit("src_transport", self.src_transport, "");
    visit("dst_transport", self.dst_transport, "");
    visit("p99_us", self.p99_us, "us");
    visit("slowdown", self.slowdown, "");
    visit("p99_slowdown", self.p99_slowdown, "");
  }
};

/// Calls its argument with all the measurements of a run, in order and a part at a time. It may be used again.
using Batches = std::function<void(const std::function<void(std::span<const Measurement>)>&)>;

/// Sets time_us, gbps, busbw_gbps and settled from the samples, the case and `ranks`.
void derive_figures(Measurement& row);

/// The figure by which rows of one case are compared: time_us for a latency, busbw for a collective of several ranks,
/// else gbps.
double figure_of(const Measurement& row);

}  // namespace fabricvet
