#include "model/specs.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "model/measurement.hpp"
#include "model/names.hpp"

namespace fabricvet {
namespace {

// GB/s for each lane of generations 1 to 6, after line coding.
constexpr std::array kLaneGbps{0.25, 0.5, 0.985, 1.969, 3.938, 7.563};

constexpr GpuSpec pcie_card(std::string_view family, int gen, int lanes = 16, std::string_view form = "") {
  return {family, form, 0, 0, Mount::card, gen, lanes};
}

// The first match counts. B300 can do PCIe 6, but its hosts cannot. T4 and L4 are also made for slots of eight lanes.
constexpr std::array kGpus{
    pcie_card("laptop", 0),
    GpuSpec{"p100", "sxm", 4, 20, Mount::mesh, 3},
    GpuSpec{"p100", "", 0, 0, Mount::card, 3},
    GpuSpec{"v100", "sxm3", 6, 25, Mount::board, 3},
    GpuSpec{"v100", "sxm", 6, 25, Mount::mesh, 3},
    GpuSpec{"v100", "", 0, 0, Mount::card, 3},
    GpuSpec{"gv100", "", 4, 25, Mount::card, 3},
    GpuSpec{"titan", "rtx", 2, 25, Mount::card, 3},
    GpuSpec{"a100", "sxm", 12, 25, Mount::board, 4},
    GpuSpec{"a100", "", 12, 25, Mount::card, 4},
    GpuSpec{"a800", "sxm", 8, 25, Mount::board, 4},
    GpuSpec{"a800", "", 8, 25, Mount::card, 4},
    GpuSpec{"a30", "", 4, 25, Mount::card, 4},
    GpuSpec{"a40", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"a6000", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"a5000", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"3090", "", 4, 14.06, Mount::card, 4},
    GpuSpec{"a10", "", 0, 0, Mount::card, 4},
    GpuSpec{"l40", "", 0, 0, Mount::card, 4},
    GpuSpec{"l40s", "", 0, 0, Mount::card, 4},
    GpuSpec{"4090", "", 0, 0, Mount::card, 4},
    GpuSpec{"5090", "", 0, 0, Mount::card, 5},
    GpuSpec{"h100", "pcie", 12, 25, Mount::card, 5},
    GpuSpec{"h100", "nvl", 12, 25, Mount::card, 5},
    GpuSpec{"h100", "", 18, 25, Mount::board, 5},
    GpuSpec{"h800", "pcie", 8, 25, Mount::card, 5},
    GpuSpec{"h800", "nvl", 8, 25, Mount::card, 5},
    GpuSpec{"h800", "", 8, 25, Mount::board, 5},
    GpuSpec{"h20", "", 18, 25, Mount::board, 5},
    GpuSpec{"h200", "nvl", 18, 25, Mount::card, 5},
    GpuSpec{"h200", "", 18, 25, Mount::board, 5},
    GpuSpec{"gh200", "", 18, 25, Mount::card, 0},
    GpuSpec{"b100", "", 18, 50, Mount::board, 5},
    GpuSpec{"b200", "", 18, 50, Mount::board, 5},
    GpuSpec{"b300", "", 18, 50, Mount::board, 5},
    GpuSpec{"gb200", "", 18, 50, Mount::tray, 0},
    GpuSpec{"gb300", "", 18, 50, Mount::tray, 0},
    pcie_card("1080", 3),
    pcie_card("p40", 3),
    pcie_card("t4", 3, 8),
    pcie_card("3050", 4, 8),
    pcie_card("3060", 4),
    pcie_card("3070", 4),
    pcie_card("3080", 4),
    pcie_card("4060", 4, 8),
    pcie_card("4070", 4),
    pcie_card("4080", 4),
    pcie_card("5050", 5, 8),
    pcie_card("5060", 5, 8),
    pcie_card("5070", 5),
    pcie_card("5080", 5),
    pcie_card("a4000", 4),
    pcie_card("l4", 4, 8),
    pcie_card("l20", 4),
    pcie_card("ada", 4, 8, "2000"),
    pcie_card("ada", 4),
    pcie_card("blackwell", 5, 16, "6000"),
    pcie_card("blackwell", 5, 16, "5000"),
    pcie_card("blackwell", 5, 8),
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

double c2c_line_gbps(const Rank& gpu) {
  return gpu.c2c_links > 0 && gpu.c2c_link_mbps > 0 ? gpu.c2c_links * (gpu.c2c_link_mbps / 1e3) : kUnknown;
}

double local_copy_line_gbps(const Rank& gpu) {
  // The memory moves data on both edges of its clock, and the copy needs it twice.
  return gpu.memory_mhz > 0 && gpu.memory_bus_bits > 0 && !gpu.mig ? gpu.memory_mhz / 1e3 * gpu.memory_bus_bits / 8
                                                                   : kUnknown;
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

bool is_module(std::string_view model) {
  const GpuSpec* spec = spec_of(model);
  return spec != nullptr ? spec->mount != Mount::card : model.find("SXM") != std::string_view::npos;
}

double fastest_pcie_gbps(const GpuSpec* spec) {
  return spec != nullptr && spec->pcie_gen > 0 ? pcie_line_gbps(spec->pcie_gen, spec->pcie_lanes)
                                               : pcie_line_gbps(5, 16);
}

}  // namespace fabricvet
