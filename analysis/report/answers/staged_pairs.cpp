#include <algorithm>
#include <cmath>
#include <set>

#include "report/answers/answers.hpp"
#include "report/answers/lookup.hpp"
#include "report/tally.hpp"
#include "topology/machine.hpp"

namespace fabricvet::report {
namespace {

constexpr double kAlikePairs = 0.9;
constexpr std::size_t kMostPairsListed = 12;

std::string_view placement_of(const topology::Machine& machine, const Measurement& row) {
  constexpr auto kDistances =
      words("unknown", "same switch", "same root complex", "same NUMA node", "across NUMA nodes");
  return kDistances.at(static_cast<std::size_t>(machine.distance(row.task.src, row.task.dst)));
}

/// Why the slowest pair may be slow, judged by the pairs that are clearly faster.
std::string what_sets_apart(const topology::Machine& machine, const Rows& rows) {
  const Measurement& worst = *rows.front();
  const std::string_view place = placement_of(machine, worst);
  bool like_is_faster = false;
  std::set<int> in_faster;
  for (const Measurement* row : rows) {
    if (worst.gbps >= kAlikePairs * row->gbps) continue;
    like_is_faster = like_is_faster || placement_of(machine, *row) == place;
    in_faster.insert({row->task.src, row->task.dst});
  }
  if (place != "unknown" && !like_is_faster) {
    return fmt::format("Its placement is different: {}, unlike every faster pair.", place);
  }
  const bool src_fine = in_faster.contains(worst.task.src);
  if (src_fine != in_faster.contains(worst.task.dst)) {
    return fmt::format("Every pair with {} is slow: look at that GPU's host link.",
                       name_of_rank(machine.inventory(), src_fine ? worst.task.dst : worst.task.src));
  }
  return place == "unknown" ? "Its placement is unknown, so the run cannot say why."
                            : "Pairs placed like it are faster, so placement does not explain it.";
}

void compare_pairs(const Run& run, const Rows& rows, std::string_view mode, std::ostream& out) {
  if (rows.size() < 2) return;
  const std::string low = format_figure(rows.front()->gbps);
  const std::string high = format_figure(rows.back()->gbps);
  if (rows.front()->gbps >= kAlikePairs * rows.back()->gbps) {
    say(fmt::format("{}, the pairs are about equal: {} to {} GB/s.", mode, low, high), out);
    return;
  }
  say(fmt::format("{}, the slowest is {} at {} GB/s; the median is {} and the best {}. {}", mode,
                  part_name(run, rows.front()->task), low, format_figure(median_figure(rows)), high,
                  what_sets_apart(topology::Machine(run), rows)),
      out);
}

}  // namespace

void answer_staged_pairs(const std::vector<Series>& all, const Run& run, std::ostream& out) {
  const Rows duplex = rows_where(all, [](const Case& what) {
    return what.test == Test::p2p && what.route == Route::staged && what.load == Load::alone && what.duplex;
  });
  if (duplex.empty()) return;
  Case what = duplex.front()->task.what;
  what.duplex = false;
  const Rows one_way = rows_of(all, what);
  what.route = Route::direct;
  const Rows direct = rows_of(all, what);
  const Rows& listed = one_way.empty() ? duplex : one_way;

  ask("Why is one pair of GPUs slower through host memory?", out);
  const topology::Machine machine(run);
  TextTable table;
  table.add_heading(format_size(what.bytes) + ", GB/s", {"staged", "duplex", "direct"}, "placement");
  std::set<int> ranks;
  for (std::size_t i = 0; i < std::min(listed.size(), kMostPairsListed); ++i) {
    const Task& task = listed[i]->task;
    TextTable::Line line{part_name(run, task), {}, std::string(placement_of(machine, *listed[i]))};
    for (const Rows* rows : {&one_way, &duplex, &direct}) {
      line.cells.push_back({format_figure(figure_between(*rows, task.src, task.dst))});
    }
    if (line.label.size() > kLineWidth / 2) line.label = "..." + line.label.substr(line.label.size() - kLineWidth / 2);
    table.add(std::move(line));
    ranks.insert({task.src, task.dst});
  }
  table.write(out);
  if (listed.size() > kMostPairsListed) say(fmt::format("and {} faster pairs", listed.size() - kMostPairsListed), out);
  for (const int index : ranks) {
    const Rank& rank = run.inventory.ranks.at(index);
    say(fmt::format("{}: NUMA node {}, PCIe path {}", name_of_rank(run.inventory, index),
                    rank.numa < 0 ? "unknown" : fmt::to_string(rank.numa),
                    rank.pci_path.empty() ? "unknown" : rank.pci_path),
        out);
  }
  compare_pairs(run, one_way, "One way", out);
  compare_pairs(run, duplex, "In duplex, for each direction", out);
}

void answer_staged_route_verified(const Run& run, std::ostream& out) {
  Tally tally;
  for (const Measurement& row : run.measurements) {
    if (row.task.what.route == Route::staged) tally.add(row);
  }
  if (tally.verified == 0 || tally.failed() > 0) return;
  ask(fmt::format("The staged route was verified in {}. Comparing pairs takes a GPU for each rank.",
                  counted(tally.verified, "measurement")),
      out);
}

}  // namespace fabricvet::report
