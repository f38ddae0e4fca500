#include "report/ticket/ticket.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>
#include <tuple>

#include "judge/history/places.hpp"
#include "model/hostlist.hpp"
#include "report/ticket/command.hpp"
#include "report/ticket/devices.hpp"

namespace fabricvet::report {
namespace {

std::string provenance_or_empty(const Run& run, const std::string& key) {
  const auto found = run.provenance.find(key);
  return found == run.provenance.end() ? "" : found->second;
}

/// Empty if the run does not say when it began. An import's start is not that of its logs.
std::string clock_time(const Run& run, double at_s) {
  constexpr double kLatest = 1e9;
  std::tm parts{};
  std::istringstream in(provenance_or_empty(run, "started"));
  if (run.source == Source::imported || !(std::abs(at_s) < kLatest) ||
      !(in >> std::get_time(&parts, "%Y-%m-%dT%H:%M:%S")))
    return "";
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(timegm(&parts) + std::llround(at_s)));
}

/// A state that several devices of a node have is one finding, though each of them is a part to mend.
std::vector<Finding> one_for_each_part(const Finding& finding, const DeviceFinder& finder) {
  const bool of_gpus =
      finding.part == PartKind::gpu || finding.part == PartKind::pcie || finding.part == PartKind::nvlink;
  const std::vector<int> nodes = finder.nodes_of(finding);
  if (finding.row >= 0 || finding.row_as_found >= 0 || nodes.size() != 1 ||
      (!of_gpus && finding.part != PartKind::nic) ||
      finding.gpus.size() == finder.machine().layout().on_node(nodes.front()).size())
    return {finding};
  std::vector<Finding> parts;
  for (const std::string& name : finding.nics) {
    Finding& part = parts.emplace_back(finding);
    part.nics = {name};
    if (const Nic* nic = finder.machine().find_nic(nodes.front(), name)) part.gpus = {finder.machine().gpu_of(*nic)};
    std::erase(part.gpus, -1);
  }
  for (const int gpu : finding.nics.empty() ? finding.gpus : std::vector<int>())
    parts.emplace_back(finding).gpus = {gpu};
  return parts.empty() ? std::vector{finding} : parts;
}

/// What is the same for the findings on one part. Those that name no place are each their own.
auto place_key(const Finding& finding) {
  const bool placed = !finding.nodes.empty() || !finding.leaf.empty() || finding.rail >= 0;
  return std::tuple(finding.part, finding.nodes, finding.nics.empty() ? finding.gpus : std::vector<int>(), finding.nics,
                    finding.leaf, finding.rail, placed ? "" : finding.summary);
}

std::string ticket_title(const Finding& finding) {
  std::vector<std::string> places;
  if (!finding.nodes.empty()) places.push_back(compress_hostlist(finding.nodes));
  if (!finding.leaf.empty()) places.push_back(finding.leaf);
  if (finding.rail >= 0) places.push_back(fmt::format("rail {}", finding.rail));
  if (!finding.nics.empty()) {
    places.push_back(fmt::to_string(fmt::join(finding.nics, ",")));
  } else if (!finding.gpus.empty()) {
    std::vector<int> gpus = finding.gpus;
    if (lies_in_nodes(finding)) std::ranges::sort(gpus);  // Either way of a link may be its slower one.
    places.push_back(fmt::format("GPU {}", fmt::join(gpus, ",")));
  }
  if (places.empty()) return std::string(name_of(finding.part));
  return fmt::format("{} ({})", fmt::join(places, " "), name_of(finding.part));
}

void add_xids(const Run& run, const std::vector<int>& nodes, const Layout& layout, Ticket& ticket) {
  if (run.source == Source::cpu || nodes.empty()) return;
  ticket.xids_watched = run.complete;
  for (const int node : nodes) {
    for (const int index : layout.on_node(node)) {
      const Rank& gpu = run.inventory.ranks[index];
      const bool lost = std::ranges::count(run.losses, index, &Loss::rank) > 0;
      ticket.xids_watched = ticket.xids_watched && gpu.xids_watched && !lost;
      for (const std::string_view event : split(gpu.xids, ';')) {
        if (!event.empty()) ticket.xids.push_back(fmt::format("{}: Xid {}", name_of_rank(run.inventory, index), event));
      }
    }
  }
  if (!ticket.xids_watched)
    ticket.unread.emplace_back("Xid events were not watched to the end of the run: try journalctl -k | grep Xid.");
}

/// One sentence for each cause and class of device, so that eight like GPUs do not make eight.
void add_unread(const Run& run, Ticket& ticket) {
  constexpr auto kClasses = words("node", "GPU", "port", "switch");
  std::map<std::pair<DeviceClass, std::string>, std::vector<std::string>> keys;
  for (const Device& device : ticket.devices) {
    for (const Fact& fact : device.facts) {
      if (!fact.value.empty() || fact.why_unknown.empty()) continue;
      const bool probed =
          run.source <= Source::cpu || fact.key.starts_with("switch") || device.kind == DeviceClass::fabric_switch;
      std::vector<std::string>& known =
          keys[{device.kind, probed                            ? fact.why_unknown
                             : run.source == Source::simulated ? "the run is simulated"
                                                               : "the logs do not show it"}];
      if (std::ranges::count(known, fact.key) == 0) known.push_back(fact.key);
    }
    if (device.counters.empty() && (device.kind == DeviceClass::gpu || device.kind == DeviceClass::port))
      keys[{device.kind, "none was readable"}] = {"error counters"};
  }
  for (const auto& [cause, names] : keys) {
    ticket.unread.push_back(fmt::format("The {}'s {}: {}.", kClasses.at(static_cast<std::size_t>(cause.first)),
                                        fmt::join(names, ", "), cause.second));
  }
}

/// Fills in the tickets of the findings that this run made, with its parts, times and options.
void fill_in_tickets(const Run& run, const Verdict& verdict, const std::string& id, std::vector<Ticket>& tickets) {
  const DeviceFinder finder(run);
  const RepeatCommands commands(run, verdict, finder);
  for (Ticket& ticket : tickets) {
    if (ticket.findings.front().found_by != id) continue;
    Finding worst = ticket.findings.front();
    if (!id.empty()) worst.row = worst.row_as_found;
    ticket.part = worst.part;
    if (const std::set names(worst.nodes.begin(), worst.nodes.end()); names.size() == 1) ticket.node = *names.begin();
    ticket.title = ticket_title(worst);
    ticket.devices = finder.devices_of(worst);
    add_unread(run, ticket);
    add_xids(run, finder.nodes_of(worst), finder.machine().layout(), ticket);
    ticket.command = commands.command_for(worst);
    if (!run.history.empty()) continue;  // What the merged inventory shows has no one time.
    ticket.started = clock_time(run, 0);
    ticket.ended = clock_time(run, run.duration_s);
    if (worst.row >= 0) ticket.seen = clock_time(run, run.measurements[worst.row].elapsed_s);
    ticket.job = provenance_or_empty(run, "slurm_job");
  }
}

void note_replacements(const std::vector<Device>& present, Ticket& ticket) {
  const auto fact_of = [](const Device& device, const char* key) {
    const auto fact = std::ranges::find(device.facts, key, &Fact::key);
    return fact == device.facts.end() ? "" : fact->value;
  };
  for (Device& device : ticket.devices) {
    const auto now = std::ranges::find(present, device.name, &Device::name);
    for (const char* key : {"serial", "uuid", "guid"}) {
      if (now == present.end() || fact_of(device, key).empty() || fact_of(*now, key).empty()) continue;
      if (fact_of(device, key) == fact_of(*now, key)) continue;
      device.facts.push_back({"replaced_by", fact_of(*now, key)});
      break;
    }
  }
}

}  // namespace

std::vector<Ticket> tickets_of(const Run& run, const Verdict& verdict, const std::vector<std::string>& nodes) {
  const DeviceFinder finder(run);
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  std::vector<Ticket> tickets;
  std::map<decltype(place_key({})), std::size_t> places;
  for (const Finding& whole : verdict.findings) {
    const auto is_wanted = [&](const std::string& node) { return wanted.contains(node); };
    if (whole.severity == Severity::info || !(wanted.empty() || std::ranges::any_of(whole.nodes, is_wanted))) continue;
    for (Finding& finding : one_for_each_part(whole, finder)) {
      // The failures come first, so a warning finds the ticket of its part if there is one.
      if (finding.severity == Severity::fail && places.emplace(place_key(finding), tickets.size()).second)
        tickets.emplace_back();
      if (const auto place = places.find(place_key(finding)); place != places.end())
        tickets[place->second].findings.push_back(std::move(finding));
    }
  }
  fill_in_tickets(run, verdict, "", tickets);
  for (const PastRun& past : run.history) {
    const auto is_its = [&](const Ticket& ticket) { return ticket.findings.front().found_by == past.id; };
    if (std::ranges::none_of(tickets, is_its)) continue;
    Run origin = past.read();
    judge::adopt_fabric(run.inventory, origin.inventory);
    fill_in_tickets(origin, verdict, past.id, tickets);
    for (Ticket& ticket : tickets) {
      if (is_its(ticket)) note_replacements(finder.devices_of(ticket.findings.front()), ticket);
    }
  }
  return tickets;
}

}  // namespace fabricvet::report
