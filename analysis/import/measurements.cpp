#include "import/measurements.hpp"

#include <fmt/format.h>

namespace fabricvet::import {
namespace {

/// So many stay in the cache while their columns are written.
constexpr std::size_t kRowsInBatch = 2048;

void fill(Measurement& row, const Figure& figure, const PlacedFigures& run) {
  Task& task = row.task;
  task.what = figure.what;
  if (task.what.test == Test::collective) {
    task.what.scope = run.node < 0 ? Scope::world : Scope::node;
    task.group = run.node < 0 ? run.group : run.node;
  } else {
    task.src = run.ends.at(figure.src).rank;
    task.dst = run.ends.at(figure.dst).rank;
  }
  if (task.what.engine == Engine::verbs) {
    task.src_port = run.ends.at(figure.src).port;
    task.dst_port = run.ends.at(figure.dst).port;
    row.src_nic = run.ports.at(figure.src);
    row.dst_nic = run.ports.at(figure.dst);
  }
  row.ranks = figure.ranks;
  row.wrong_bytes = figure.wrong_bytes;
  row.gbps = figure.gbps;
  row.busbw_gbps = figure.busbw_gbps;
  row.time_us = figure.time_us;
  row.enqueue_us = figure.enqueue_us;
  row.p99_us = figure.p99_us;
  if (figure.wrong_bytes > 0) {
    row.status = Status::corrupt;
    row.reason = fmt::format("{} found wrong values", name_of(task.what.tool));
  }
}

}  // namespace

Batches batches_of(std::shared_ptr<const std::deque<PlacedFigures>> runs) {
  return [all = std::move(runs)](const auto& take) {
    std::vector<Measurement> rows;
    std::int32_t log = 0;
    for (const PlacedFigures& run : *all) {
      for (const Figure& figure : run.figures) {
        fill(rows.emplace_back(), figure, run);
        rows.back().task.round = log;
        if (rows.size() < kRowsInBatch) continue;
        take(rows);
        rows.clear();
      }
      ++log;
    }
    take(rows);
  };
}

}  // namespace fabricvet::import
