#include "judge/floors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "model/measurement.hpp"

namespace fabricvet::judge {
namespace {

// A PCIe link with half its lanes, or a generation down, stays under half of its line rate.
constexpr double kFailShare = 0.5;
constexpr double kNvlinkFailShare = 0.6;

// GB/s for each lane of generations 1 to 6, after line coding.
constexpr std::array kLaneGbps{0.25, 0.5, 0.985, 1.969, 3.938, 7.563};

// The first match counts. B300 can do PCIe 6, but its hosts cannot.
constexpr std::array kGpus{
    GpuSpec{"p100", "sxm", 4, 20, Mount::mesh, 3},   GpuSpec{"p100", "", 0, 0, Mount::card, 3},
    GpuSpec{"v100", "sxm3", 6, 25, Mount::board, 3}, GpuSpec{"v100", "sxm", 6, 25, Mount::mesh, 3},
    GpuSpec{"v100", "", 0, 0, Mount::card, 3},       GpuSpec{"gv100", "", 4, 25, Mount::card, 3},
    GpuSpec{"titan", "rtx", 2, 25, Mount::card, 3},  GpuSpec{"a100", "sxm", 12, 25, Mount::board, 4},
    GpuSpec{"a100", "", 12, 25, Mount::card, 4},     GpuSpec{"a800", "sxm", 8, 25, Mount::board, 4},
    GpuSpec{"a800", "", 8, 25, Mount::card, 4},      GpuSpec{"a30", "", 4, 25, Mount::card, 4},
    GpuSpec{"a40", "", 4, 14.06, Mount::card, 4},    GpuSpec{"a6000", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"a5000", "", 4, 14.06, Mount::card, 4},  GpuSpec{"3090", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"a10", "", 0, 0, Mount::card, 4},        GpuSpec{"l40", "", 0, 0, Mount::card, 4},
    GpuSpec{"l40s", "", 0, 0, Mount::card, 4},       GpuSpec{"4090", "", 0, 0, Mount::card, 4},
    GpuSpec{"5090", "", 0, 0, Mount::card, 5},       GpuSpec{"h100", "pcie", 12, 25, Mount::card, 5},
    GpuSpec{"h100", "nvl", 12, 25, Mount::card, 5},  GpuSpec{"h100", "", 18, 25, Mount::board, 5},
    GpuSpec{"h800", "pcie", 8, 25, Mount::card, 5},  GpuSpec{"h800", "nvl", 8, 25, Mount::card, 5},
    GpuSpec{"h800", "", 8, 25, Mount::board, 5},     GpuSpec{"h20", "", 18, 25, Mount::board, 5},
    GpuSpec{"h200", "nvl", 18, 25, Mount::card, 5},  GpuSpec{"h200", "", 18, 25, Mount::board, 5},
    GpuSpec{"gh200", "", 18, 25, Mount::card, 0},    GpuSpec{"b200", "", 18, 50, Mount::board, 5},
    GpuSpec{"b300", "", 18, 50, Mount::board, 5},    GpuSpec{"gb200", "", 18, 50, Mount::board, 0},
    GpuSpec{"gb300", "", 18, 50, Mount::card, 0},
};

int lower_of(int device, int slot) { return slot > 0 ? std::min(device, slot) : device; }

}  // namespace

double pcie_line_gbps(int gen, int width) {
  if (gen < 1 || gen > std::ssize(kLaneGbps) || width < 1) return kUnknown;
  return kLaneGbps.at(gen - 1) * width;
}

double pcie_capable_gbps(const PcieLink& link) {
  return pcie_line_gbps(lower_of(link.device_gen, link.slot_gen), lower_of(link.device_width, link.slot_width));
}

bool slot_matches_device(const PcieLink& link) {
  return link.device_gen > 0 && link.slot_gen >= link.device_gen && link.slot_width >= link.device_width;
}

const GpuSpec* spec_of(std::string_view model) {
  std::string name = " " + lowercase(model) + " ";
  std::replace(name.begin(), name.end(), '-', ' ');
  const auto has = [&](std::string_view word, const char* end) {
    return name.find(" " + std::string(word) + end) != std::string::npos;
  };
  const auto* found = std::find_if(kGpus.begin(), kGpus.end(),
                                   [&](const GpuSpec& spec) { return has(spec.family, " ") && has(spec.form, ""); });
  return found == kGpus.end() ? nullptr : found;
}

std::optional<Floor> host_floor(const Rank& rank) {
  const double line = pcie_capable_gbps(rank.pcie);
  if (rank.c2c || std::isnan(line)) return std::nullopt;
  return Floor{kWarnShare * line, slot_matches_device(rank.pcie) ? kFailShare * line : 0};
}

std::optional<Floor> nvlink_floor(const Rank& from, const Rank& to, const PeerLink* link) {
  const GpuSpec* spec = spec_of(from.model);
  if (spec == nullptr || from.model != to.model || link == nullptr || link->nvlinks <= 0) return std::nullopt;
  // Through switches a pair should have all of a GPU's links, however many are up.
  const double line = spec->gbps_per_nvlink * (from.nvswitch ? spec->nvlinks : std::min(link->nvlinks, spec->nvlinks));
  if (line <= 0) return std::nullopt;
  return Floor{kWarnShare * line, kNvlinkFailShare * line};
}

std::optional<Floor> presumed_host_floor(std::string_view model) {
  const GpuSpec* spec = spec_of(model);
  if (spec == nullptr || spec->pcie_gen == 0) return std::nullopt;
  // The CUDA sample does not bind itself near the GPU, and healthy hosts give it as little as 61%.
  return Floor{0.6 * pcie_line_gbps(spec->pcie_gen, 16), 0};
}

std::optional<Floor> presumed_nvlink_floor(std::string_view model, int gpus) {
  const GpuSpec* spec = spec_of(model);
  if (spec == nullptr || spec->mount != Mount::board) return std::nullopt;
  // Four GPUs may be a whole board without switches, on which each spreads its links over three others.
  const double line = spec->gbps_per_nvlink * spec->nvlinks / (gpus > 4 ? 1 : 3);
  // Short copies at cold clocks reach under 60% of a healthy link.
  return Floor{kFailShare * line, 0};
}

double fastest_pcie_gbps(std::string_view model) {
  const GpuSpec* spec = spec_of(model);
  return pcie_line_gbps(spec != nullptr && spec->pcie_gen > 0 ? spec->pcie_gen : 5, 16);
}

std::optional<Floor> presumed_peer_floor(std::string_view model, double gbps) {
  const GpuSpec* spec = spec_of(model);
  // Bridges for two cards take all their links. Cards with more than twelve also have bridges for four.
  if (spec != nullptr && spec->mount == Mount::card && spec->nvlinks <= 12 && gbps > fastest_pcie_gbps(model))
    return Floor{std::max(kWarnShare * spec->nvlinks * spec->gbps_per_nvlink, fastest_pcie_gbps(model)), 0};
  // Across sockets, or in a slot with four lanes, a quarter of the line rate is design.
  constexpr double kLeastShare = 0.15;
  const double least = kLeastShare * (spec != nullptr ? fastest_pcie_gbps(model) : pcie_line_gbps(3, 16));
  // To be above so low a mark proves nothing, and must not count as judged.
  if (gbps >= least) return std::nullopt;
  return Floor{least, 0};
}

std::optional<Floor> nic_floor(const Nic& nic, const Rank& rank) {
  if (!nic.rdma || nic.rate_gbit <= 0) return std::nullopt;
  const double port = nic.rate_gbit / 8.0;
  // std::fmin passes over what is unknown.
  const double line =
      std::fmin(port, std::fmin(pcie_capable_gbps(nic.pcie), rank.c2c ? port : pcie_capable_gbps(rank.pcie)));
  // The link between two sockets may be slower than the port, and so may a slot that is hidden.
  if (nic.numa >= 0 && rank.numa >= 0 && nic.numa != rank.numa) return Floor{kWarnShare * line, 0};
  const auto hidden = [](const PcieLink& link) {
    return link.slot_gen > 0 ? kUnknown : pcie_line_gbps(link.gen, link.width);
  };
  const double certain = std::fmin(line, std::fmin(hidden(nic.pcie), rank.c2c ? kUnknown : hidden(rank.pcie)));
  return Floor{kWarnShare * line, kFailShare * certain};
}

}  // namespace fabricvet::judge
