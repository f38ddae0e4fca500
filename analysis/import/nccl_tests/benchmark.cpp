#include "import/nccl_tests/benchmark.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/collective.hpp"
#include "model/error.hpp"

namespace fabricvet::import::nccl {
namespace {

constexpr double kEnoughDigits = 0.005;  // The rounding of a rate of 1.00 GB/s.
/// Hosts times processes, since each table of a mixed stream may be of any host.
constexpr std::size_t kMostMixedPlaces = 1U << 16U;
constexpr std::string_view kDoesNotAddUp = "This row's size, count, time and algbw do not agree with each other.";

[[noreturn]] void refuse_ranks() {
  throw UsageError(
      fmt::format("an nccl-tests run has more than {} ranks, which is the most that can be imported", kMaxRanks));
}

/// The deviation that nccl-tests put down to rounding, for each rank after the first.
double rounding_allowance(DataType type) {
  if (!is_floating(type)) return 0;
  if (type == DataType::float64) return 1e-12;
  return type == DataType::float32 ? 1e-5 : 1e-2;
}

std::int64_t wrong_bytes_of(const Row& row, const Timing& timing, bool reduces, std::int64_t ranks) {
  if (!timing.check) return -1;
  const Printed check = *timing.check;
  if (!row.deviation) return static_cast<std::int64_t>(std::ceil(check.value)) * size_of(row.type);
  if (check.value == 0) return 0;
  const auto others = static_cast<double>((ranks > 0 ? ranks : kMaxRanks) - 1);
  if (!reduces || check.low() > rounding_allowance(row.type) * others) return 1;
  // The asterisk stood after one of the row's deviations, so at least the larger was too large.
  const auto timings = row.timings();
  const bool largest = std::none_of(timings.begin(), timings.end(), [&](const Timing& other) {
    return other.check && other.check->value > check.value;
  });
  return row.starred && largest ? 1 : 0;
}

bool bus_rate_agrees(const Timing& timing, const Evidence& evidence) {
  const Printed bus = timing.busbw.loosely();
  return bus.low() <= timing.algbw.high() * evidence.highest_ratio() &&
         bus.high() >= timing.algbw.low() * evidence.lowest_ratio();
}

/// Today's busbw / algbw, or NaN.
double factor_of(const Row& row, const Evidence& evidence, Op op, std::int64_t ranks) {
  if (op != Op::unknown && ranks > 0) return bus_factor(op, ranks);
  if (row.shares() > 1) return bus_factor(Op::all_gather, row.shares());
  const double middle = (evidence.lowest_ratio() + evidence.highest_ratio()) / 2;
  return evidence.highest_ratio() - middle <= 0.05 * middle ? middle : kUnknown;
}

void set_rates(Figure& figure, const Row& row, const Timing& timing, const Evidence& evidence) {
  const Op op = figure.what.op;
  const auto shares = static_cast<double>(row.shares());
  const double remote = shares > 0 ? (shares - 1) / shares : 1;
  // The parts of the size that algbw counts, as printed and today.
  const double printed_part = evidence.omits_share() || op == Op::hypercube ? remote : 1;
  const double part = op == Op::hypercube ? remote : 1;
  const double kilobytes = static_cast<double>(row.size) / 1e3;
  const Printed& rate = timing.algbw;
  const bool timed = !row.cpu_time && op != Op::alltoallv && timing.time_us.low() > 0;
  const bool coarse = rate.low() == 0 || !rate.within(kEnoughDigits);

  if (timed && coarse && (rate.low() == 0 || timing.time_us.within(rate.slack / rate.value))) {
    figure.gbps = kilobytes * part / timing.time_us.value;
  } else if (rate.low() > 0 && printed_part > 0 && (timed || rate.within(2 * kEnoughDigits))) {
    figure.gbps = rate.value * part / printed_part;
    if (row.cpu_time && op != Op::alltoallv) figure.time_us = kilobytes * printed_part / rate.value;
  }
  if (!(figure.gbps > 0) || !std::isfinite(figure.gbps)) figure.gbps = kUnknown;
  if (!std::isfinite(figure.time_us)) figure.time_us = kUnknown;
  const double derived = figure.gbps * factor_of(row, evidence, op, figure.ranks);
  const bool printed = timing.busbw.low() > 0 && timing.busbw.within(std::isnan(derived) ? 0.05 : kEnoughDigits);
  figure.busbw_gbps = printed ? timing.busbw.value : derived;
}

}  // namespace

Benchmark::Benchmark(Sink& sink, const Options& options, std::int64_t line)
    : sink_(&sink), options_(options), run_(&sink.begin(Tool::nccl_tests, line)) {}

void Benchmark::note(EventKind kind, std::int64_t line, std::string_view text) { sink_->note(*run_, kind, line, text); }

void Benchmark::remark(std::int64_t line, const std::string& text) {
  if (remarked_.insert(text).second) note(EventKind::remark, line, text);
}

void Benchmark::add_device(std::int64_t rank, std::int64_t group, Device device, std::string_view address) {
  if (rank >= kMaxRanks) refuse_ranks();
  device.pci = lowercase(address);
  if (std::count(address.begin(), address.end(), ':') == 2 && address.find('.') == std::string_view::npos)
    device.pci += ".0";
  if (rank == 0) processes_.push_back(device.host);
  if (std::ssize(processes_) > kMaxRanks) refuse_ranks();
  on_host_[device.host].try_emplace(rank, device);
  const auto [seat, fresh] = seats_.try_emplace(rank, Seat{device, group});
  const Device& first = seat->second.device;
  if (fresh) ++group_sizes_[group];
  if (first.host != device.host || first.number != device.number || first.pci != device.pci) seats_clash_ = true;
}

std::int64_t Benchmark::listed_ranks() const {
  if (seats_.empty()) return -1;
  return group_sizes_.size() > 1 ? group_sizes_.at(seats_.begin()->second.group) : seats_.rbegin()->first + 1;
}

void Benchmark::add_row(const Row& row) {
  if (row.placements == 0) return;
  // The ranks of an alltoallv move different amounts, and its rate is that of the busiest.
  const auto stated = settings.named ? settings.named : settings.commanded ? settings.commanded : options_.collective;
  if (stated != Op::alltoallv && !adds_up(row)) {
    note(EventKind::unread, row.line, kDoesNotAddUp);
    return;
  }
  if (row.shares() > kMaxRanks) refuse_ranks();
  rows_.push_back(row);
}

void Benchmark::out_of_bounds(std::int64_t line, std::int64_t count, bool failed) {
  if (count > 0) {
    note(EventKind::wrong_data, line, fmt::format("nccl-tests found wrong data in {} of its checks.", count));
  } else if (failed) {
    note(EventKind::wrong_data, line, "nccl-tests found wrong data.");
  }
}

void Benchmark::below_threshold(std::int64_t line) {
  remark(line, "The average bus bandwidth was below the threshold that was set for this run.");
}

Op Benchmark::collective(const Evidence& evidence, std::int64_t line) {
  if (settings.named) return *settings.named;
  if (settings.commanded && evidence.allows(*settings.commanded)) return *settings.commanded;
  if (options_.collective) {
    if (evidence.allows(*options_.collective)) return *options_.collective;
    throw UsageError(
        fmt::format("the table at line {} cannot be of {}: its redop, root, count or busbw column says "
                    "otherwise; correct --collective, or leave it out",
                    line, name_of(*options_.collective)));
  }
  const Op op = evidence.infer(listed_ranks());
  remark(line,
         op == Op::unknown
             ? "The log does not name its collective, and the columns do not identify it; give it with --collective."
             : fmt::format("The log does not name its collective; the columns are those of {}.", name_of(op)));
  return op;
}

void Benchmark::add_figures(const Row& row, const Evidence& evidence, Op op, std::int64_t ranks) {
  const bool reduces = op == Op::unknown ? row.redop != RedOp::none : is_reduction(op);
  for (const Timing& timing : row.timings()) {
    Figure figure{.what = {.test = Test::collective,
                           .op = op,
                           .engine = Engine::nccl,
                           .dtype = row.type,
                           .redop = reduces ? row.redop : RedOp::none,
                           .in_place = timing.in_place,
                           .graph = settings.graph,
                           .bytes = row.size},
                  .ranks = static_cast<std::int32_t>(ranks),
                  .wrong_bytes = wrong_bytes_of(row, timing, reduces, ranks)};
    if (!settings.validated && figure.wrong_bytes == 0) figure.wrong_bytes = -1;
    if (timing.time_us.value > 0) (row.cpu_time ? figure.enqueue_us : figure.time_us) = timing.time_us.value;
    if (ranks == 1 && timing.in_place) {
      remark(row.line, "On one rank an in-place operation moves nothing, so those rows have a time but no rate.");
    } else if (row.size > 0) {
      set_rates(figure, row, timing, evidence);
    }
    sink_->add(*run_, figure);
  }
}

void Benchmark::end_table() {
  const auto rows = std::exchange(rows_, {});
  if (rows.empty()) return;
  const Evidence evidence(rows);
  const auto line = rows.front().line;
  const Op op = collective(evidence, line);
  const auto listed = listed_ranks();
  const auto ranks = evidence.ranks(op, listed);
  if (listed > 0 && ranks != listed) seats_missing_ = true;
  if (evidence.omits_share() && op != Op::hypercube)
    remark(line, "This algbw left out each rank's own share, and was converted to today's convention.");
  if (rows.front().cpu_time)
    remark(line,
           "The table has the time to queue an operation; its whole time is derived from algbw where that has "
           "enough digits.");
  for (const Row& row : rows) {
    const auto timings = row.timings();
    if (op != Op::alltoallv && !adds_up(row)) {
      note(EventKind::unread, row.line, kDoesNotAddUp);
    } else if (std::all_of(timings.begin(), timings.end(),
                           [&](const Timing& t) { return bus_rate_agrees(t, evidence); })) {
      add_figures(row, evidence, op, ranks);
    } else {
      note(EventKind::unread, row.line, "This row's busbw does not follow from its algbw as in the rest of the table.");
    }
  }
}

void Benchmark::end() {
  end_table();
  if (seats_.empty()) return;
  if (group_sizes_.size() > 1)
    remark(run_->line, fmt::format("The ranks ran in {} groups, and each time is a mean over the groups, which can "
                                   "hide a slow one.",
                                   group_sizes_.size()));
  // Part of a list would pin the figures of many nodes on a few.
  if (seats_missing_ || seats_.rbegin()->first + 1 != std::ssize(seats_)) {
    remark(run_->line, "The device list is not that of all the ranks, so the figures are not tied to any node.");
  } else if (on_host_.size() > 1 && on_host_.size() * processes_.size() <= kMostMixedPlaces &&
             std::all_of(on_host_.begin(), on_host_.end(),
                         [&](const auto& host) { return host.second.size() == seats_.size(); })) {
    for (auto& [host, devices] : on_host_) {
      for (auto& [rank, device] : devices) run_->devices.push_back(std::move(device));
    }
    run_->processes = std::move(processes_);
  } else if (seats_clash_) {
    remark(run_->line, "Several GPUs are listed for one rank, so the figures are not tied to any of them.");
  } else {
    for (auto& [rank, seat] : seats_) run_->devices.push_back(std::move(seat.device));
  }
}

}  // namespace fabricvet::import::nccl
