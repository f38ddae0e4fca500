#pragma once

// What GPUs and links can do by their specifications, in GB/s one way. docs/judging.md gives the sources.

#include <cstdint>
#include <string_view>

#include "model/hardware.hpp"

namespace fabricvet {

/// NaN for an unknown generation or width.
double pcie_line_gbps(int gen, int width);

/// What the device and its slot together can do, or the device alone where the slot is unknown.
double pcie_capable_gbps(const PcieLink& link);

/// The links' product, whether or not they are up. NaN where it is unknown, as is the next.
double c2c_line_gbps(const Rank& gpu);

/// Of a copy inside the GPU, which reads and writes each byte.
double local_copy_line_gbps(const Rank& gpu);

/// Whether the path above the device is known to be able to carry all that the device can.
bool slot_matches_device(const PcieLink& link);

enum class Mount : std::uint8_t {
  card,   ///< Its NVLinks, if it has any, need an optional bridge.
  mesh,   ///< A module on a board that joins some pairs.
  board,  ///< A module on a board that joins all pairs: through switches, or directly if it holds four.
  tray,   ///< A module in a rack's tray. All its NVLinks lead to the rack's switches.
};

struct GpuSpec {
  std::string_view family;  ///< A whole word of the model's name.
  std::string_view form;    ///< The start of another word, or empty.
  int nvlinks;
  double gbps_per_nvlink;
  Mount mount;
  int pcie_gen;  ///< 0 where the host link is another, or often narrower.
  int pcie_lanes = 16;

  /// Whether it is a card whose bridges join just two. Those with more than twelve links have bridges for four too.
  [[nodiscard]] bool is_bridged_in_pairs() const { return mount == Mount::card && nvlinks > 0 && nvlinks <= 12; }
  /// Whether its board's NVSwitches are managed through a NIC, as Blackwell's are.
  [[nodiscard]] bool has_managing_nic() const { return mount == Mount::board && family.starts_with('b'); }
};

/// The first compute capability with bulk copies (TMA) and NVLink multicast (NVLS).
inline constexpr int kHopper = 90;

/// Null for a model that is not in the table.
const GpuSpec* spec_of(std::string_view model);

/// Whether the model is a module, as opposed to a card. Those always have NVLink, though a virtual machine may hide it.
bool is_module(std::string_view model);

/// What is faster between two such GPUs has gone over NVLink.
double fastest_pcie_gbps(const GpuSpec* spec);

}  // namespace fabricvet
