#include "import/perftest/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "import/common/words.hpp"
#include "model/units.hpp"
#include "model/utf8.hpp"

namespace fabricvet::import::perftest {
namespace {

constexpr std::int64_t kMostQueuePairs = 1 << 24;
constexpr std::size_t kLongestName = 64;
/// Millions of messages a second have six decimals, and rates at least two.
constexpr double kMessageRateSlack = 1e-6;
constexpr double kRateSlack = 0.01;

double cell_of(const Cells& cells, std::string_view name) {
  const auto found = cells.find(name);
  return found == cells.end() ? kUnknown : number_in(found->second).value_or(kUnknown);
}

/// The average in GB/s, or NaN. Its unit is 2^20 bytes or 10^9 bits a second: whichever the message rate bears out,
/// since JSON does not say.
double average_of(const Cells& cells, double bytes) {
  const double average = cell_of(cells, "BW_average");
  const double by_messages = cell_of(cells, "MsgRate") * bytes / 1e3;
  const double message_slack = kMessageRateSlack * bytes / 1e3;
  const auto stated = cells.find("unit");
  for (const auto& [name, unit] : {std::pair('M', kMiB / 1e9), std::pair('G', 1.0 / 8)}) {
    if (stated != cells.end() && !stated->second.starts_with(name)) continue;
    if (stated != cells.end() && !cells.contains("MsgRate")) return average * unit;
    if (std::abs(average * unit - by_messages) <= kRateSlack * unit + message_slack + 0.01 * by_messages)
      return average < 1 && message_slack < kRateSlack * unit ? by_messages : average * unit;
  }
  return kUnknown;
}

}  // namespace

bool is_title(std::string_view text) {
  return (text.ends_with(" BW Test") || text.ends_with(" Latency Test")) && text.size() < 60 &&
         starts_with_any(text, {"RDMA_Write", "RDMA_Read ", "Send ", "Send_imm", "Atomic "});
}

Report::Report(Sink& sink, std::int64_t line) : sink_(&sink), run_(&sink.begin(Tool::perftest, line)) {
  run_->devices.resize(2);
}

void Report::take_title(std::string_view title, std::int64_t line) {
  what_.initiator = contains(title, "Write")  ? Initiator::src
                    : contains(title, "Read") ? Initiator::dst
                                              : Initiator::none;
  what_.duplex = contains(title, "Bidirectional");
  if (!title.starts_with("Atomic")) return;
  run_->foreign = true;
  note(EventKind::remark, line, "perftest's atomic tests are not read, only those of write, read and send.");
}

void Report::take_setting(std::string name, std::string_view value) {
  std::replace(name.begin(), name.end(), ' ', '_');
  value = cut_to(value, kLongestName);
  if (name == "Device" && run_->devices[0].port.empty()) run_->devices[0].port = value;
  if (name == "TX_depth") sends_ = true;
  if (name == "Number_of_qps")
    what_.queue_pairs =
        static_cast<std::int32_t>(std::clamp<std::int64_t>(integer_in(value).value_or(1), 1, kMostQueuePairs));
  if (name == "cuda_device" || (name.starts_with("Use_") && name.ends_with("_memory") && value == "ON"))
    use_gpu_memory();
  if ((name == "Mtu" || name == "Connection_type") && !contains(run_->settings, name))
    run_->settings +=
        fmt::format("{}{}={}", run_->settings.empty() ? "" : "\n", name, value.substr(0, value.find('[')));
}

bool Report::add_row(const Cells& cells) {
  if (run_->foreign) return true;
  const double size = cell_of(cells, "MsgSize");
  const std::int64_t bytes = size <= kGiB * 1024 && size == std::floor(size) ? static_cast<std::int64_t>(size) : 0;
  Figure figure{.what = what_};
  figure.what.bytes = bytes;
  if (cells.contains("BW_average")) {
    // A duplex run prints the sum of both ways.
    figure.gbps = average_of(cells, static_cast<double>(bytes)) / (what_.duplex ? 2 : 1);
    if (const double time_us = static_cast<double>(bytes) / figure.gbps / 1e3; std::isfinite(time_us))
      figure.time_us = time_us;
  } else {
    figure.what.op = Op::pingpong;
    figure.what.duplex = false;
    figure.time_us = cell_of(cells, cells.contains("t_typical") ? "t_typical" : "t_avg");
    figure.p99_us = cell_of(cells, "percentile_99");
    if (figure.time_us < cell_of(cells, "t_min") || figure.time_us > cell_of(cells, "t_max")) return false;
  }
  if (bytes <= 0 || !(std::isfinite(figure.gbps) || std::isfinite(figure.time_us))) return false;
  for (int way = 0; way < (figure.what.duplex ? 2 : 1); ++way) {
    figure.src = way;
    sink_->add(*run_, figure);
  }
  return true;
}

void Report::end(bool by_server) {
  run_->by_server = by_server;
  for (Figure& figure : run_->figures) {
    // The client writes, sends or reads.
    figure.src ^= int{by_server} ^ int { figure.what.initiator == Initiator::dst };
    figure.dst = 1 - figure.src;
  }
}

}  // namespace fabricvet::import::perftest
