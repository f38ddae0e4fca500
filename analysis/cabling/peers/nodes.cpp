// Each node's ports against those of the nodes of its kind.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "cabling/peers/hosts.hpp"
#include "fabric/identity.hpp"

namespace fabricvet::cabling {
namespace {

/// How many adapters without a host name each leaf has.
using Nameless = std::map<std::string_view, int>;

CableEnd any_port_of(const CableEnd& end) {
  CableEnd device = end;
  device.port.clear();
  return device;
}

/// Adapters are numbered as they are found, so a node with one more has other names for the rest.
bool is_named_like(const Host& host, const Pattern& pattern) {
  return std::all_of(host.cables.begin(), host.cables.end(),
                     [&](const Cable* cable) { return pattern.contains(port_of(*cable)); });
}

void check_rails(const Host& host, Faults& faults) {
  if (!is_named_like(host, *host.neighbours)) return;
  for (const Cable* cable : host.cables) {
    const CableEnd& leaf = host.neighbours->at(port_of(*cable))->b;
    if (leaf.device == cable->b.device) continue;
    faults.push_back(
        {.code = Code::off_rail,
         .severity = Severity::warn,
         .subject = fabric::name_of_end(cable->a),
         .text = fmt::format("is on {}; its neighbours' is on {}.", fabric::name_of_end(cable->b), leaf.device),
         .work = {{cable->a, cable->b, any_port_of(leaf)}}});
  }
}

/// What it means to have `own` ports, as `few` nodes do, where `many` have `usual`.
std::optional<Severity> severity_of_lack(std::size_t own, std::size_t few, std::size_t usual, std::size_t many) {
  const bool is_odd_one = many >= 2 && (few == 1 || 4 * few <= many);
  if (2 * own > usual && many >= 2) return many >= few ? Severity::fail : Severity::warn;
  if (2 * own == usual && is_odd_one) return Severity::fail;
  // Half the ports or fewer, on many nodes alike, is another kind of node.
  if (many >= few && (few == 1 || 2 * own >= usual)) return Severity::warn;
  return std::nullopt;
}

std::vector<Work> lacking_ports(const Host& host, const Pattern& full) {
  if (!is_named_like(host, full)) return {};
  std::set<std::string> own;
  for (const Cable* cable : host.cables) own.insert(port_of(*cable));
  const std::string& spelling = host.cables.front()->a.port;
  std::vector<Work> work;
  for (const auto& [port, example] : full) {
    if (own.contains(port)) continue;
    const bool spelt_alike = fabric::family_of(example->a.port) == fabric::family_of(spelling);
    Work& cable = work.emplace_back(Work{.at = {.device = host.name, .port = spelt_alike ? example->a.port : port}});
    if (const auto beside = host.neighbours->find(port); beside != host.neighbours->end())
      cable.wanted = any_port_of(beside->second->b);
  }
  return work;
}

/// Whether the leaf that the port belongs on has an adapter without a name that the node's other leaves do not match.
bool may_be_nameless(const Host& host, const Work& port, const Nameless& nameless) {
  const auto count = [&](std::string_view leaf) { return nameless.contains(leaf) ? nameless.at(leaf) : 0; };
  const int there = count(port.wanted.device);
  return there > 0 && std::any_of(host.cables.begin(), host.cables.end(), [&](const Cable* cable) {
           return cable->b.device == port.wanted.device || count(cable->b.device) < there;
         });
}

Fault lack_of(const Host& host, std::size_t usual, const Pattern& full, Severity severity, const Nameless& nameless) {
  constexpr std::size_t kMostPortsNamed = 64;
  Fault fault{.code = Code::missing_port,
              .severity = severity,
              .subject = host.name,
              .text = fmt::format("{} of {} ports", host.cables.size(), usual),
              .work = usual <= kMostPortsNamed ? lacking_ports(host, full) : std::vector<Work>{},
              .measured = static_cast<double>(host.cables.size()),
              .expected = static_cast<double>(usual)};
  std::vector<std::string> ports;
  for (const Work& port : fault.work)
    ports.push_back(port.at.port + (port.wanted.device.empty() ? "" : " on " + port.wanted.device));
  if (!ports.empty()) fault.text += fmt::format("; no {}", fmt::join(ports, ", "));
  if (!ports.empty() && std::all_of(fault.work.begin(), fault.work.end(),
                                    [&](const Work& port) { return may_be_nameless(host, port, nameless); })) {
    fault.severity = Severity::warn;
    fault.text += ", unless it is an adapter there that has no host name";
  }
  const bool neighbours_lack_it = host.group_size > 2 && host.neighbours->size() == host.cables.size();
  fault.text += neighbours_lack_it ? ". Its neighbours have no more: is a leaf absent?" : ".";
  if (fault.work.empty()) fault.work.push_back({.at = {.device = host.name}});
  return fault;
}

void check_port_counts(const std::vector<Host>& kind, bool is_family, const Nameless& nameless, Faults& faults) {
  std::map<std::size_t, std::vector<const Host*>> having;
  for (const Host& host : kind) having[host.cables.size()].push_back(&host);
  const std::vector<const Host*>* most = nullptr;  // Of the nodes with more ports than those at hand.
  Pattern full;
  for (auto at = having.rbegin(); at != having.rend(); ++at) {
    const std::size_t usual = most == nullptr ? 0 : most->front()->cables.size();
    auto severity =
        most == nullptr ? std::nullopt : severity_of_lack(at->first, at->second.size(), usual, most->size());
    // Nodes with unlike names may well be unlike.
    if (severity && !is_family && 2 * at->first <= usual) severity = Severity::warn;
    if (severity && !is_family && most->size() < 2) severity.reset();
    for (const Host* host : at->second) {
      if (severity) faults.push_back(lack_of(*host, usual, full, *severity, nameless));
    }
    if (most != nullptr && at->second.size() <= most->size()) continue;
    most = &at->second;
    full = pattern_of(*most, false);
  }
}

}  // namespace

void check_nodes(Cables cables, Faults& faults) {
  Nameless nameless;
  for (const Cable& cable : cables) {
    if (cable.a.device.empty()) ++nameless[cable.b.device];
  }
  const std::vector<std::vector<Host>> kinds = hosts_by_kind(cables);
  for (const std::vector<Host>& kind : kinds) {
    check_port_counts(kind, &kind != &kinds.front(), nameless, faults);
    for (const Host& host : kind) check_rails(host, faults);
  }
}

}  // namespace fabricvet::cabling
