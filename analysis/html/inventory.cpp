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

}  // namespace

Json logs_of(const Run& run) {
  constexpr std::size_t kMostLogs = 500;
  std::vector<std::vector<const LogEvent*>> events(run.logs.size());
  std::vector<bool> troubled(run.logs.size());
  for (const LogEvent& event : run.log_events) {
    events.at(event.log).push_back(&event);
    if (event.kind != EventKind::remark) troubled[event.log] = true;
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
        {{"file", log.file},
         {"line", log.line},
         {"tool", name_of(log.tool)},
         {"version", log.version},
         {"nodes", log.node < 0 ? report::world_name(run, log.group) : run.inventory.nodes.at(log.node).name},
         {"notes", std::move(notes)}});
  }
  return {{"count", run.logs.size()}, {"list", std::move(list)}};
}

Json nodes_of(const judge::RunIndex& indexed) {
  Json nodes = Json::array();
  for (const Node& node : indexed.inventory().nodes) {
    Json devices = Json::array();
    for (const int index : indexed.layout().on_node(static_cast<int>(nodes.size()))) {
      const Rank& rank = indexed.rank(index);
      const Nic* nic = indexed.machine().nic_of(index);
      std::vector<std::string_view> names;
      for (const Nic* own : indexed.machine().own_nics(index)) names.emplace_back(own->name);
      devices.push_back({index, rank.gpu, rank.fault.empty() ? rank.model : rank.fault, rank.uuid, link_text(rank.pcie),
                         known(rank.nvlinks), fmt::to_string(fmt::join(names, "+")),
                         nic == nullptr ? "" : port_text(*nic)});
    }
    nodes.push_back({{"name", node.name},
                     {"leaf", indexed.machine().leaves_of(static_cast<int>(nodes.size()))},
                     {"devices", std::move(devices)}});
  }
  return nodes;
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
