#include "measure/outcome.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "measure/clock_watch.hpp"

namespace fabricvet::measure {
namespace {

/// Both are sets of words, joined by '+'.
void unite(std::string& into, const std::string& other) {
  if (other.empty() || other == into) return;
  const std::string both = into + "+" + other;
  const std::vector<std::string_view> pieces = split(both, '+');
  std::set<std::string_view> distinct(pieces.begin(), pieces.end());
  distinct.erase("");
  into = fmt::format("{}", fmt::join(distinct, "+"));
}

void merge(Measurement& into, Measurement&& seen) {
  // Of two equal failures, the one that names a rank says more.
  const auto weight = [](const Measurement& row) {
    return std::tuple(row.status, row.fault_rank >= 0, !row.reason.empty());
  };
  if (weight(seen) > weight(into)) {
    into.status = seen.status;
    into.fault_rank = seen.fault_rank;
    into.reason = std::move(seen.reason);
  }
  if (seen.wrong_bytes >= 0) into.wrong_bytes = std::max<std::int64_t>(into.wrong_bytes, 0) + seen.wrong_bytes;
  if (!seen.samples_us.empty()) into.samples_us = std::move(seen.samples_us);
  into.ranks = std::max(into.ranks, seen.ranks);
  into.clocks_moved = into.clocks_moved || seen.clocks_moved;
  into.sm_mhz = lowest_known(into.sm_mhz, seen.sm_mhz);
  into.mem_mhz = lowest_known(into.mem_mhz, seen.mem_mhz);
  into.throttle = either_known(into.throttle, seen.throttle);
  into.channels = lowest_known(into.channels, seen.channels);
  into.enqueue_us = std::fmax(into.enqueue_us, seen.enqueue_us);
  into.p99_us = std::fmax(into.p99_us, seen.p99_us);
  for (const auto text :
       {&Measurement::transport, &Measurement::src_nic, &Measurement::dst_nic, &Measurement::src_transport,
        &Measurement::dst_transport, &Measurement::algorithm, &Measurement::protocol}) {
    unite(into.*text, seen.*text);
  }
}

/// Who of a task's members timed out, and who had nothing left to wait for.
struct Attendance {
  int waiting = 0;
  std::vector<int> idle;
  bool sampled = false;
};

/// In these collectives no rank can finish unless all take part. So if all but one wait, that one has not taken part.
/// Of two ranks that had run well until then, either may merely have had the last message.
void name_absentee(Measurement& row, const Attendance& attendance) {
  const Op op = row.task.what.op;
  const bool all_to_all =
      op == Op::all_reduce || op == Op::all_gather || op == Op::reduce_scatter || op == Op::alltoall;
  if (row.status != Status::timeout || !all_to_all || attendance.idle.size() != 1 ||
      attendance.waiting != row.ranks - 1)
    return;
  // MPI's members greet each other first, and one that reaches all the others is the healthy one.
  if (row.task.what.engine != Engine::nccl || (row.ranks == 2 && attendance.sampled)) return;
  row.fault_rank = attendance.idle.front();
  row.reason = "all other ranks waited for this one until the timeout";
}

}  // namespace

std::vector<Stall> stalls_in(const Round& round, const std::vector<Outcome>& outcomes) {
  std::map<int, Stall> longest;
  for (const Outcome& outcome : outcomes) {
    const Task& task = round.tasks.at(outcome.index);
    if (outcome.stall_s < kShortestStallSeconds || task.src < 0 || outcome.stall_s <= longest[outcome.index].seconds)
      continue;
    longest[outcome.index] = {task.what.test, task.src, task.dst, false, -outcome.stall_ago_s, outcome.stall_s};
  }
  std::vector<Stall> stalls;
  for (const auto& entry : longest) stalls.push_back(entry.second);
  return stalls;
}

RoundTime time_of(const std::vector<Outcome>& outcomes) {
  RoundTime longest;
  bool connected = false;
  for (const Outcome& outcome : outcomes) {
    if (outcome.time.total_s() > longest.total_s()) longest = outcome.time;
    connected = connected || outcome.time.connected;
  }
  longest.connected = connected;
  return longest;
}

std::vector<Measurement> join(const Round& round, std::vector<Outcome> outcomes) {
  std::vector<Measurement> rows(round.tasks.size());
  std::vector<bool> clean(rows.size(), true);
  std::vector<Attendance> attendance(rows.size());
  for (Outcome& outcome : outcomes) {
    Attendance& present = attendance.at(outcome.index);
    if (outcome.row.status == Status::timeout) ++present.waiting;
    if (outcome.row.status == Status::skipped) present.idle.push_back(outcome.rank);
    present.sampled = present.sampled || !outcome.row.samples_us.empty();
    merge(rows.at(outcome.index), std::move(outcome.row));
    if (!outcome.clean) clean[outcome.index] = false;
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Measurement& row = rows[i];
    row.task = round.tasks[i];
    name_absentee(row, attendance[i]);
    // Samples from before a failure are kept as evidence, but make no figure.
    if (row.status == Status::ok || row.status == Status::corrupt) derive_figures(row);
    row.settled = row.settled && clean[i];
    if (row.status == Status::skipped && row.reason.empty()) row.reason = "a transfer that it is tied to did not run";
    if (row.status == Status::corrupt) row.reason = fmt::format("{} wrong bytes arrived", row.wrong_bytes);
  }
  return rows;
}

}  // namespace fabricvet::measure
