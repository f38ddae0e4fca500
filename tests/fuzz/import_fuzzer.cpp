// A libFuzzer target for the logs of the tool FABRICVET_FUZZED_TOOL, from bytes to results.

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <utility>

#include "import/import.hpp"
#include "model/error.hpp"

namespace fabricvet::import {
namespace {

void require(bool holds, std::string_view claim) {
  if (holds) return;
  std::cerr << "Not true: " << claim << '\n';
  std::abort();
}

bool is_index(std::int32_t index, const auto& rows) { return index >= 0 && index < std::ssize(rows); }

void check_inventory(const Inventory& inventory) {
  std::pair last(-1, -1);
  for (const Rank& rank : inventory.ranks) {
    require(is_index(rank.node, inventory.nodes) && rank.gpu >= 0, "a rank has a node and a GPU");
    require(std::exchange(last, {rank.node, rank.gpu}) < std::pair(rank.node, rank.gpu), "ranks are sorted");
  }
  last = {-1, -1};
  for (const PeerLink& link : inventory.links) {
    require(is_index(link.from, inventory.ranks) && is_index(link.to, inventory.ranks), "a link joins ranks");
    require(std::exchange(last, {link.from, link.to}) < std::pair(link.from, link.to), "links are sorted");
  }
  for (const Node& node : inventory.nodes) require(!node.name.empty(), "a node has a name");
}

void check_results(const Run& run) {
  check_inventory(run.inventory);
  const Layout layout(run.inventory);
  for (const Measurement& row : run.measurements) {
    require(is_index(row.task.round, run.logs), "a figure has a log");
    require(row.task.what.tool == Tool::FABRICVET_FUZZED_TOOL, "a figure has its tool");
    require(row.task.what.bytes >= -1 && row.wrong_bytes >= -1, "a size is known or -1");
    const std::vector<int> members = layout.members(row.task);
    require(!members.empty(), "a figure has ranks");
    for (const int rank : members) require(is_index(rank, run.inventory.ranks), "a figure's ranks exist");
    for (const End end : {row.task.end(true), row.task.end(false)}) {
      require(row.task.what.engine != Engine::verbs || (is_index(end.port, run.inventory.nics) &&
                                                        run.inventory.nics[end.port].node == layout.node_of(end.rank)),
              "a verbs transfer has a port of each end's node");
    }
    for (const double figure : {row.p99_us, row.gbps, row.busbw_gbps, row.time_us, row.enqueue_us}) {
      require(!std::isinf(figure) && !(figure < 0), "a figure is unknown, or finite and not negative");
    }
  }
  for (const Log& log : run.logs) require(is_index(log.node, run.inventory.nodes) || log.group >= 0, "a log has nodes");
  for (const LogEvent& event : run.log_events) {
    require(is_index(event.log, run.logs) && !event.text.empty(), "an event has a log and a text");
  }
}

void import_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  try {
    std::vector<LogFile> files;
    files.push_back(Reader({}, {}, Tool::FABRICVET_FUZZED_TOOL).read(in, "node01-node02.log"));
    check_results(assemble(std::move(files)));
  } catch (const UsageError& refusal) {
    require(*refusal.what() != '\0', "a refusal has a reason");
  }
}

}  // namespace
}  // namespace fabricvet::import

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  fabricvet::import::import_bytes(std::string(data, size));
  return 0;
}
