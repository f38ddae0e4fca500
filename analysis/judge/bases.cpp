// The readings that need no statistics: against hardware floors, the criteria, and each row's own status.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/floors.hpp"
#include "judge/reading.hpp"

namespace fabricvet::judge {
namespace {

/// For the NIC that NCCL used, or else the rank's own. Where it used several, one's rate is still a floor.
std::optional<Floor> floor_at(const Docket& docket, int rank, const std::string& used) {
  const Nic* nic = docket.find_nic(docket.layout().node_of(rank), split(used, '+').front());
  if (nic == nullptr && used.empty()) nic = docket.nic_of(rank);
  return nic == nullptr ? std::nullopt : nic_floor(*nic, docket.rank(rank));
}

std::optional<Floor> floor_of(const Docket& docket, const Measurement& row) {
  const Task& task = row.task;
  if (task.what.test == Test::host) return host_floor(docket.rank(task.src));
  if (task.what.test == Test::p2p) {
    // Below this time the start-up cost alone would put a healthy NVLink near its floor.
    constexpr double kShortestUs = 150;
    if (row.time_us < kShortestUs) return std::nullopt;
    return nvlink_floor(docket.rank(task.src), docket.rank(task.dst),
                        find_link(docket.inventory(), task.src, task.dst));
  }
  if (task.what.test != Test::net || task.what.engine != Engine::nccl || row.time_us < 1000) return std::nullopt;
  const std::optional<Floor> from = floor_at(docket, task.src, row.src_nic);
  const std::optional<Floor> to = floor_at(docket, task.dst, row.dst_nic);
  if (!from || !to) return std::nullopt;
  return from->warn_gbps < to->warn_gbps ? from : to;
}

}  // namespace

std::vector<Reading> against_hardware(const Docket& docket) {
  std::vector<Reading> readings;
  if (docket.run().source == Source::cpu) return readings;
  for (const std::size_t index : docket.current()) {
    if (docket.steadiness(index) != Steadiness::plain) continue;
    const Measurement& row = docket.row(index);
    if (const std::optional<Floor> floor = floor_of(docket, row)) {
      readings.push_back(
          {index, row.gbps, floor->warn_gbps, row.gbps / floor->warn_gbps, 1, floor->fail_gbps / floor->warn_gbps});
    }
  }
  return readings;
}

std::vector<Reading> against_criteria(const Docket& docket, std::vector<std::string>& gaps) {
  std::vector<Reading> readings;
  if (docket.run().share_gpu) {
    if (!docket.criteria().limits.empty())
      gaps.emplace_back("the criteria's limits cannot be held against a shared GPU");
    return readings;
  }
  for (const Limit& limit : docket.criteria().limits) {
    const std::vector<std::size_t> rows = selected_rows(docket.run(), limit);
    for (const Bound& bound : limit.bounds) {
      const std::size_t before = readings.size();
      for (const std::size_t index : rows) {
        const double measured = docket.row(index).*bound.figure;
        if (!docket.is_current(index) || std::isnan(measured)) continue;
        const double ratio = bound.is_minimum ? measured / bound.value : bound.value / measured;
        readings.push_back({index, measured, bound.value, std::isnan(ratio) ? 1 : ratio, 1, 1, &limit, &bound});
      }
      if (readings.size() > before) continue;
      gaps.push_back(fmt::format("the limit at line {} of the criteria matches no figure: {}", limit.line, limit.text));
      break;
    }
  }
  return readings;
}

std::vector<Reading> by_status(const Docket& docket) {
  const std::vector<Measurement>& rows = docket.run().measurements;
  const auto failed = [](const Measurement& row) { return row.status > Status::skipped || row.wrong_bytes > 0; };
  std::vector<Reading> readings;
  if (std::none_of(rows.begin(), rows.end(), failed)) return readings;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (rows[index].status == Status::skipped && !failed(rows[index])) continue;
    readings.push_back({.row = index, .ratio = failed(rows[index]) ? 0.0 : 1.0, .warn_below = 1, .fail_below = 1});
  }
  return readings;
}

}  // namespace fabricvet::judge
