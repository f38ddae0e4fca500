#include "store/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "store/hdf5.hpp"

namespace fabricvet::store {
namespace {

constexpr std::size_t kMostGpusInNode = 65536;

struct RowCheck {
  const char* table;
  std::size_t row;

  void within(const char* column, std::int32_t value, std::size_t count) const {
    if (value >= 0 && std::cmp_less(value, count)) return;
    throw Problem(fmt::format("/{}/{} is out of range in row {}: {}, of {}", table, column, row, value, count));
  }

  void port(const char* column, const Task& task, End end, const Inventory& inventory) const {
    if (end.port == -1 && task.what.engine != Engine::verbs) return;
    within(column, end.port,
           task.what.engine == Engine::verbs && task.what.test == Test::net ? inventory.nics.size() : 0);
    if (inventory.nics[end.port].node != inventory.ranks[end.rank].node)
      throw Problem(fmt::format("/{}/{} is out of range in row {}: it is a port of another node", table, column, row));
  }

  void task(const Task& task, const Inventory& inventory, const Layout& layout) const {
    ranks(task, layout);
    port("src_nic_index", task, task.end(true), inventory);
    port("dst_nic_index", task, task.end(false), inventory);
  }

  void ranks(const Task& task, const Layout& layout) const {
    if (task.what.test != Test::collective) {
      within("src_rank", task.src, layout.ranks());
      within("dst_rank", task.dst, layout.ranks());
      if (task.first_node != -1) within("first_node", task.first_node, 0);
      if (task.what.test == Test::rack &&
          (layout.rack_of(task.src) < 0 || layout.rack_of(task.src) != layout.rack_of(task.dst)))
        throw Problem(fmt::format("a rank in row {} of /{} is out of range: the two are not in one rack", row, table));
      return;
    }
    if (task.src != -1 || task.dst != -1) {
      throw Problem(fmt::format("a rank in row {} of /{} is out of range: a collective has -1", row, table));
    }
    if (task.first_node != -1) {
      within("first_node", task.first_node, layout.nodes());
      within("node_count", std::max(task.node_count, 0) - 1, layout.nodes() - task.first_node);
    }
    switch (task.what.scope) {
      case Scope::node: within("group", task.group, layout.nodes()); break;
      case Scope::rail: within("group", task.group, layout.rails()); break;
      case Scope::rack: within("group", task.group, layout.racks()); break;
      case Scope::world: within("group", task.group, layout.worlds()); break;
      case Scope::none: throw Problem(fmt::format("row {} of /{} is a collective without a scope", row, table));
    }
  }
};

}  // namespace

Batches batches_of(const Run& run) {
  return [rows = std::span(run.measurements)](const auto& take) {
    constexpr std::size_t kBatch = 4096;  // A batch stays in the cache while its columns are written.
    for (std::size_t first = 0; first < rows.size(); first += kBatch)
      take(rows.subspan(first, std::min(kBatch, rows.size() - first)));
  };
}

void check_indices(const Run& run, const Batches& measurements) {
  const Inventory& inventory = run.inventory;
  const std::size_t ranks = inventory.ranks.size();
  for (std::size_t i = 0; i < ranks; ++i) {
    RowCheck{"ranks", i}.within("node_index", inventory.ranks[i].node, inventory.nodes.size());
    RowCheck{"ranks", i}.within("gpu", inventory.ranks[i].gpu, kMostGpusInNode);
    if (inventory.ranks[i].rail != -1) RowCheck{"ranks", i}.within("rail", inventory.ranks[i].rail, ranks);
  }
  for (std::size_t i = 0; i < inventory.links.size(); ++i) {
    RowCheck{"links", i}.within("from_rank", inventory.links[i].from, ranks);
    RowCheck{"links", i}.within("to_rank", inventory.links[i].to, ranks);
  }
  for (std::size_t i = 0; i < inventory.nics.size(); ++i) {
    RowCheck{"nics", i}.within("node_index", inventory.nics[i].node, inventory.nodes.size());
  }
  for (std::size_t i = 0; i < run.baseline.figures.size(); ++i) {
    RowCheck{"baseline_figures", i}.within("src_part", run.baseline.figures[i].src, run.baseline.parts.size());
    RowCheck{"baseline_figures", i}.within("dst_part", run.baseline.figures[i].dst, run.baseline.parts.size());
  }
  for (std::size_t i = 0; i < run.losses.size(); ++i) RowCheck{"losses", i}.within("rank", run.losses[i].rank, ranks);
  for (std::size_t i = 0; i < run.stalls.size(); ++i) {
    const Stall& stall = run.stalls[i];
    if (stall.test == Test::collective && !stall.control && stall.src == -1 && stall.dst == -1) continue;
    RowCheck{"stalls", i}.within("src_rank", stall.src, ranks);
    RowCheck{"stalls", i}.within("dst_rank", stall.dst, ranks);
  }
  for (std::size_t i = 0; i < run.counter_history.size(); ++i) {
    const CounterReading& reading = run.counter_history[i];
    const RowCheck place{"counter_history", i};
    place.within("node_index", reading.node, inventory.nodes.size());
    if (reading.gpu != -1) place.within("gpu", reading.gpu, kMostGpusInNode);
  }
  for (std::size_t i = 0; i < inventory.members.size(); ++i) {
    RowCheck{"members", i}.within("group", inventory.members[i].group, inventory.members.size());
    RowCheck{"members", i}.within("node_index", inventory.members[i].node, inventory.nodes.size());
  }
  const Layout layout(inventory);
  std::vector<bool> has_rank(layout.rails());
  for (int rank = 0; rank < layout.ranks(); ++rank) has_rank[layout.rail_of(rank)] = true;
  if (std::count(has_rank.begin(), has_rank.end(), false) > 0)
    throw Problem("/ranks/rail is out of range: a rail has no rank");
  for (std::size_t i = 0; i < run.logs.size(); ++i) {
    const Log& log = run.logs[i];
    if (log.node != -1) RowCheck{"logs", i}.within("node_index", log.node, inventory.nodes.size());
    if (log.node == -1) RowCheck{"logs", i}.within("group", log.group, layout.worlds());
  }
  for (std::size_t i = 0; i < run.log_events.size(); ++i)
    RowCheck{"log_events", i}.within("log", run.log_events[i].log, run.logs.size());
  for (std::size_t i = 0; i < run.plan.size(); ++i) RowCheck{"plan", i}.task(run.plan[i], inventory, layout);
  std::size_t next = 0;
  measurements([&](std::span<const Measurement> rows) {
    for (const Measurement& row : rows) {
      const RowCheck place{"measurements", next++};
      place.task(row.task, inventory, layout);
      if (run.source == Source::imported) place.within("round", row.task.round, run.logs.size());
      if (row.fault_rank != -1) place.within("fault_rank", row.fault_rank, ranks);
    }
  });
}

}  // namespace fabricvet::store
