#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cabling/rules.hpp"
#include "fabric/identity.hpp"
#include "fabric/rates.hpp"
#include "html/sections.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::html {
namespace {

/// A node on a leaf.
struct Attachment {
  std::string leaf;
  std::int32_t node = 0;
  std::string rail;  ///< "rail 3", or in a dump the port's name.

  auto operator<=>(const Attachment&) const = default;
};

/// The cables of one rate between two switches.
struct Bundle {
  std::string lower;
  std::string upper;
  std::string rate;

  auto operator<=>(const Bundle&) const = default;
};

Json bundles_of(std::span<const Cable> cables, const fabric::Switches& switches, Columns& columns) {
  std::map<Bundle, std::int32_t> counts;
  for (const Cable& cable : cables) {
    if (!cable.a.is_switch() || !cable.b.is_switch()) continue;
    const bool rises = switches.find(cable.a.device)->tier <= switches.find(cable.b.device)->tier;
    std::int32_t& count = counts[{(rises ? cable.a : cable.b).device, (rises ? cable.b : cable.a).device,
                                  cable.rate_gbit > 0 ? fabric::name_of_rate(cable) : ""}];
    if (!cable.a.port.empty() || !cable.b.port.empty()) ++count;
  }
  return {{"count", counts.size()},
          {"lower", columns.add(counts, [](const auto& each) { return each.first.lower; })},
          {"upper", columns.add(counts, [](const auto& each) { return each.first.upper; })},
          {"rate", columns.add(counts, [](const auto& each) { return each.first.rate; })},
          {"cables", columns.add(counts, [](const auto& each) { return each.second; })}};
}

Json faults_of(const cabling::Faults& faults) {
  Json list = Json::array();
  for (const cabling::Fault& fault : faults) {
    std::set<std::string> switches;
    std::set<std::string> nodes;
    std::set<std::pair<std::string, std::string>> cables;
    for (const cabling::Work& work : fault.work) {
      for (const CableEnd* end : {&work.at, &work.found, &work.wanted}) {
        if (end->device.empty()) continue;
        (end->is_switch() ? switches : nodes).insert(end->device);
        if (end != &work.at) cables.emplace(work.at.device, end->device);
      }
    }
    Json ends = Json::array();
    for (const auto& [from, to] : cables) ends.push_back(Json::array({from, to}));
    list.push_back({{"code", name_of(fault.code)},
                    {"severity", name_of(fault.severity)},
                    {"subject", fault.subject},
                    {"text", fault.text},
                    {"switches", switches},
                    {"nodes", nodes},
                    {"cables", std::move(ends)}});
  }
  return list;
}

Json fabric_from(std::span<const Cable> cables, const fabric::Switches& switches,
                 const std::set<Attachment>& attachments, const cabling::Faults& faults, Columns& columns) {
  std::map<std::string, std::pair<std::int32_t, std::string>> places;  // Each switch's tier and rack.
  for (const Attachment& each : attachments) places[each.leaf];
  for (const fabric::Switch& each : switches.all()) places[each.name()] = {each.tier, each.end->place};
  return {{"switches",
           {{"count", places.size()},
            {"name", columns.add(places, [](const auto& each) { return each.first; })},
            {"tier", columns.add(places, [](const auto& each) { return each.second.first; })},
            {"place", columns.add(places, [](const auto& each) { return each.second.second; })}}},
          {"attachments",
           {{"count", attachments.size()},
            {"leaf", columns.add(attachments, &Attachment::leaf)},
            {"node", columns.add(attachments, &Attachment::node)},
            {"rail", columns.add(attachments, &Attachment::rail)}}},
          {"bundles", bundles_of(cables, switches, columns)},
          {"faults", faults_of(faults)},
          {"uplinks", Json::array()}};
}

Json rate_of(const UplinkRate& rate) {
  return {{"leaf", rate.leaf}, {"gbps", rounded(rate.gbps)}, {"design", rounded(rate.design_gbps)}};
}

}  // namespace

Json fabric_of(const judge::RunIndex& indexed, const Verdict& verdict, Columns& columns) {
  const Inventory& inventory = indexed.inventory();
  const topology::Machine& machine = indexed.machine();
  std::set<Attachment> attachments;
  const auto attach = [&](const std::string& leaf, int rank) {
    attachments.insert({leaf, indexed.rank(rank).node, fmt::format("rail {}", indexed.layout().rail_of(rank))});
  };
  for (int rank = 0; rank < indexed.layout().ranks(); ++rank) {
    if (const int leaf = machine.leaf_of(rank); leaf >= 0) attach(machine.leaves()[leaf], rank);
  }
  for (const Nic& nic : inventory.nics) {
    if (!nic.leaf.empty() && machine.is_tested(nic)) attach(nic.leaf, machine.driver_of(nic));
  }
  const fabric::Switches switches(inventory.cables);
  // The judge passes over a description that is of another cluster.
  cabling::Faults faults = cabling::faults_without_plan(inventory.cables, switches);
  std::erase_if(faults, [&](const cabling::Fault& fault) {
    return std::ranges::count(verdict.findings, name_of(fault.code), &Finding::code) == 0;
  });
  Json data = fabric_from(inventory.cables, switches, attachments, faults, columns);
  for (const UplinkRate& rate : verdict.uplinks) data["uplinks"].push_back(rate_of(rate));
  if (!verdict.uplinks.empty()) data["bisection"] = rate_of(verdict.bisection);
  return data;
}

Json fabric_of(const fabric::Description& dump, const cabling::Audit& audit, Columns& columns) {
  std::map<std::string, std::string> racks;  // By node.
  for (const Cable& cable : dump.cables) {
    if (!cable.a.is_switch() && !cable.a.device.empty()) racks.try_emplace(cable.a.device, cable.a.place);
  }
  for (const fabric::BlockMember& member : dump.blocks) racks[member.node] = member.block;
  std::map<std::string_view, std::int32_t> indices;
  for (const auto& [node, rack] : racks) indices.emplace(node, std::ssize(indices));
  std::set<Attachment> attachments;
  for (const Cable& cable : dump.cables) {
    if (!cable.a.is_switch() && !cable.a.device.empty() && cable.b.is_switch())
      attachments.insert({cable.b.device, indices.at(cable.a.device), cable.a.port});
  }
  Json data = fabric_from(dump.cables, fabric::Switches(dump.cables), attachments, audit.faults, columns);
  data["nodes"] = {{"count", racks.size()},
                   {"name", columns.add(racks, [](const auto& each) { return each.first; })},
                   {"rack", columns.add(racks, [](const auto& each) { return each.second; })}};
  return data;
}

}  // namespace fabricvet::html
