#pragma once

// Which ports are of the fabric, and which GPU each serves. That goes by place and card, never by state or name, so a
// dead port keeps its role and its GPU.

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "model/inventory.hpp"

namespace fabricvet::topology {

/// Higher is nearer.
struct Nearness {
  int bridges = 0;  ///< Those that the two have in common, with their root complex.
  int numa = 0;     ///< 1 if they are on the same NUMA node, -1 if on different ones, 0 if unknown.

  auto operator<=>(const Nearness&) const = default;

  /// A root complex, its port, and the switch's upstream port.
  [[nodiscard]] bool shares_switch() const { return bridges >= 3; }
  /// As coarse as NCCL's choice of a NIC.
  [[nodiscard]] Nearness coarse() const { return {int{shares_switch()}, numa}; }
};

Nearness nearness(const Rank& gpu, const Nic& nic);

/// By default NCCL uses it inside a PCIe switch, and over C2C. A virtual machine hides its switches, and is taken to
/// have them, except that AWS shows them wherever EFA can use them.
bool allows_gpudirect(const Rank& gpu, const Nic& nic);

/// Why a verbs transfer through the port cannot use the GPU's memory; empty if it can.
std::string why_no_gpudirect(const Rank& gpu, const Nic& nic);

/// The same for the ports of one card.
std::string_view card_of(const Nic& nic);

struct PortTies {
  std::vector<PortRole> roles;  ///< By NIC, as is the next.
  std::vector<int> gpus;        ///< As Nic::gpu. The job need not hold it.
  std::vector<int> first_nics;  ///< By rank, as is the next: Rank::nic as an index into Inventory::nics, or -1.
  std::vector<int> nic_groups;
};

/// GPUs that are equally near the same ports share them out in PCI order. A node that lacks a GPU or a port of like
/// nodes is tied as they are. Each node's NICs must be in PCI order.
PortTies tie_ports(const Inventory& inventory);

/// Writes the ties into the inventory, for those who read the results file with tools of their own.
void record_port_ties(Inventory& inventory);

}  // namespace fabricvet::topology
