#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/standards.hpp"
#include "cli/topology_file.hpp"
#include "judge/judge.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "report/text.hpp"
#include "report/ticket/ticket.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

/// The nodes that --node names; none without it.
std::vector<std::string> nodes_asked_for(const Arguments& arguments, const Inventory& inventory) {
  constexpr std::size_t kMostNames = 100'000;
  if (!arguments.has("node")) return {};
  std::vector<std::string> known;
  known.reserve(inventory.nodes.size());
  for (const Node& node : inventory.nodes) known.push_back(node.name);
  std::ranges::sort(known);
  const std::string list(trim(arguments.text("node")));
  std::vector<std::string> names =
      std::ranges::binary_search(known, list) ? std::vector{list} : expand_hostlist(list, kMostNames);
  if (names.empty()) throw UsageError("--node needs the name of a node.");
  for (const std::string& name : names) {
    if (std::ranges::binary_search(known, name)) continue;
    throw UsageError(report::printable(fmt::format("{} has no node '{}'. Its nodes are {:.200}.", arguments.operand(),
                                                   name, compress_hostlist(known))));
  }
  return names;
}

}  // namespace

int ticket_command(Words words) {
  const Arguments arguments({"ticket", "Print what a technician or vendor needs to know of each failed part.",
                             with_standards({{"node", "NAME", "Only the parts of this node, or of a Slurm host list"},
                                             {"format", "F", "text (the default), json or csv"},
                                             topology_option()}),
                             "FILE.h5"},
                            words);
  const std::string_view format = arguments.choice("format", {"text", "json", "csv"}, "format");
  const Standards standards(standard_files(arguments));
  const TopologyFile topology(topology_choice(arguments));
  Run run = store::read(arguments.operand());
  const std::vector<std::string> nodes = nodes_asked_for(arguments, run.inventory);
  topology.apply_to(run.inventory);
  const judge::Criteria criteria = standards.apply_to(run);
  const Verdict verdict = judge::judge(run, criteria).verdict;
  const std::vector<report::Ticket> tickets = report::tickets_of(run, verdict, nodes);
  if (format == "json") {
    report::write_tickets_json(run, tickets, std::cout);
  } else if (format == "csv") {
    report::write_tickets_csv(run, tickets, std::cout);
  } else if (tickets.empty() && verdict.decision != Decision::pass) {
    std::cout << fmt::format("No ticket{}: no part{} has failed, but the verdict is {}. See 'fabricvet check'.\n",
                             run.source == Source::simulated ? " (SIMULATED)" : "",
                             nodes.empty() ? "" : " of these nodes", name_of(verdict.decision));
  } else {
    report::write_tickets_text(run, tickets, std::cout);
  }
  return 0;
}

}  // namespace fabricvet::cli
