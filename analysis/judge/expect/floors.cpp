#include "judge/expect/floors.hpp"

#include <algorithm>
#include <cmath>

#include "judge/expect/expect.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kFloorFail;
using thresholds::kFloorWarn;

/// Where only the model is known, a link warns where a known one would fail: its host may be slower by design.
Floor presumed(double line_gbps) { return {line_gbps, kFloorFail * line_gbps, 0}; }

std::optional<Floor> host_floor(const Rank& rank, const GpuSpec* spec) {
  if (rank.c2c) return std::nullopt;
  if (const double line = pcie_capable_gbps(rank.pcie); line > 0) {
    return Floor{line, kFloorWarn * line, slot_matches_device(rank.pcie) ? kFloorFail * line : 0};
  }
  if (spec == nullptr || spec->pcie_gen == 0) return std::nullopt;
  return presumed(fastest_pcie_gbps(spec));
}

std::optional<Floor> pair_floor(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  const Rank& source = machine.rank(task.src);
  const GpuSpec* spec = machine.spec(task.src);
  if (machine.presumes_nvlink(task.src, task.dst))
    return presumed(presumed_nvlink_gbps(spec, machine.layout().on_node(source.node).size()));
  if (spec != machine.spec(task.dst)) return std::nullopt;
  if (source.nvlinks >= 0) return nvlink_floor(spec, source, find_link(machine.inventory(), task.src, task.dst));
  // A bridge for two cards takes all their links. Cards with more than twelve also have bridges for four.
  if (machine.over_nvlink(task) && spec != nullptr && spec->mount == Mount::card && spec->nvlinks > 0 &&
      spec->nvlinks <= 12) {
    const double line = spec->nvlinks * spec->gbps_per_nvlink;
    return Floor{line, kFloorWarn * line, 0};
  }
  const double line = spec != nullptr ? fastest_pcie_gbps(spec) : pcie_line_gbps(3, 16);
  // To be above so low a mark proves nothing, and must not count as judged.
  if (row.gbps >= thresholds::kPeerCopyFloor * line) return std::nullopt;
  return Floor{line, thresholds::kPeerCopyFloor * line, 0};
}

/// For the NIC that NCCL used, or else the rank's own. Where it used several, one's rate is still a floor.
std::optional<Floor> port_floor(const topology::Machine& machine, int rank, const std::string& used) {
  const Nic* nic = used.empty()
                       ? machine.nic_of(rank)
                       : machine.find_nic(machine.rank(rank).node, std::string_view(used).substr(0, used.find('+')));
  return nic == nullptr ? std::nullopt : nic_floor(*nic, machine.rank(rank));
}

std::optional<Floor> floor_of(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  if (task.what.test == Test::host) return host_floor(machine.rank(task.src), machine.spec(task.src));
  if (task.what.test == Test::p2p)
    return row.time_us < thresholds::kShortestCopyUs ? std::nullopt : pair_floor(machine, row);
  if (task.what.test != Test::net || task.what.engine != Engine::nccl || row.time_us < thresholds::kShortestNcclUs)
    return std::nullopt;
  const std::optional<Floor> from = port_floor(machine, task.src, row.src_nic);
  const std::optional<Floor> to = port_floor(machine, task.dst, row.dst_nic);
  if (!from || !to) return std::nullopt;
  return from->line_gbps < to->line_gbps ? from : to;
}

}  // namespace

std::optional<Floor> nvlink_floor(const GpuSpec* spec, const Rank& from, const PeerLink* link) {
  if (spec == nullptr || spec->nvlinks == 0 || link == nullptr || link->nvlinks <= 0) return std::nullopt;
  // Through switches a pair should have all of a GPU's links, however many are up.
  const double line = spec->gbps_per_nvlink * (from.nvswitch ? spec->nvlinks : std::min(link->nvlinks, spec->nvlinks));
  return Floor{line, kFloorWarn * line, thresholds::kNvlinkFloorFail * line};
}

double presumed_nvlink_gbps(const GpuSpec* spec, std::size_t gpus) {
  if (spec == nullptr || spec->mount != Mount::board) return kUnknown;
  // Four GPUs may be a whole board without switches, on which each spreads its links over three others.
  return spec->gbps_per_nvlink * spec->nvlinks / (gpus > 4 ? 1 : 3);
}

std::optional<Floor> nic_floor(const Nic& nic, const Rank& rank) {
  if (!nic.rdma || nic.rate_gbit <= 0) return std::nullopt;
  const double port = nic.rate_gbit / 8.0;
  // std::fmin passes over what is unknown.
  const double line =
      std::fmin(port, std::fmin(pcie_capable_gbps(nic.pcie), rank.c2c ? port : pcie_capable_gbps(rank.pcie)));
  // The link between two sockets may be slower than the port, and so may a slot that is hidden.
  if (nic.numa >= 0 && rank.numa >= 0 && nic.numa != rank.numa) return Floor{line, kFloorWarn * line, 0};
  const auto hidden = [](const PcieLink& link) {
    return link.slot_gen > 0 ? kUnknown : pcie_line_gbps(link.gen, link.width);
  };
  const double certain = std::fmin(line, std::fmin(hidden(nic.pcie), rank.c2c ? kUnknown : hidden(rank.pcie)));
  return Floor{line, kFloorWarn * line, kFloorFail * certain};
}

Readings against_floors(const RunIndex& index) {
  Readings readings;
  if (index.run().source == Source::cpu) return readings;
  for (const std::size_t row : index.figures()) {
    if (index.steadiness(row) != Steadiness::plain) continue;
    const std::optional<Floor> floor = floor_of(index.machine(), index.row(row));
    if (!floor) continue;
    Reading& reading = readings.emplace_back(reading_of(index, row, Yardstick::floor));
    reading.expected = floor->warn_gbps;
    reading.ratio = reading.measured / floor->line_gbps;
    reading.warn_below = floor->warn_gbps / floor->line_gbps;
    reading.fail_below = floor->fail_gbps / floor->line_gbps;
  }
  return readings;
}

}  // namespace fabricvet::judge
