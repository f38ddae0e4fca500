#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>
#include <set>

#include "model/columns.hpp"
#include "model/units.hpp"
#include "report/csv.hpp"
#include "report/finding_json.hpp"
#include "report/text.hpp"
#include "report/ticket/ticket.hpp"
#include "report/wording.hpp"

namespace fabricvet::report {
namespace {

using TicketJson = nlohmann::ordered_json;

/// Each finding with its figures and evidence, a sentence to a line.
std::vector<std::string> evidence_in(const Ticket& ticket) {
  std::vector<std::string> lines;
  for (const Finding& finding : ticket.findings) {
    lines.insert(lines.end(), {title_of(finding), comparison_of(finding)});
    lines.insert(lines.end(), finding.evidence.begin(), finding.evidence.end());
    if (finding.alternatives.size() > 1)
      lines.push_back(fmt::format("Other possible causes: {}.", fmt::join(finding.alternatives, "; ")));
  }
  return lines;
}

/// "pcie_replays 0 to 12; ecc_errors 0 to 0".
std::string counters_in_words(const Device& device) {
  std::vector<std::string> texts;
  texts.reserve(device.counters.size());
  for (const auto& [name, counts] : device.counters)
    texts.push_back(fmt::format("{} {} to {}", name, counts.before, counts.after < 0 ? "?" : as_cell(counts.after)));
  return fmt::to_string(fmt::join(texts, "; "));
}

std::string xids_in_words(const Ticket& ticket) {
  return ticket.xids.empty() && ticket.xids_watched ? "none" : fmt::to_string(fmt::join(ticket.xids, "; "));
}

/// Never wrapped, so that a serial or a command can be copied.
void write_fact(std::string_view key, std::string_view value, std::ostream& out) {
  if (!value.empty()) out << printable(fmt::format("  {:<14}{}", key, value)) << '\n';
}

void write_ticket(const Ticket& ticket, std::ostream& out) {
  out << "\nEvidence\n";
  for (const std::string& line : evidence_in(ticket)) out << paragraph(line, 2);
  std::set<std::string_view> actions;
  for (const Finding& finding : ticket.findings) {
    if (!finding.action.empty() && actions.insert(finding.action).second)
      out << paragraph("Next: " + finding.action, 2);
  }
  for (const Device& device : ticket.devices) {
    out << '\n' << printable(device.name) << '\n';
    for (const Fact& fact : device.facts)
      write_fact(fact.key, fact.value.empty() && !fact.why_unknown.empty() ? "(not read)" : fact.value, out);
    write_fact("counters", counters_in_words(device), out);
  }
  if (!(ticket.started + ticket.job + xids_in_words(ticket)).empty()) out << "\nThe run\n";
  write_fact("started", ticket.started, out);
  write_fact("fault seen", ticket.seen, out);
  write_fact("ended", ticket.ended, out);
  write_fact("Slurm job", ticket.job, out);
  if (ticket.xids.empty()) write_fact("Xid events", xids_in_words(ticket), out);
  for (const std::string& event : ticket.xids) write_fact("Xid event", event, out);
  if (!ticket.unread.empty()) out << "\nNot read\n";
  for (const std::string& line : ticket.unread) out << paragraph(line, 2);
  out << "\nTo reproduce the fault\n  " << ticket.command << '\n';
}

TicketJson or_null(const std::string& text) { return text.empty() ? TicketJson() : TicketJson(text); }

TicketJson ticket_json(const Ticket& ticket) {
  constexpr std::array kLists{"nodes", "gpus", "ports", "switches"};
  TicketJson identity;
  for (const char* list : kLists) identity[list] = TicketJson::array();
  TicketJson counters = TicketJson::array();
  for (const Device& device : ticket.devices) {
    TicketJson facts{{"name", device.name}};
    for (const Fact& fact : device.facts) facts[fact.key] = or_null(fact.value);
    identity[kLists.at(static_cast<std::size_t>(device.kind))].push_back(std::move(facts));
    for (const auto& [name, counts] : device.counters) {
      counters.push_back({{"device", device.name},
                          {"counter", name},
                          {"before", counts.before},
                          {"after", counts.after < 0 ? TicketJson() : TicketJson(counts.after)}});
    }
  }
  return {{"node", or_null(ticket.node)},
          {"part", name_of(ticket.part)},
          {"title", ticket.title},
          {"identity", std::move(identity)},
          {"evidence", evidence_in(ticket)},
          {"findings", json_of_findings(ticket.findings)},
          {"counters", std::move(counters)},
          {"xids", ticket.xids},
          {"xids_watched", ticket.xids_watched},
          {"started", or_null(ticket.started)},
          {"seen", or_null(ticket.seen)},
          {"ended", or_null(ticket.ended)},
          {"slurm_job", or_null(ticket.job)},
          {"not_read", ticket.unread},
          {"command", ticket.command}};
}

std::string fact_of(const Device& device, std::string_view key) {
  const auto found = std::ranges::find(device.facts, key, &Fact::key);
  return found == device.facts.end() ? "" : found->value;
}

using TicketCells = std::vector<std::pair<std::string_view, std::string>>;

TicketCells ticket_cells(const Run& run, std::size_t number, const Ticket& ticket, const Device& node,
                         const Device& device) {
  std::vector<std::string> codes;
  codes.reserve(ticket.findings.size());
  for (const Finding& finding : ticket.findings) codes.push_back(finding.code);
  TicketCells cells{{"ticket", fmt::to_string(number)},     {"node", node.name},
                    {"node_model", fact_of(node, "model")}, {"node_serial", fact_of(node, "serial")},
                    {"part", as_cell(ticket.part)},         {"device", device.name}};
  for (const std::string_view key : words("model", "serial", "part_number", "uuid", "guid", "mac", "board_id", "pci",
                                          "slot", "module_id", "firmware", "switch", "switch_port"))
    cells.emplace_back(key, fact_of(device, key));
  cells.insert(cells.end(), {{"codes", fmt::to_string(fmt::join(codes, " "))},
                             {"evidence", fmt::to_string(fmt::join(evidence_in(ticket), "\n"))},
                             {"action", ticket.findings.empty() ? "" : ticket.findings.front().action},
                             {"counters", counters_in_words(device)},
                             {"xids", xids_in_words(ticket)},
                             {"started", ticket.started},
                             {"seen", ticket.seen},
                             {"ended", ticket.ended},
                             {"slurm_job", ticket.job},
                             {"not_read", fmt::to_string(fmt::join(ticket.unread, "\n"))},
                             {"command", ticket.command},
                             {"source", as_cell(run.source)}});
  return cells;
}

}  // namespace

void write_tickets_text(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out) {
  const char* mark = run.source == Source::simulated ? " (SIMULATED)" : "";
  if (tickets.empty()) out << fmt::format("No ticket{}: no part has failed.\n", mark);
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    out << (i > 0 ? "\n\n" : "")
        << printable(fmt::format("Ticket {} of {}{}: {}", i + 1, tickets.size(), mark, tickets[i].title)) << '\n';
    write_ticket(tickets[i], out);
  }
}

void write_tickets_json(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out) {
  TicketJson list = TicketJson::array();
  for (const Ticket& ticket : tickets) list.push_back(ticket_json(ticket));
  const TicketJson document{{"schema", 1}, {"source", name_of(run.source)}, {"tickets", std::move(list)}};
  out << document.dump(2, ' ', false, TicketJson::error_handler_t::replace) << '\n';
}

void write_tickets_csv(const Run& run, const std::vector<Ticket>& tickets, std::ostream& out) {
  const auto write_row = [&](const TicketCells& cells, bool header) {
    for (const auto& [column, text] : cells)
      out << (column == cells.front().first ? "" : ",") << csv_text(header ? column : text);
    out << "\r\n";
  };
  write_row(ticket_cells(run, 0, {}, {}, {}), true);
  for (std::size_t i = 0; i < tickets.size(); ++i) {
    const std::vector<Device>& devices = tickets[i].devices;
    if (devices.empty()) write_row(ticket_cells(run, i + 1, tickets[i], {}, {}), false);
    for (const Device& device : devices) {
      if (device.kind == DeviceClass::node && devices.back().kind != DeviceClass::node) continue;
      const auto node = std::ranges::find(devices, device.node, &Device::name);
      write_row(ticket_cells(run, i + 1, tickets[i], node == devices.end() ? Device() : *node, device), false);
    }
  }
}

}  // namespace fabricvet::report
