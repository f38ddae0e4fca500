#include "sim/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "model/units.hpp"
#include "sim/design.hpp"
#include "sim/random.hpp"

namespace fabricvet::sim {
namespace {

constexpr int kLanes = 16;
constexpr int kCpusPerGpu = 12;
constexpr Counter kCleanCounter{.before = 0};

using LinkCounts = std::array<std::array<int, kMostGpus>, kMostGpus>;

/// By Site and GPU: as much of the faults' factors as one node's link states show.
using Shown = std::array<std::array<double, kMostGpus>, static_cast<std::size_t>(Site::nic) + 1>;

double shown_of(const Shown& shown, Site site, int gpu) { return shown.at(static_cast<std::size_t>(site)).at(gpu); }

Shown shown_factors(const Cluster& cluster, int node) {
  constexpr double kLeastFactor = 1e-6;
  Shown shown{};
  for (auto& factors : shown) factors.fill(1);
  for (const Fault& fault : cluster.faults) {
    if (!fault.visible || !cluster.strikes(fault, node)) continue;
    const Site site = fault.rack ? Site::nvlink : fault.part;
    const int sharers = fault.part == Site::nic ? design_of(cluster.node_type).gpus_per_nic : 1;
    for (int gpu = 0; gpu < kMostGpus; ++gpu) {
      double& factor = shown.at(static_cast<std::size_t>(site)).at(gpu);
      if (fault.gpu == kAll || fault.gpu / sharers == gpu / sharers)
        factor = std::max(kLeastFactor, factor * fault.factor);
    }
  }
  return shown;
}

std::string random_uuid(Random random) {
  const std::string hex = fmt::format("{:016x}", random.bits()) + fmt::format("{:016x}", scramble(random.bits()));
  return fmt::format("{}-{}-{}-{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 4), hex.substr(16, 4),
                     hex.substr(20));
}

struct PciPlace {
  std::string address;
  std::string path;
};

/// Each PCIe switch hangs under a root port of its own, and has a port for each of its GPUs and NICs.
PciPlace pci_place(const Design& design, int gpu, bool nic) {
  const int root = 0x10 + gpu / design.gpus_per_switch * design.gpus_per_switch * 0x1c;
  const int port = gpu % design.gpus_per_switch * 2 + (nic ? 1 : 0);
  return {fmt::format("0000:{:02x}:00.0", root + 3 + port),
          fmt::format("pci0000:{0:02x}/0000:{0:02x}:01.0/0000:{1:02x}:00.0/0000:{2:02x}:{3:02x}.0", root, root + 1,
                      root + 2, port)};
}

/// A link trains down by halves: first its lanes, then its generation.
PcieLink trained_link(int gen, double factor) {
  const int halvings = factor < 1 ? std::max(1, static_cast<int>(std::lround(-std::log2(factor)))) : 0;
  const int of_lanes = std::min(halvings, 4);
  return {.gen = std::max(1, gen - (halvings - of_lanes)),
          .width = kLanes / (1 << of_lanes),
          .device_gen = gen,
          .device_width = kLanes,
          .slot_gen = gen,
          .slot_width = kLanes};
}

int negotiated_gbit(int nominal, double factor) {
  if (factor >= 1) return nominal;
  const auto distance = [&](int rate) { return std::abs(std::log(rate / (nominal * factor))); };
  int best = 10;
  for (const int rate : {25, 40, 50, 100, 200}) {
    if (rate < nominal && distance(rate) < distance(best)) best = rate;
  }
  return best;
}

int nvlinks_left(int nominal, double factor) {
  if (factor >= 1 || nominal == 0) return nominal;
  return std::clamp(static_cast<int>(std::lround(nominal * factor)), 1, nominal - 1);
}

int links_of_gpu(const LinkCounts& counts, int gpu) {
  int sum = 0;
  for (const int count : counts.at(gpu)) sum += count;
  return sum;
}

/// A link of the mesh that is down is down at both its ends. Double links lose theirs first.
LinkCounts mesh_links(const Design& design, const std::array<int, kMostGpus>& left) {
  LinkCounts counts{};
  for (int a = 0; a < kMostGpus; ++a) {
    for (int b = 0; b < kMostGpus; ++b) counts.at(a).at(b) = nvlinks_between(design, a, b);
  }
  for (int gpu = 0; gpu < kMostGpus; ++gpu) {
    auto& row = counts.at(gpu);
    while (links_of_gpu(counts, gpu) > left.at(gpu)) {
      const auto peer = std::max_element(row.begin(), row.end()) - row.begin();
      --row.at(peer);
      --counts.at(peer).at(gpu);
    }
  }
  return counts;
}

/// For the node whose ranks were added last.
void add_nvlinks(Inventory& inventory, const Design& design, const Shown& shown) {
  const int first = static_cast<int>(inventory.ranks.size()) - design.gpus;
  const bool mesh = design.wiring == Wiring::cube_mesh;
  std::array<int, kMostGpus> left{};
  for (int gpu = 0; gpu < kMostGpus; ++gpu) {
    left.at(gpu) = nvlinks_left(design.nvlinks, shown_of(shown, Site::nvlink, gpu));
  }
  const LinkCounts counts = mesh ? mesh_links(design, left) : LinkCounts{};
  for (int a = 0; a < design.gpus; ++a) {
    inventory.ranks[first + a].nvlinks = mesh ? links_of_gpu(counts, a) : left.at(a);
    for (int b = 0; b < design.gpus; ++b) {
      if (a == b) continue;
      inventory.links.push_back({.from = first + a,
                                 .to = first + b,
                                 .peer_access = true,
                                 .nvlinks = mesh ? counts.at(a).at(b) : std::min(left.at(a), left.at(b))});
    }
  }
}

Node described_node(const Cluster& cluster, int node) {
  return {.name = node_name(node),
          .leaf = cluster.wiring == Cabling::tor ? leaf_name(cluster.leaf_of(node * cluster.gpus())) : "",
          .block = cluster.racks() > 0 ? rack_name(cluster.rack_of(node)) : "",
          .boot_id = random_uuid(Random(cluster.seed, Stream::identity, node)),
          .kernel = "6.8.0-60-generic",
          .driver = "570.148.08",
          .cuda = "12.8",
          .nccl = cluster.racks() > 0 && !cluster.old_nccl ? "2.30.7" : "2.27.7",
          .iommu = "passthrough",
          .acs = "off",
          .memlock = std::numeric_limits<std::int64_t>::max(),
          .memory_nodes = "0-1",
          .pci_gpus = cluster.gpus(),
          .free_memory = 960 * kGiB,
          .free_shared_memory = 480 * kGiB,
          .imex_channels = cluster.racks() > 0 ? "0" : ""};
}

Rank described_rank(const Cluster& cluster, const Shown& shown, int node, int gpu) {
  const Design& design = design_of(cluster.node_type);
  const PciPlace place = pci_place(design, gpu, false);
  return {.node = node,
          .gpu = gpu,
          .model = std::string(design.model),
          .uuid = "GPU-" + random_uuid(Random(cluster.seed, Stream::identity, node, gpu)),
          .pci = place.address,
          .pci_path = place.path,
          .cpus = fmt::format("{}-{}", gpu * kCpusPerGpu, (gpu + 1) * kCpusPerGpu - 1),
          .cpu_count = kCpusPerGpu,
          .numa = gpu / (design.gpus / kSockets),
          .memory_numa = gpu / (design.gpus / kSockets),
          .compute_capability = design.compute_capability,
          .free_device_memory = design.memory_gib * kGiB,
          .idle_sm_mhz = 210,
          .warm_sm_mhz = design.sm_mhz,
          .warm_up_ms = 200,
          .vbios = std::string(design.vbios),
          .nic = nic_name(design, gpu),
          .pcie = trained_link(design.pcie_gen, shown_of(shown, Site::pcie, gpu)),
          .nvswitch = design.wiring == Wiring::nvswitch,
          .pcie_replays = kCleanCounter,
          .nvlink_errors = design.nvlinks > 0 ? kCleanCounter : Counter{},
          .ecc_errors = kCleanCounter,
          .memory_mhz = design.mem_mhz,
          .memory_bus_bits = design.memory_bus_bits};
}

/// What a rack's tray has that other nodes lack.
void describe_tray(const Cluster& cluster, const Shown& shown, Rank& rank) {
  constexpr std::int64_t kHealthyMask = 0x11aa;
  constexpr std::int64_t kDegradedMask = 0x11a9;
  constexpr int kTraysBelowSwitches = 8;
  constexpr int kSwitchTrays = 9;
  const Design& design = design_of(cluster.node_type);
  const int rack = cluster.rack_of(rank.node);
  const int tray = rank.node % design.nodes_per_rack;
  rank.domain = {.uuid = random_uuid(Random(cluster.seed, Stream::identity, Stream::rack, rack, 0)),
                 .clique = 32766,
                 .state = FabricState::completed,
                 .status = 0,
                 .health_mask = shown_of(shown, Site::nvlink, rank.gpu) < 1 ? kDegradedMask : kHealthyMask,
                 .chassis = fmt::format("18210250{:05}", rack + 1),
                 .slot = 1 + tray + (tray < kTraysBelowSwitches ? 0 : kSwitchTrays),
                 .tray = tray,
                 .mnnvl = cluster.old_nccl ? Mnnvl::on : Mnnvl::switched};
  rank.c2c = true;
  rank.c2c_links = design.c2c_links;
  rank.c2c_links_up = nvlinks_left(design.c2c_links, shown_of(shown, Site::pcie, rank.gpu));
  rank.c2c_link_mbps = 44712;
}

Nic described_nic(const Cluster& cluster, const Shown& shown, int node, int gpu) {
  const Design& design = design_of(cluster.node_type);
  const PciPlace place = pci_place(design, gpu, true);
  return {.node = node,
          .gpu = gpu,
          .name = nic_name(design, gpu),
          .pci = place.address,
          .pci_path = place.path,
          .state = "up",
          .firmware = std::string(design.nic_firmware),
          .leaf = cluster.wiring == Cabling::rail ? leaf_name(cluster.leaf_of(node * design.gpus + gpu)) : "",
          .numa = gpu / (design.gpus / kSockets),
          .rate_gbit = negotiated_gbit(design.nic_gbit, shown_of(shown, Site::nic, gpu)),
          .rdma = true,
          .pcie = trained_link(design.pcie_gen, 1),
          .errors = kCleanCounter,
          .link_downs = kCleanCounter,
          .role = PortRole::fabric,
          .card = std::string(design.nic_card),
          .mtu = 4096,
          .link_layer = cluster.routing == Routing::ecmp ? "Ethernet" : "InfiniBand"};
}

/// A function of the card that manages the NVSwitches. It looks like a NIC, on the PCIe switch of that GPU.
Nic other_port(const Design& design, int node, int gpu, int port) {
  const PciPlace place = pci_place(design, gpu, true);
  return {.node = node,
          .gpu = gpu,
          .name = "mlx5_" + std::to_string(design.gpus + port),
          .pci = fmt::format("{}01.{}", place.address.substr(0, place.address.rfind(':') + 1), port),
          .pci_path = place.path,
          .state = "up",
          .firmware = std::string(design.nic_firmware),
          .numa = gpu / (design.gpus / kSockets),
          .rate_gbit = 100,
          .rdma = true,
          .pcie = {.gen = 3, .width = 2, .device_gen = 3, .device_width = 2, .slot_gen = 3, .slot_width = 2},
          .errors = kCleanCounter,
          .link_downs = kCleanCounter,
          .card = std::string(design.nic_card),
          .link_layer = "InfiniBand"};
}

/// As a switch map would list them.
void add_cables(const Cluster& cluster, Inventory& inventory) {
  const auto at_switch = [](std::string name, int port) {
    return CableEnd{DeviceKind::fabric_switch, std::move(name), std::to_string(port)};
  };
  std::vector<int> ports(cluster.leaves());
  for (const Nic& nic : inventory.nics) {
    if (nic.role != PortRole::fabric) continue;
    const int leaf = cluster.leaf_of(nic.node * cluster.gpus() + nic.gpu);
    inventory.cables.push_back({{DeviceKind::host, node_name(nic.node), nic.name},
                                at_switch(leaf_name(leaf), cluster.spines + ++ports[leaf])});
  }
  for (int leaf = 0; cluster.leaves() > 1 && leaf < cluster.leaves(); ++leaf) {
    for (int spine = 0; spine < cluster.spines; ++spine)
      inventory.cables.push_back({at_switch(leaf_name(leaf), spine + 1), at_switch(spine_name(spine), leaf + 1)});
  }
}

}  // namespace

std::string node_name(int node) { return fmt::format("node{:04}", node + 1); }
std::string leaf_name(int leaf) { return fmt::format("leaf{:02}", leaf + 1); }
std::string spine_name(int spine) { return fmt::format("spine{:02}", spine + 1); }
std::string rack_name(int rack) { return fmt::format("rack{:02}", rack + 1); }
std::string nic_name(const Design& design, int gpu) { return "mlx5_" + std::to_string(gpu / design.gpus_per_nic); }

Inventory inventory_of(const Cluster& cluster) {
  const Design& design = design_of(cluster.node_type);
  Inventory inventory;
  for (int node = 0; node < cluster.nodes; ++node) {
    inventory.nodes.push_back(described_node(cluster, node));
    const Shown shown = shown_factors(cluster, node);
    for (int gpu = 0; gpu < design.gpus; ++gpu) {
      inventory.ranks.push_back(described_rank(cluster, shown, node, gpu));
      if (cluster.racks() > 0) describe_tray(cluster, shown, inventory.ranks.back());
      if (gpu % design.gpus_per_nic == 0) inventory.nics.push_back(described_nic(cluster, shown, node, gpu));
      for (int port = 0; gpu == (design.gpus / kSockets) && port < design.other_ports; ++port)
        inventory.nics.push_back(other_port(design, node, gpu, port));
    }
    add_nvlinks(inventory, design, shown);
  }
  add_cables(cluster, inventory);
  return inventory;
}

}  // namespace fabricvet::sim
