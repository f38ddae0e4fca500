#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "model/hostlist.hpp"
#include "report/answers/answers.hpp"
#include "report/answers/lookup.hpp"

namespace fabricvet::report {
namespace {

/// Two GPUs behind one uplink get about half of their sum, and noise is a few percent.
constexpr double kSharedBelow = 0.8;
constexpr std::size_t kMostPatterns = 6;

/// For each pair of ranks that was loaded, what it moved as a share of the sum of its figures alone.
using PairShares = std::map<std::pair<int, int>, double>;

std::map<int, PairShares> shares_by_node(const Run& run, const Case& what, const Rows& alone) {
  std::map<std::pair<int, int>, Rows> rounds;
  for (const Measurement& row : run.measurements) {
    if (row.task.what == what) rounds[{run.inventory.ranks.at(row.task.src).node, row.task.round}].push_back(&row);
  }
  std::map<int, double> own;
  for (const Measurement* row : alone) own[row->task.src] = row->gbps;
  std::map<std::pair<int, int>, std::vector<double>> repeats;
  for (const auto& [key, rows] : rounds) {
    if (rows.size() != 2) continue;
    const int a = std::min(rows[0]->task.src, rows[1]->task.src);
    const int b = std::max(rows[0]->task.src, rows[1]->task.src);
    const double total = topology::total_gbps(rows);
    if (own.contains(a) && own.contains(b) && total > 0) repeats[{a, b}].push_back(total / (own[a] + own[b]));
  }
  std::map<int, PairShares> nodes;
  for (const auto& [pair, shares] : repeats) nodes[run.inventory.ranks[pair.first].node][pair] = median(shares);
  return nodes;
}

std::string uplink_pattern(const Run& run, const PairShares& shares, std::size_t gpus) {
  std::map<int, int> leader;
  for (const auto& [pair, share] : shares) {
    if (share >= kSharedBelow) continue;
    const int kept = leader.try_emplace(pair.first, pair.first).first->second;
    const int merged = leader.try_emplace(pair.second, pair.second).first->second;
    for (auto& entry : leader) entry.second = entry.second == merged ? kept : entry.second;
  }
  std::map<int, std::set<int>> groups;
  for (const auto& [rank, first] : leader) groups[first].insert(run.inventory.ranks[rank].gpu);
  std::vector<std::string> items;
  for (const auto& [first, group] : groups)
    items.push_back(fmt::format("GPUs {} share an uplink", fmt::join(group, ", ")));
  std::string text = items.empty() ? "no two GPUs share an uplink" : fmt::format("{}", fmt::join(items, "; "));
  if (gpus > 2 && leader.size() == gpus && groups.size() == 1) text += ", or host memory limits them all";
  const std::size_t pairs = gpus * (gpus - 1) / 2;
  return shares.size() < pairs ? fmt::format("{} (only {} of {} pairs measured)", text, shares.size(), pairs) : text;
}

void tell_uplinks(const Run& run, const Case& what, const Rows& alone, std::ostream& out) {
  const Layout layout(run.inventory);
  std::map<std::string, std::vector<std::string>> patterns;
  double lowest = 1;
  for (const auto& [node, shares] : shares_by_node(run, what, alone)) {
    patterns[uplink_pattern(run, shares, layout.on_node(node).size())].push_back(run.inventory.nodes[node].name);
    for (const auto& entry : shares) lowest = std::min(lowest, entry.second);
  }
  if (patterns.empty()) return say("No pair has figures both alone and loaded, so uplinks are unknown.", out);
  std::size_t shown = 0;
  for (const auto& [pattern, nodes] : patterns) {
    if (shown++ < kMostPatterns) say(fmt::format("On {}, {}.", compress_hostlist(nodes), pattern), out);
  }
  if (shown > kMostPatterns) say(fmt::format("and {} other patterns", shown - kMostPatterns), out);
  say(fmt::format("The worst affected pair gets {:.0f}% of its sum alone; under {:.0f}% counts as sharing.",
                  100 * lowest, 100 * kSharedBelow),
      out);
}

void tell_together(const Run& run, const Rows& alone, const Rows& together, std::ostream& out) {
  if (together.empty()) return;
  say(fmt::format("A GPU gets {} GB/s alone and {} when all copy.{}", format_figure(median_figure(alone)),
                  format_figure(median_figure(together)), worst_of(run, together, "together", "GB/s")),
      out);
  std::map<int, double> sums;
  for (const Measurement* row : together) {
    sums[run.inventory.ranks.at(row->task.src).node] += figure_between(alone, row->task.src, row->task.src);
  }
  std::vector<double> totals;
  std::vector<double> hoped;
  for (const NodeTotal& total : topology::node_totals(run)) {
    if (total.what != together.front()->task.what || !std::isfinite(total.gbps + sums[total.node])) continue;
    totals.push_back(total.gbps);
    hoped.push_back(sums[total.node]);
  }
  if (totals.empty()) return;
  say(fmt::format("The true total of {} is {} GB/s over one common interval: {:.0f}% of the {} that the figures alone "
                  "add up to.",
                  sums.size() > 1 ? "the median node" : "the node", format_figure(median(totals)),
                  100 * median(totals) / median(hoped), format_figure(median(hoped))),
      out);
}

/// With one GPU there is no pair to plan, so only the command may show that pairs were asked for.
bool asked_for_pairs(const Run& run) {
  const auto is_pair = [](const Measurement& row) { return row.task.what.load == Load::pair; };
  if (std::any_of(run.measurements.begin(), run.measurements.end(), is_pair)) return true;
  const auto command = run.provenance.find("command");
  if (command == run.provenance.end()) return false;
  const std::string_view text = command->second;
  const std::size_t value = text.find("--load");
  if (value == std::string_view::npos) return false;
  const std::string_view rest = text.substr(value);
  return rest.substr(0, rest.find(" -")).find("pair") != std::string_view::npos;
}

}  // namespace

void answer_sharing(const std::vector<Series>& all, const Run& run, std::ostream& out) {
  if (!asked_for_pairs(run)) return;
  bool asked = false;
  for (const Op op : {Op::h2d, Op::d2h}) {
    const Rows alone = rows_where(all, [&](const Case& what) {
      return what.test == Test::host && what.op == op && what.load == Load::alone && !what.duplex;
    });
    if (alone.empty()) continue;
    if (!std::exchange(asked, true)) ask("What does each GPU get when all copy at once?", out);
    if (Layout(run.inventory).rails() == 1) return say("With one GPU in a node there is nothing to share.", out);
    Case what = alone.front()->task.what;
    say(fmt::format("{}, {}:", describe(what), format_size(what.bytes)), out);
    what.load = Load::together;
    tell_together(run, alone, rows_of(all, what), out);
    what.load = Load::pair;
    if (run.source != Source::cpu) tell_uplinks(run, what, alone, out);
  }
  if (asked && run.source == Source::cpu)
    say("On the cpu backend each GPU is a rank's CPU, and there is no uplink to share.", out);
}

}  // namespace fabricvet::report
