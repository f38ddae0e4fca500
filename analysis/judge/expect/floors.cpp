#include "judge/expect/floors.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "judge/expect/expect.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {
namespace {

using thresholds::kFloorFail;
using thresholds::kFloorWarn;

/// Where only the model is known, a link warns where a known one would fail: its host may be slower by design.
Floor presumed(double line_gbps) { return {line_gbps, kFloorFail * line_gbps, 0}; }

std::optional<Floor> memory_floor(double line_gbps) {
  if (!(line_gbps > 0)) return std::nullopt;
  return Floor{line_gbps, (1 - thresholds::kMemoryFloor.warn) * line_gbps,
               (1 - thresholds::kMemoryFloor.fail) * line_gbps};
}

std::optional<Floor> host_floor(const Rank& rank, const GpuSpec* spec) {
  if (rank.c2c) return memory_floor(c2c_line_gbps(rank));
  if (const double line = pcie_capable_gbps(rank.pcie); line > 0) {
    return Floor{line, kFloorWarn * line, slot_matches_device(rank.pcie) ? kFloorFail * line : 0};
  }
  if (spec == nullptr || spec->pcie_gen == 0) return std::nullopt;
  return presumed(fastest_pcie_gbps(spec));
}

/// Of so many NVLinks, or else of all that the model has.
std::optional<Floor> floor_of_links(const GpuSpec* spec, int links = INT_MAX) {
  if (spec == nullptr || spec->nvlinks == 0) return std::nullopt;
  const double line = spec->gbps_per_nvlink * std::min(links, spec->nvlinks);
  return Floor{line, kFloorWarn * line, thresholds::kNvlinkFloorFail * line};
}

std::optional<Floor> pair_floor(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  const Rank& source = machine.rank(task.src);
  const GpuSpec* spec = machine.spec(task.src);
  const GpuSpec* other = machine.spec(task.dst);
  const bool direct = task.what.route != Route::staged;
  if (direct && machine.presumes_nvlink(task.src, task.dst))
    return presumed(presumed_nvlink_gbps(spec, machine.layout().on_node(source.node).size()));
  if (source.nvlinks >= 0 && (!direct || spec != other)) return std::nullopt;
  if (source.nvlinks >= 0) return nvlink_floor(spec, source, find_link(machine.inventory(), task.src, task.dst));
  // A bridge for two cards takes all their links.
  if (machine.over_nvlink(task) && spec != nullptr && spec == other && spec->is_bridged_in_pairs()) {
    const double line = spec->nvlinks * spec->gbps_per_nvlink;
    return Floor{line, kFloorWarn * line, 0};
  }
  const auto own_link = [](const GpuSpec* of) {
    return of != nullptr && (of->pcie_gen > 0 || of->nvlinks > 0) ? fastest_pcie_gbps(of) : pcie_line_gbps(3, 16);
  };
  const double line = std::min(own_link(spec), own_link(other));
  // To be above so low a mark proves nothing, and must not count as judged.
  if (row.gbps >= thresholds::kPeerCopyFloor * line) return std::nullopt;
  return Floor{line, thresholds::kPeerCopyFloor * line, 0};
}

/// The least of both ports' rates and what their PCIe paths can carry.
std::optional<Floor> verbs_floor(const topology::Machine& machine, const Task& task) {
  double line = HUGE_VAL;
  bool near = true;
  for (const End end : {task.end(true), task.end(false)}) {
    const Nic& nic = machine.inventory().nics[end.port];
    const Rank& rank = machine.rank(end.rank);
    if (nic.rate_gbit <= 0) return std::nullopt;
    const bool on_gpu = task.what.memory == Memory::device;
    const double to_gpu = rank.c2c ? c2c_line_gbps(rank) : pcie_capable_gbps(rank.pcie);
    const double pcie = std::fmin(topology::nic_pcie_gbps(nic), on_gpu ? to_gpu : kUnknown);
    line = std::fmin(std::min(line, nic.rate_gbit / 8.0), thresholds::kPciePayloadShare * pcie);
    // A virtual machine may hide that the GPU is far from the port.
    near = near && (on_gpu ? rank.c2c || topology::nearness(rank, nic).shares_switch()
                           : nic.numa < 0 || rank.memory_numa == nic.numa);
  }
  return near ? Floor{line, thresholds::kVerbsFloorWarn * line, kFloorFail * line} : presumed(line);
}

std::optional<Floor> floor_of(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  if (task.what.test == Test::host) return host_floor(machine.rank(task.src), machine.spec(task.src));
  if (row.time_us < (task.what.engine == Engine::nccl ? thresholds::kShortestNcclUs : thresholds::kShortestCopyUs))
    return std::nullopt;
  if (task.what.engine == Engine::verbs) return verbs_floor(machine, task);
  if (task.what.test == Test::local) return memory_floor(local_copy_line_gbps(machine.rank(task.src)));
  if (task.what.test == Test::p2p) return pair_floor(machine, row);
  if (task.what.test == Test::rack) return floor_of_links(machine.spec(task.src));
  return lacks_channels(machine, row) ? std::nullopt : net_floor(machine, row);
}

}  // namespace

std::optional<Floor> nvlink_floor(const GpuSpec* spec, const Rank& from, const PeerLink* link) {
  if (link == nullptr || link->nvlinks <= 0) return std::nullopt;
  // Through switches a pair should have all of a GPU's links, however many are up.
  return from.nvswitch ? floor_of_links(spec) : floor_of_links(spec, link->nvlinks);
}

double presumed_nvlink_gbps(const GpuSpec* spec, std::size_t gpus) {
  if (spec == nullptr || spec->mount < Mount::board) return kUnknown;
  // Four GPUs may be a whole board without switches, on which each spreads its links over three others.
  return spec->gbps_per_nvlink * spec->nvlinks / (gpus > 4 || spec->mount == Mount::tray ? 1 : 3);
}

std::optional<Floor> nic_floor(const topology::PortUse& use, const Rank& rank, bool by_gpudirect) {
  const double ports = topology::line_gbps_of(use.nics);
  if (!use.known || use.borrowed || std::isnan(ports)) return std::nullopt;
  // std::fmin passes over what is unknown.
  const double line = std::fmin(ports, rank.c2c ? c2c_line_gbps(rank) : pcie_capable_gbps(rank.pcie));
  // The link between two sockets may be slower than the port, and so may host memory, and a slot that is hidden.
  if (use.far || !(by_gpudirect || use.gpudirect)) return presumed(line);
  const double certain =
      rank.c2c || rank.pcie.slot_gen > 0 ? line : std::fmin(line, pcie_line_gbps(rank.pcie.gen, rank.pcie.width));
  return Floor{line, kFloorWarn * line, kFloorFail * certain};
}

std::optional<Floor> net_floor(const topology::Machine& machine, const Measurement& row) {
  const Task& task = row.task;
  if (task.what.test != Test::net || task.what.engine != Engine::nccl || !topology::went_by_network(row))
    return std::nullopt;
  const auto floor_at = [&](bool source) {
    return nic_floor(machine.port_use(row, source), machine.rank(source ? task.src : task.dst),
                     topology::has_gpudirect(row, source));
  };
  const std::optional<Floor> from = floor_at(true);
  const std::optional<Floor> to = floor_at(false);
  if (!from || !to) return std::nullopt;
  return Floor{std::min(from->line_gbps, to->line_gbps), std::min(from->warn_gbps, to->warn_gbps),
               std::min(from->fail_gbps, to->fail_gbps)};
}

bool has_few_channels(const topology::Machine& machine, const Measurement& row) {
  if (row.channels <= 0) return false;
  const std::optional<Floor> floor = net_floor(machine, row);
  return floor && row.channels * thresholds::kNetChannelGbps < floor->warn_gbps;
}

bool lacks_channels(const topology::Machine& machine, const Measurement& row) {
  return has_few_channels(machine, row) && row.gbps >= kFloorFail * row.channels * thresholds::kNetChannelGbps &&
         row.gbps < net_floor(machine, row).value_or(Floor{}).line_gbps * kFloorWarn;
}

Readings against_floors(const RunIndex& index) {
  Readings readings;
  for (const std::size_t row : index.figures()) {
    const bool staged =
        index.steadiness(row) == Steadiness::uneven && is_only_staged(index.inventory(), index.task(row));
    if (index.steadiness(row) != Steadiness::plain && !staged) continue;
    if (index.run().source == Source::cpu && index.task(row).what.engine != Engine::verbs) continue;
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
