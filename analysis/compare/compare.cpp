#include "compare/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "compare/steps.hpp"

namespace fabricvet::compare {
namespace {

Rows standing_rows(const Run& run) {
  Rows all;
  for (const Measurement& row : run.measurements) {
    if (!is_latency(row.task.what) && row.task.what.test != Test::staging) all.push_back(&row);
  }
  const auto part = [](const Measurement* row) {
    return std::tuple<const Case&, decltype(row->task.ends()), int>(row->task.what, row->task.ends(), job_size(*row));
  };
  std::stable_sort(all.begin(), all.end(), [&](const Measurement* a, const Measurement* b) {
    const auto order = part(a) <=> part(b);
    return order != 0 ? std::is_lt(order) : a->task.attempt > b->task.attempt;
  });
  Rows rows;
  for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
    Rows repeats;
    for (; end < all.size() && part(all[end]) == part(all[first]); ++end) {
      const Measurement& row = *all[end];
      // A log may give no time, and rounds the busbw of a few bytes to 0.
      const bool whole = run.source == Source::imported ? figure_of(row) > 0 : row.time_us > 0;
      const bool usable = row.status == Status::ok && std::isfinite(row.gbps) && row.gbps > 0 && whole;
      if (usable && row.task.attempt == all[first]->task.attempt) repeats.push_back(&row);
    }
    std::sort(repeats.begin(), repeats.end(), [](const auto* a, const auto* b) { return a->gbps < b->gbps; });
    if (!repeats.empty()) rows.push_back(repeats[repeats.size() / 2]);
  }
  return rows;
}

/// Ordered by ends, duplex, load, size and engine.
std::vector<Pair> pairs_of(const Run& run, Rows rows, Engine library) {
  std::erase_if(rows, [](const Measurement* row) { return row->task.what.test != Test::p2p; });
  const auto terms = [](const Measurement* row) {
    const Task& task = row->task;
    return std::tuple(task.src, task.dst, task.what.duplex, task.what.load, task.what.bytes);
  };
  // The library writes, so of each engine's variants the direct write comes first.
  const auto order = [&](const Measurement* row) {
    const Case& what = row->task.what;
    return std::tuple(terms(row), what.engine != library, what.engine, what.route, what.initiator);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const auto* a, const auto* b) { return order(a) < order(b); });
  std::vector<Pair> pairs;
  const Measurement* sent = nullptr;
  Engine previous = library;
  for (const Measurement* row : rows) {
    const Task& task = row->task;
    if (task.what.engine == library) {
      sent = row;
    } else if (sent != nullptr && terms(sent) == terms(row) && !is_library(task.what.engine) &&
               task.what.engine != previous) {
      pairs.push_back({task.what, task.src, task.dst, row->gbps, sent->gbps, sent - run.measurements.data()});
    }
    previous = task.what.engine;
  }
  return pairs;
}

/// The library's transfers between nodes, each alone, against verbs between the same two GPUs' ports.
void add_net_pairs(const Run& run, const topology::Machine& machine, const Rows& rows, Comparison& comparison) {
  const auto is_plain = [](const Case& what) {
    return what.test == Test::net && what.load == Load::alone && !what.duplex && what.initiator != Initiator::dst;
  };
  const auto far_node = [&](const Measurement* row) { return machine.rank(row->task.dst).node; };
  // Rows come in order of size, so each of these ends with the largest.
  std::map<std::pair<const Nic*, int>, const Measurement*> writes;
  std::map<std::pair<int, int>, const Measurement*> sends;
  for (const Measurement* row : rows) {
    const Task& task = row->task;
    if (!is_plain(task.what)) continue;
    if (task.what.route == Route::direct) writes[{&run.inventory.nics[task.src_port], far_node(row)}] = row;
    if (task.what.engine == comparison.library) sends[{task.src, task.dst}] = row;
  }
  for (const auto& [ends, sent] : sends) {
    Pair pair{{}, ends.first, ends.second, 0, sent->gbps, sent - run.measurements.data(), Pairing::same_ports};
    for (const Nic* nic : machine.port_use(*sent, true).nics) {
      const auto found = writes.find({nic, far_node(sent)});
      pair.raw_gbps += found == writes.end() ? kUnknown : found->second->gbps;
      if (found != writes.end()) pair.raw = found->second->task.what;
    }
    if (pair.raw_gbps > 0) comparison.pairs.push_back(pair);
  }
}

std::vector<std::string> lacking_in(const Run& run, const Rows& rows, const Comparison& comparison) {
  constexpr std::string_view kAdvice = "Run 'fabricvet run --suite compare', or 'sbatch jobs/compare.sbatch'";
  const bool cpu = run.source == Source::cpu;
  const std::string_view library = cpu ? "MPI" : "NCCL";
  const auto has_pairs = [&](bool of_library) {
    return std::any_of(rows.begin(), rows.end(), [&](const Measurement* row) {
      return row->task.what.test == Test::p2p && is_library(row->task.what.engine) == of_library;
    });
  };
  std::vector<std::string> lacking;
  if (Layout(run.inventory).rails() < 2) {
    lacking.push_back(
        fmt::format("With one {0} to a node there is no pair on which to compare {1} with raw copies. {2}, with two or "
                    "more {0}s on a node.",
                    cpu ? "rank" : "GPU", library, kAdvice));
  } else if (comparison.pairs.empty()) {
    std::string held = "no p2p figures";
    if (has_pairs(false)) held = fmt::format("raw p2p copies, but none by {}", library);
    if (has_pairs(true)) held = fmt::format("p2p by {}, but no raw copies of the same pairs, size and load", library);
    lacking.push_back(fmt::format("The file has {}. {}.", held, kAdvice));
  } else if (comparison.collectives.empty()) {
    lacking.push_back(fmt::format("The file has no collectives. {}.", kAdvice));
  }
  const auto unbounded = [](const Collective& each) { return std::isnan(each.bound.gbps); };
  if (std::any_of(comparison.collectives.begin(), comparison.collectives.end(), unbounded)) {
    lacking.emplace_back(
        "Some collectives have no bound, since the measured links do not form a ring. Add '--tests "
        "p2p,net,collective'.");
  }
  const auto failed = std::count_if(run.measurements.begin(), run.measurements.end(),
                                    [](const Measurement& row) { return row.status > Status::skipped; });
  if (failed > 0) {
    lacking.push_back(
        fmt::format("Measurements that failed are left out ({}). 'fabricvet check' names the parts.", failed));
  }
  if (!run.complete) lacking.emplace_back("The run did not finish, so some pairs or sizes may be missing.");
  return lacking;
}

}  // namespace

Comparison compare(const Run& run) {
  Comparison comparison{.library = run.source == Source::cpu ? Engine::mpi : Engine::nccl};
  if (run.share_gpu) {
    comparison.lacking.emplace_back(
        "The ranks shared a GPU, so the speeds in this file do not reflect any link. Run 'fabricvet run --suite "
        "compare' without --share-gpu, on two or more GPUs.");
    return comparison;
  }
  const Rows rows = standing_rows(run);
  comparison.curves = curves_of(rows);
  comparison.crossovers = crossovers_of(comparison.curves);
  if (run.source == Source::imported) {
    compare_logs(run, rows, comparison);
    return comparison;
  }
  comparison.pairs = pairs_of(run, rows, comparison.library);
  const topology::Machine machine(run);
  comparison.collectives = bounded_collectives(run, machine, rows, comparison.library);
  comparison.lacking = lacking_in(run, rows, comparison);
  add_reasons(run, machine, comparison);
  add_net_pairs(run, machine, rows, comparison);
  return comparison;
}

}  // namespace fabricvet::compare
