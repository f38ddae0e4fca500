#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "html/sections.hpp"
#include "model/hostlist.hpp"
#include "report/figures.hpp"

namespace fabricvet::html {
namespace {

std::string known(std::int64_t value) { return value < 0 ? "" : std::to_string(value); }

std::string link_text(const PcieLink& link) {
  return link.gen > 0 && link.width > 0 ? fmt::format("Gen{} x{}", link.gen, link.width) : "";
}

std::string port_text(const Nic& nic) {
  return nic.rate_gbit > 0 ? fmt::format("{}, {} Gb/s", nic.state, nic.rate_gbit) : nic.state;
}

/// What it ran at, and what it can do if that is more.
std::string link_state(const PcieLink& link) {
  const std::string state = link_text(link);
  const bool reduced = link.gen < link.device_gen || link.width < link.device_width;
  return state.empty() || !reduced ? state : fmt::format("{} of Gen{} x{}", state, link.device_gen, link.device_width);
}

/// Those of the counters that rose: "pcie_replays +12".
std::string rises_of(const auto& part, const auto& counters) {
  std::vector<std::string> rises;
  for (const auto& [name, member] : counters) {
    if (const std::int64_t rise = (part.*member).rise(); rise > 0) rises.push_back(fmt::format("{} +{}", name, rise));
  }
  return fmt::to_string(fmt::join(rises, ", "));
}

/// For a GPU without switches: "2 to GPU 1, 1 to GPU 3".
std::string nvlink_peers_of(const judge::RunIndex& indexed, int rank) {
  if (indexed.rank(rank).nvswitch) return {};
  std::vector<std::string> peers;
  for (const int peer : indexed.layout().on_node(indexed.rank(rank).node)) {
    const PeerLink* link = find_link(indexed.inventory(), rank, peer);
    if (link != nullptr && link->nvlinks > 0)
      peers.push_back(fmt::format("{} to GPU {}", link->nvlinks, indexed.rank(peer).gpu));
  }
  return fmt::to_string(fmt::join(peers, ", "));
}

Json nodes_of(const judge::RunIndex& indexed, Columns& columns) {
  const Inventory& inventory = indexed.inventory();
  std::vector<std::string> racks;
  for (const Node& node : inventory.nodes) racks.push_back(node.block);
  for (int rack = 0; rack < indexed.layout().racks(); ++rack) {
    const std::vector<int>& ranks = indexed.layout().in_rack(rack);
    const std::string name = name_of_rack(inventory, ranks);
    for (const int rank : ranks) racks[indexed.rank(rank).node] = name;
  }
  Json table{{"count", inventory.nodes.size()}, {"rack", columns.add(racks)}};
  for (const auto& [name, member] :
       {std::pair("name", &Node::name), std::pair("product", &Node::product), std::pair("serial", &Node::serial),
        std::pair("bios", &Node::bios), std::pair("kernel", &Node::kernel), std::pair("driver", &Node::driver),
        std::pair("nccl", &Node::nccl)})
    table[name] = columns.add(inventory.nodes, member);
  return table;
}

Json ranks_of(const judge::RunIndex& indexed, Columns& columns) {
  const std::vector<Rank>& ranks = indexed.inventory().ranks;
  std::vector<int> indices(ranks.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto port_of = [&](int rank) {
    const Nic* nic = indexed.machine().nic_of(rank);
    return nic == nullptr ? std::string() : nic->name;
  };
  Json table{
      {"count", ranks.size()},
      {"rail", columns.add(indices, [&](int rank) { return indexed.layout().rail_of(rank); })},
      {"port", columns.add(indices, port_of)},
      {"peers", columns.add(indices, [&](int rank) { return nvlink_peers_of(indexed, rank); })},
      {"bridge",
       columns.add(ranks, [](const Rank& each) { return std::string(topology::pcie_switch_of(each.pci_path)); })},
      {"link", columns.add(ranks, [](const Rank& each) { return each.c2c ? "C2C" : link_state(each.pcie); })},
      {"nvswitch", columns.add(ranks, [](const Rank& each) { return each.nvswitch ? 1 : 0; })},
      {"rises", columns.add(ranks, [](const Rank& each) { return rises_of(each, kGpuCounters); })}};
  for (const auto& [name, member] :
       {std::pair("node", &Rank::node), std::pair("gpu", &Rank::gpu), std::pair("numa", &Rank::numa),
        std::pair("nvlinks", &Rank::nvlinks), std::pair("module", &Rank::module_id)})
    table[name] = columns.add(ranks, member);
  for (const auto& [name, member] :
       {std::pair("model", &Rank::model), std::pair("uuid", &Rank::uuid), std::pair("pci", &Rank::pci),
        std::pair("serial", &Rank::serial), std::pair("slot", &Rank::slot), std::pair("fault", &Rank::fault),
        std::pair("xids", &Rank::xids)})
    table[name] = columns.add(ranks, member);
  return table;
}

Json ports_of(const judge::RunIndex& indexed, Columns& columns) {
  const std::vector<Nic>& nics = indexed.inventory().nics;
  const topology::Machine& machine = indexed.machine();
  Json table{
      {"count", nics.size()},
      {"node", columns.add(nics, &Nic::node)},
      {"numa", columns.add(nics, &Nic::numa)},
      {"gpu", columns.add(nics, [&](const Nic& nic) { return machine.gpu_of(nic); })},
      {"fabric", columns.add(nics, [&](const Nic& nic) { return machine.is_fabric(nic) ? 1 : 0; })},
      {"state", columns.add(nics, port_text)},
      {"bridge", columns.add(nics, [](const Nic& nic) { return std::string(topology::pcie_switch_of(nic.pci_path)); })},
      {"link", columns.add(nics, [](const Nic& nic) { return link_state(nic.pcie); })},
      {"rises", columns.add(nics, [](const Nic& nic) { return rises_of(nic, kPortCounters); })}};
  for (const auto& [name, member] :
       {std::pair("name", &Nic::name), std::pair("pci", &Nic::pci), std::pair("guid", &Nic::guid),
        std::pair("serial", &Nic::serial), std::pair("slot", &Nic::slot), std::pair("firmware", &Nic::firmware),
        std::pair("leaf", &Nic::leaf), std::pair("leafPort", &Nic::leaf_port)})
    table[name] = columns.add(nics, member);
  return table;
}

}  // namespace

Json logs_of(const Run& run, const Verdict& verdict) {
  constexpr std::size_t kMostLogs = 500;
  std::vector<std::vector<const LogEvent*>> events(run.logs.size());
  std::vector<bool> troubled(run.logs.size());
  for (const LogEvent& event : run.log_events) {
    events.at(event.log).push_back(&event);
    if (event.kind != EventKind::remark) troubled[event.log] = true;
  }
  for (const Finding& finding : verdict.findings) {
    for (const int log : finding.logs) troubled.at(log) = true;
  }
  std::vector<std::size_t> order(run.logs.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](std::size_t index) -> bool { return troubled[index]; });
  order.resize(std::min(order.size(), kMostLogs));
  Json list = Json::array();
  for (const std::size_t index : order) {
    const Log& log = run.logs[index];
    Json notes = Json::array();
    for (const LogEvent* event : events[index])
      notes.push_back(fmt::format("Line {}, {}: {}", event->line, name_of(event->kind), event->text));
    list.push_back(
        {{"index", index},
         {"file", log.file},
         {"line", log.line},
         {"tool", name_of(log.tool)},
         {"version", log.version},
         {"nodes", log.node < 0 ? report::world_name(run, log.group) : run.inventory.nodes.at(log.node).name},
         {"notes", std::move(notes)}});
  }
  return {{"count", run.logs.size()}, {"list", std::move(list)}};
}

Json parts_of(const judge::RunIndex& indexed, Columns& columns) {
  return {{"nodes", nodes_of(indexed, columns)},
          {"ranks", ranks_of(indexed, columns)},
          {"ports", ports_of(indexed, columns)}};
}

Json properties_of(const Inventory& inventory) {
  std::map<std::string, std::map<std::string, std::set<std::string>>> properties;
  const auto add = [&](const char* property, const std::string& value, const Node& node) {
    if (!value.empty()) properties[property][value].insert(node.name);
  };
  for (const Node& node : inventory.nodes) {
    add("Kernel", node.kernel, node);
    add("Driver", node.driver, node);
    add("CUDA", node.cuda, node);
    add("NCCL", node.nccl, node);
    add("IOMMU", node.iommu, node);
    add("ACS", node.acs, node);
    add("Slurm block", node.block, node);
  }
  for (const Rank& rank : inventory.ranks) {
    const Node& node = inventory.nodes.at(rank.node);
    add("GPU model", rank.model, node);
    add("GPU VBIOS", rank.vbios, node);
    add("GPU PCIe link", link_text(rank.pcie), node);
    add("GPU NVLinks up", known(rank.nvlinks), node);
  }
  for (const Nic& nic : inventory.nics) {
    const Node& node = inventory.nodes.at(nic.node);
    add("NIC firmware", nic.firmware, node);
    add("NIC port", port_text(nic), node);
    add("NIC PCIe link", link_text(nic.pcie), node);
  }
  Json list = Json::array();
  for (const auto& [property, values] : properties) {
    Json each = Json::array();
    for (const auto& [value, nodes] : values) {
      each.push_back(
          {{"value", value}, {"count", nodes.size()}, {"nodes", compress_hostlist({nodes.begin(), nodes.end()})}});
    }
    list.push_back({{"name", property}, {"values", std::move(each)}});
  }
  return list;
}

}  // namespace fabricvet::html
