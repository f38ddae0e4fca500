#include "report/ticket/devices.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/columns.hpp"

namespace fabricvet::report {
namespace {

constexpr const char* kNeedsRoot = "usually only root can read it: try ";
constexpr const char* kNotByDriver = "the driver gave none, or the file is older than this probe";
constexpr const char* kNotBySysfs = "sysfs does not show it";
constexpr const char* kNoTopology = "give --topology with a dump of the fabric";

std::string link_in_words(int gen, int width) {
  return gen > 0 && width > 0 ? fmt::format("{}.0 x{}", gen, width) : "";
}

void add_pcie_facts(const auto& device, std::vector<Fact>& facts) {
  facts.insert(facts.end(), {{"pcie_link", link_in_words(device.pcie.gen, device.pcie.width)},
                             {"pcie_capable", link_in_words(device.pcie.device_gen, device.pcie.device_width)},
                             {"pci_bridges", device.pci_path}});
}

std::vector<NamedCounter> counters_in(const auto& device, const auto& counters) {
  std::vector<NamedCounter> known;
  for (const auto& [name, counter] : counters) {
    if ((device.*counter).before >= 0) known.push_back({name, device.*counter});
  }
  return known;
}

Device node_device(const Node& node) {
  return {DeviceClass::node,
          node.name,
          node.name,
          {{"model", node.product, kNotBySysfs},
           {"serial", node.serial, kNeedsRoot + std::string("sudo dmidecode -s system-serial-number")},
           {"asset_tag", node.asset_tag},
           {"firmware", node.bios, kNotBySysfs},
           {"kernel", node.kernel},
           {"driver", node.driver},
           {"cuda", node.cuda},
           {"nccl", node.nccl}}};
}

std::string tray_in_words(const NvlinkDomain& domain) {
  return domain.slot < 0
             ? ""
             : fmt::format("slot {} of chassis {}", domain.slot, domain.chassis.empty() ? "?" : domain.chassis);
}

/// Its NVLink switches, of which a node can read nothing but the chassis.
Device rack_device(const std::string& name, const NvlinkDomain& domain) {
  return {DeviceClass::fabric_switch,
          name,
          "",
          {{"serial", domain.chassis, kNotByDriver}, {"uuid", domain.uuid}, {"clique", as_cell(domain.clique)}}};
}

Device gpu_device(const Inventory& inventory, int index) {
  const Rank& gpu = inventory.ranks[index];
  const std::string slot = gpu.slot.empty() ? tray_in_words(gpu.domain) : gpu.slot;
  const char* no_place = slot.empty() && gpu.module_id < 0 ? "neither the firmware nor the driver names it" : "";
  Device device{DeviceClass::gpu,
                name_of_rank(inventory, index),
                inventory.nodes[gpu.node].name,
                {{"model", gpu.model, kNotByDriver},
                 {"serial", gpu.serial, kNotByDriver},
                 {"part_number", gpu.part_number, kNotByDriver},
                 {"uuid", gpu.uuid, kNotByDriver},
                 {"pci", gpu.pci, kNotByDriver},
                 {"slot", slot, no_place},
                 {"module_id", as_cell(gpu.module_id), no_place},
                 {"firmware", gpu.vbios, kNotByDriver},
                 {"nvlinks_up", as_cell(gpu.nvlinks)}},
                counters_in(gpu, kGpuCounters)};
  add_pcie_facts(gpu, device.facts);
  return device;
}

Device port_device(const Node& node, const Nic& nic) {
  const std::string by_root =
      nic.pci.empty() ? "it is not a PCI device" : kNeedsRoot + ("sudo lspci -vv -s " + nic.pci);
  Device device{DeviceClass::port,
                fmt::format("{} {}", node.name, nic.name),
                node.name,
                {{"model", nic.card, kNotBySysfs},
                 {"serial", nic.serial, by_root},
                 {"part_number", nic.part_number, by_root},
                 {"board_id", nic.board_id},
                 {"guid", nic.guid.empty() ? nic.card_guid : nic.guid, nic.rdma ? kNotBySysfs : ""},
                 {"mac", nic.mac},
                 {"pci", nic.pci, kNotBySysfs},
                 {"slot", nic.slot, kNotBySysfs},
                 {"firmware", nic.firmware, kNotBySysfs},
                 {"switch", nic.leaf.empty() ? node.leaf : nic.leaf, kNoTopology},
                 {"switch_port", nic.leaf_port, kNoTopology},
                 {"link_layer", nic.link_layer},
                 {"state", nic.state},
                 {"rate_gbit", as_cell(nic.rate_gbit)}},
                counters_in(nic, kPortCounters)};
  add_pcie_facts(nic, device.facts);
  return device;
}

Device switch_device(const Inventory& inventory, const std::string& name) {
  CableEnd known;
  for (const Cable& cable : inventory.cables) {
    for (const CableEnd* end : {&cable.a, &cable.b}) {
      if (end->is_switch() && end->device == name && known.guid.empty()) known = *end;
    }
  }
  return {DeviceClass::fabric_switch,
          name,
          "",
          {{"model", known.model},
           {"serial", "", "it can only be read on the switch"},
           {"guid", known.guid, kNoTopology},
           {"place", known.place}}};
}

/// Of a pair, the n-th GPU and port are of the n-th node. Else all are of each.
template <class Value>
bool names_at(const Finding& finding, const std::vector<Value>& values, const Value& value, const std::string& node) {
  const bool by_ends = finding.part == PartKind::pair && values.size() == finding.nodes.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == value && (!by_ends || finding.nodes[i] == node)) return true;
  }
  return false;
}

}  // namespace

DeviceFinder::DeviceFinder(const Run& run) : run_(&run), machine_(run) {
  for (const Node& node : run.inventory.nodes) nodes_.emplace(node.name, &node - run.inventory.nodes.data());
}

std::vector<int> DeviceFinder::nodes_of(const Finding& finding) const {
  std::vector<int> nodes;
  for (const std::string& name : finding.nodes) {
    const auto found = nodes_.find(name);
    if (found != nodes_.end() && (nodes.empty() || nodes.back() != found->second)) nodes.push_back(found->second);
  }
  return nodes;
}

std::vector<int> DeviceFinder::ranks_of(const Finding& finding, int node) const {
  std::vector<int> ranks = machine_.layout().on_node(node);
  if (finding.gpus.empty() && finding.part != PartKind::nic && finding.part != PartKind::host) return ranks;
  std::erase_if(ranks, [&](int rank) {
    return !names_at(finding, finding.gpus, machine_.rank(rank).gpu, run_->inventory.nodes[node].name);
  });
  return ranks;
}

std::vector<const Nic*> DeviceFinder::ports_of(const Finding& finding, int node) const {
  std::vector<const Nic*> ports;
  const auto add = [&](const Nic* nic) {
    if (nic != nullptr && std::ranges::count(ports, nic) == 0) ports.push_back(nic);
  };
  for (const std::string& name : finding.nics) {
    if (names_at(finding, finding.nics, name, run_->inventory.nodes[node].name)) add(machine_.find_nic(node, name));
  }
  const bool of_network = finding.part == PartKind::nic || (finding.part == PartKind::pair && !lies_in_nodes(finding));
  if (!finding.nics.empty() || !of_network) return ports;
  for (const int rank : ranks_of(finding, node)) {
    for (const Nic* nic : machine_.own_nics(rank)) add(nic);
  }
  return ports;
}

std::vector<Device> DeviceFinder::devices_of(const Finding& finding) const {
  const Inventory& inventory = run_->inventory;
  const std::vector<int> nodes = nodes_of(finding);
  if (finding.part == PartKind::rack && !nodes.empty() && !machine_.layout().on_node(nodes.front()).empty())
    return {rack_device(finding.leaf, machine_.rank(machine_.layout().on_node(nodes.front()).front()).domain)};
  std::vector<Device> devices;
  devices.reserve(nodes.size());
  for (const int node : nodes) devices.push_back(node_device(inventory.nodes[node]));
  const bool of_gpus = run_->source != Source::cpu && lies_in_nodes(finding) && finding.part != PartKind::nic &&
                       finding.part != PartKind::host;
  for (const int node : nodes) {
    for (const int rank : of_gpus ? ranks_of(finding, node) : std::vector<int>())
      devices.push_back(gpu_device(inventory, rank));
    for (const Nic* nic : ports_of(finding, node)) devices.push_back(port_device(inventory.nodes[node], *nic));
  }
  if (!finding.leaf.empty()) devices.push_back(switch_device(inventory, finding.leaf));
  return devices;
}

}  // namespace fabricvet::report
