#pragma once

#include <cstdint>
#include <string_view>

#include "sim/cluster.hpp"

namespace fabricvet::sim {

enum class Wiring : std::uint8_t { nvswitch, cube_mesh, pcie };

/// A healthy node of one type. Rates are GB/s of payload in one direction; a share is of the copy engine's rate.
struct Design {
  std::string_view model;
  std::string_view vbios;
  std::string_view nic_firmware;
  std::string_view nic_card;
  int gpus = kMostGpus;
  int nodes_per_rack = 0;  ///< That NVLink joins.
  int compute_capability = 0;
  int memory_gib = 0;
  int sm_mhz = 0;
  int mem_mhz = 0;
  int memory_bus_bits = 0;
  int pcie_gen = 0;
  int c2c_links = 0;        ///< They take the place of the GPU's PCIe link.
  int gpus_per_switch = 1;  ///< Behind one PCIe switch, whose uplink is as fast as one GPU's link.
  int gpus_per_nic = 1;
  int other_ports = 0;  ///< RDMA ports that are not of the fabric, such as those that manage the NVSwitches.
  Wiring wiring = Wiring::pcie;
  int nvlinks = 0;
  int nic_gbit = 0;
  int channels = 0;  ///< Of NCCL's collectives inside a node.

  double h2d = 0;
  double d2h = 0;
  double memory_read = 0;  ///< What one socket's memory gives to devices, and takes from them.
  double memory_write = 0;
  double socket_link = 0;
  double local_copy = 0;
  double nvlink = 0;  ///< All of a GPU's links.
  double nic = 0;

  double write_share = 1;  ///< Of a copy between GPUs, as is the next.
  double read_share = 0.975;
  double sm_h2d_share = 0;
  double staged_share = 0;
  double cross_socket_share = 0;  ///< Of a direct copy over PCIe.
  double ring_share = 0;          ///< A ring's busbw, of the link between GPUs.
  double nvls_share = 0;          ///< The same for all_reduce inside the switches; 0 if they cannot.
  double copy_latency_us = 0;
};

const Design& design_of(NodeType type);

/// The NVLinks between two GPUs of a healthy node; through switches, all that a GPU has.
int nvlinks_between(const Design& design, int a, int b);

}  // namespace fabricvet::sim
