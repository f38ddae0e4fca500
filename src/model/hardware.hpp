#pragma once

// The parts of a cluster, as a rank can see them without root. See Case for how "unknown" is written.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include "model/names.hpp"
#include "model/nvlink_domain.hpp"

namespace fabricvet {

/// The PCIe link above a GPU or NIC.
struct PcieLink {
  std::int32_t gen = -1;  ///< What it ran at under load: an idle link slows down.
  std::int32_t width = -1;
  std::int32_t device_gen = -1;  ///< What the device can do.
  std::int32_t device_width = -1;
  /// What the narrowest link between the device and the root complex can do, the device aside. Unknown where that path
  /// is hidden, as in most virtual machines.
  std::int32_t slot_gen = -1;
  std::int32_t slot_width = -1;
  std::string narrow_bridge;  ///< A bridge further up whose link had fewer lanes than both its ends can do.

  static void fields(auto& self, auto&& visit) {
    visit("pcie_gen", self.gen, "");
    visit("pcie_width", self.width, "lanes");
    visit("pcie_device_gen", self.device_gen, "");
    visit("pcie_device_width", self.device_width, "lanes");
    visit("pcie_slot_gen", self.slot_gen, "");
    visit("pcie_slot_width", self.slot_width, "lanes");
    visit("pcie_narrow_bridge", self.narrow_bridge, "");
  }
};

/// An error counter, read before the first round and after the last.
struct Counter {
  std::int64_t before = -1;
  std::int64_t after = -1;

  [[nodiscard]] std::int64_t rise() const { return before >= 0 && after > before ? after - before : 0; }
};

struct Node {
  std::string name;     ///< Slurm's name for it, else the host name.
  std::string leaf;     ///< Its leaf switch.
  std::string block;    ///< Slurm's block that holds it, which is often an NVLink domain and says nothing of switches.
  std::string boot_id;  ///< The same for nodes that are containers or namespaces of one machine.
  std::string kernel;
  std::string driver;
  std::string cuda;  ///< The newest CUDA version that the driver supports.
  std::string nccl;
  std::string iommu;  ///< "off", "passthrough" or "translated".
  std::string acs;  ///< "on" if a bridge above a GPU redirects peer traffic, else "off". Mostly only root can read it.
  std::int64_t memlock = -1;      ///< The ranks' limit on locked memory; the largest int64 if there is none.
  std::string memory_nodes;       ///< The NUMA nodes that the job may allocate on, as a list such as "0-1".
  std::int32_t pci_gpus = -1;     ///< NVIDIA GPUs on the PCI bus, usable or not.
  std::int64_t free_memory = -1;  ///< What the job may still take: the lower of the machine's and its cgroup's.
  std::int64_t free_shared_memory = -1;
  std::int64_t open_files = -1;  ///< The ranks' limit on open files, once they have raised it.
  std::int32_t mapped = -1;      ///< 1 if the fabric description has it, 0 if not; -1 if the run has none.
  std::string product;           ///< Its maker and model, by the firmware's tables, as are the next three.
  std::string serial;            ///< Mostly only root can read it.
  std::string asset_tag;
  std::string bios;
  std::string imex_channels;  ///< The numbers of those that the job may open, as a list such as "0,2".

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name, "");
    visit("leaf", self.leaf, "");
    visit("block", self.block, "");
    visit("boot_id", self.boot_id, "");
    visit("kernel", self.kernel, "");
    visit("driver", self.driver, "");
    visit("cuda", self.cuda, "");
    visit("nccl", self.nccl, "");
    visit("iommu", self.iommu, "");
    visit("acs", self.acs, "");
    visit("memlock", self.memlock, "B");
    visit("memory_nodes", self.memory_nodes, "");
    visit("pci_gpus", self.pci_gpus, "");
    visit("free_memory", self.free_memory, "B");
    visit("free_shared_memory", self.free_shared_memory, "B");
    visit("open_files", self.open_files, "");
    visit("mapped", self.mapped, "");
    visit("product", self.product, "");
    visit("serial", self.serial, "");
    visit("asset_tag", self.asset_tag, "");
    visit("bios", self.bios, "");
    visit("imex_channels", self.imex_channels, "");
  }
};

/// An MPI rank and its GPU.
struct Rank {
  std::int32_t node = 0;  ///< An index into Inventory::nodes.
  std::int32_t gpu = 0;   ///< In the node's PCI order. The local rank on the cpu backend, or where a GPU is shared.
  std::string model;
  std::string uuid;
  std::string pci;       ///< In lower case, as sysfs has it: "0000:1b:00.0".
  std::string pci_path;  ///< The root complex and bridges above the GPU, from the top, joined by '/'.
  std::string cpus;      ///< What the rank is really bound to, as a list such as "0-11,96-107".
  std::int32_t cpu_count = -1;
  std::int32_t numa = -1;                ///< The NUMA node nearest to the GPU.
  std::int32_t memory_numa = -1;         ///< Where the rank's host memory really lies.
  std::int32_t compute_capability = -1;  ///< 90 for 9.0.
  std::int64_t free_device_memory = -1;
  std::int32_t idle_sm_mhz = -1;  ///< The SM clock before the rank put any work on the GPU, and after its warm-up.
  std::int32_t warm_sm_mhz = -1;
  std::int32_t warm_up_ms = -1;
  bool mig = false;
  std::string fault;  ///< Why the rank has no usable GPU; empty if it has one. Such a rank takes part in no task.
  std::string vbios;
  std::string nic;  ///< The first of its own ports, or the one that it borrows. Nic::gpu gives the others.
  PcieLink pcie;
  bool c2c = false;           ///< The host is reached over NVLink-C2C, so the PCIe link says nothing.
  std::int32_t nvlinks = -1;  ///< How many are up.
  bool nvswitch = false;      ///< They lead to switches, not to other GPUs.
  Counter pcie_replays;
  Counter nvlink_errors;      ///< CRC errors and replays of all its links.
  Counter ecc_errors;         ///< Uncorrected ones.
  Counter nvlink_recoveries;  ///< Those of the errors that cost a packet or a retraining: all but CRC errors.
  Counter c2c_errors;
  std::int32_t c2c_links = -1;  ///< How many it has, and how many of them are up.
  std::int32_t c2c_links_up = -1;
  std::int32_t c2c_link_mbps = -1;  ///< MB/s each way.
  std::int32_t memory_mhz = -1;     ///< The peak clock of its own memory.
  std::int32_t memory_bus_bits = -1;
  std::int32_t rail = -1;  ///< Where it is unknown, the n-th GPU of each node is on rail n.
  /// The same for the GPUs of a node that are equally near the same NICs, if they and the NICs are several.
  std::int32_t nic_group = -1;
  std::string no_gpudirect;  ///< Why its RDMA ports cannot register its memory; empty if they can, or none was tried.
  std::string serial;        ///< Of its board, as is the next.
  std::string part_number;
  std::string slot;             ///< The firmware's name for the PCI slot that holds it.
  std::int32_t module_id = -1;  ///< Its place on a baseboard or tray, as printed there.
  bool xids_watched = false;    ///< The driver agreed to report its Xid events.
  std::string xids;             ///< Each with when it was noticed, joined by ';': "79 at 2025-03-01T08:00:12Z".
  NvlinkDomain domain;
  std::int32_t multicast = -1;  ///< 1 if the driver offers the NVSwitches' multicast, which NVLS needs; else 0.

  static void fields(auto& self, auto&& visit) {
    visit("node_index", self.node, "");
    visit("gpu", self.gpu, "");
    visit("model", self.model, "");
    visit("uuid", self.uuid, "");
    visit("pci", self.pci, "");
    visit("pci_path", self.pci_path, "");
    visit("cpus", self.cpus, "");
    visit("cpu_count", self.cpu_count, "");
    visit("numa", self.numa, "");
    visit("memory_numa", self.memory_numa, "");
    visit("compute_capability", self.compute_capability, "");
    visit("free_device_memory", self.free_device_memory, "B");
    visit("idle_sm_mhz", self.idle_sm_mhz, "MHz");
    visit("warm_sm_mhz", self.warm_sm_mhz, "MHz");
    visit("warm_up_ms", self.warm_up_ms, "ms");
    visit("mig", self.mig, "");
    visit("fault", self.fault, "");
    visit("vbios", self.vbios, "");
    visit("nic", self.nic, "");
    PcieLink::fields(self.pcie, visit);
    visit("c2c", self.c2c, "");
    visit("nvlinks", self.nvlinks, "");
    visit("nvswitch", self.nvswitch, "");
    visit("pcie_replays_before", self.pcie_replays.before, "");
    visit("pcie_replays_after", self.pcie_replays.after, "");
    visit("nvlink_errors_before", self.nvlink_errors.before, "");
    visit("nvlink_errors_after", self.nvlink_errors.after, "");
    visit("ecc_errors_before", self.ecc_errors.before, "");
    visit("ecc_errors_after", self.ecc_errors.after, "");
    visit("nvlink_recoveries_before", self.nvlink_recoveries.before, "");
    visit("nvlink_recoveries_after", self.nvlink_recoveries.after, "");
    visit("c2c_errors_before", self.c2c_errors.before, "");
    visit("c2c_errors_after", self.c2c_errors.after, "");
    visit("c2c_links", self.c2c_links, "");
    visit("c2c_links_up", self.c2c_links_up, "");
    visit("c2c_link_mbps", self.c2c_link_mbps, "MB/s");
    visit("memory_mhz", self.memory_mhz, "MHz");
    visit("memory_bus_bits", self.memory_bus_bits, "bits");
    visit("rail", self.rail, "");
    visit("nic_group", self.nic_group, "");
    visit("no_gpudirect", self.no_gpudirect, "");
    visit("serial", self.serial, "");
    visit("part_number", self.part_number, "");
    visit("slot", self.slot, "");
    visit("module_id", self.module_id, "");
    visit("xids_watched", self.xids_watched, "");
    visit("xids", self.xids, "");
    NvlinkDomain::fields(self.domain, visit);
    visit("multicast", self.multicast, "");
  }
};

inline constexpr std::array kGpuCounters{
    std::pair("pcie_replays", &Rank::pcie_replays), std::pair("nvlink_errors", &Rank::nvlink_errors),
    std::pair("ecc_errors", &Rank::ecc_errors), std::pair("nvlink_recoveries", &Rank::nvlink_recoveries),
    std::pair("c2c_errors", &Rank::c2c_errors)};

/// What one rank can do with the memory of another on its node.
struct PeerLink {
  std::int32_t from = 0;
  std::int32_t to = 0;
  bool peer_access = false;
  std::int32_t nvlinks =
      -1;  ///< The links that are up between the two GPUs; through switches, those of the one with fewer.

  static void fields(auto& self, auto&& visit) {
    visit("from_rank", self.from, "");
    visit("to_rank", self.to, "");
    visit("peer_access", self.peer_access, "");
    visit("nvlinks", self.nvlinks, "");
  }
};

/// `fabric` carries the GPUs' traffic. `nvswitch` is Fabric Manager's way to the switches of an HGX B200 or B300 board.
enum class PortRole : std::uint8_t { unknown, fabric, other, nvswitch };
template <>
inline constexpr auto kNames<PortRole> = words("", "fabric", "other", "nvswitch");

/// What --nics or NCCL_IB_HCA says of a port. `named` is by its whole name, and `required` is so in --nics.
enum class PortChoice : std::uint8_t { excluded, allowed, named, required };
template <>
inline constexpr auto kNames<PortChoice> = words("excluded", "allowed", "named", "required");

/// A network port.
struct Nic {
  std::int32_t node = 0;
  std::int32_t gpu = -1;  ///< The GPU that it serves, or else the nearest, as Rank::gpu.
  std::string name;       ///< As NCCL has it: "mlx5_3" or "cxi0" for an RDMA device, else the interface.
  std::string pci;
  std::string pci_path;
  std::string state;  ///< "up", "down", or "init" for a port that no subnet manager has configured.
  std::string firmware;
  std::string leaf;  ///< The switch that this port is cabled to, if a map says so.
  std::int32_t numa = -1;
  std::int32_t rate_gbit = -1;  ///< As negotiated.
  bool rdma = false;
  PcieLink pcie;
  Counter errors;  ///< Symbol, receive and integrity errors.
  Counter link_downs;
  Counter retransmits;  ///< Packets that the transport sent again or gave up on.
  Counter sent;         ///< Bytes.
  PortRole role = PortRole::unknown;
  PortChoice choice = PortChoice::allowed;
  std::string card;        ///< The PCI vendor and device: "15b3:1021".
  bool software = false;   ///< The kernel does its RDMA, as for rxe and siw, so its speed is the CPU's.
  std::int32_t mtu = -1;   ///< Its active RDMA MTU. Known only if the verbs engine can use the port.
  std::string no_verbs;    ///< Why that engine cannot; empty if it can, or did not try.
  std::string link_layer;  ///< "InfiniBand", "Ethernet", "EFA" or "Slingshot".
  std::string guid;
  std::string saturated;  ///< The error counters that stand at their top and cannot rise, joined by '+'.
  std::string leaf_port;  ///< The port of `leaf` that it is cabled to.
  std::string serial;     ///< Of its card, as is the next. Mostly only root can read these two.
  std::string part_number;
  std::string board_id;   ///< The firmware's name for the kind of card: NVIDIA's PSID.
  std::string card_guid;  ///< The node GUID of an RDMA device, whatever its link layer.
  std::string mac;
  std::string slot;  ///< As Rank::slot.

  /// The same on like nodes, as its name need not be: the PCI address, and the number of any port but the first.
  [[nodiscard]] std::string place() const {
    return pci.empty() ? name : pci + name.substr(std::min(name.find(':'), name.size()));
  }

  static void fields(auto& self, auto&& visit) {
    visit("node_index", self.node, "");
    visit("gpu", self.gpu, "");
    visit("name", self.name, "");
    visit("pci", self.pci, "");
    visit("pci_path", self.pci_path, "");
    visit("state", self.state, "");
    visit("firmware", self.firmware, "");
    visit("leaf", self.leaf, "");
    visit("numa", self.numa, "");
    visit("rate_gbit", self.rate_gbit, "Gb/s");
    visit("rdma", self.rdma, "");
    PcieLink::fields(self.pcie, visit);
    visit("errors_before", self.errors.before, "");
    visit("errors_after", self.errors.after, "");
    visit("link_downs_before", self.link_downs.before, "");
    visit("link_downs_after", self.link_downs.after, "");
    visit("retransmits_before", self.retransmits.before, "");
    visit("retransmits_after", self.retransmits.after, "");
    visit("sent_before", self.sent.before, "B");
    visit("sent_after", self.sent.after, "B");
    visit("role", self.role, "");
    visit("choice", self.choice, "");
    visit("card", self.card, "");
    visit("software", self.software, "");
    visit("mtu", self.mtu, "B");
    visit("no_verbs", self.no_verbs, "");
    visit("link_layer", self.link_layer, "");
    visit("guid", self.guid, "");
    visit("saturated", self.saturated, "");
    visit("leaf_port", self.leaf_port, "");
    visit("serial", self.serial, "");
    visit("part_number", self.part_number, "");
    visit("board_id", self.board_id, "");
    visit("card_guid", self.card_guid, "");
    visit("mac", self.mac, "");
    visit("slot", self.slot, "");
  }
};

/// The error counters. Nic::sent is none.
inline constexpr std::array kPortCounters{std::pair("errors", &Nic::errors), std::pair("link_downs", &Nic::link_downs),
                                          std::pair("retransmits", &Nic::retransmits)};

}  // namespace fabricvet
