// The logs of other tools: raw pairs of no stated size, collectives on an unstated choice of GPUs, and no topology.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "compare/steps.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "topology/ring.hpp"

namespace fabricvet::compare {
namespace {

constexpr double kEvenPairs = 0.8;       // The slowest pair over the fastest, where any choice of GPUs gives one bound.
constexpr double kFastestPcieGbps = 64;  // Gen5 x16.
constexpr double kUsualOverNvlink = 0.5;
constexpr double kUsualOverPcie = 0.4;
constexpr double kAboveOneRing = 1.1;

/// The one-way copies of one node, and its best ring.
struct RawNode {
  std::map<std::pair<int, int>, const Measurement*> copies;  ///< By ranks.
  Bound ring;
  bool even = false;
};

bool is_plain_copy(const Case& what) {
  return what.test == Test::p2p && !is_library(what.engine) && !what.duplex && what.load == Load::alone;
}

void find_ring(const std::vector<int>& ranks, RawNode& node) {
  topology::Rates rates(ranks.size(), std::vector<double>(ranks.size()));
  std::vector<double> all;
  for (std::size_t from = 0; from < ranks.size(); ++from) {
    for (std::size_t to = 0; to < ranks.size(); ++to) {
      const auto found = node.copies.find({ranks[from], ranks[to]});
      if (found != node.copies.end()) rates[from][to] = found->second->gbps;
      if (from != to) all.push_back(rates[from][to]);
    }
  }
  const topology::RingLink limit = topology::best_ring_limit(rates);
  if (limit.rate <= 0) return;
  node.ring = {limit.rate, ranks[limit.from], ranks[limit.to], kUnknown, limit.rate};
  const auto [low, high] = std::minmax_element(all.begin(), all.end());
  node.even = *low >= kEvenPairs * *high;
}

std::map<int, RawNode> raw_nodes(const Layout& layout, const Rows& rows) {
  const auto merit = [](const Measurement* row) { return std::pair(row->task.what.route != Route::staged, row->gbps); };
  std::map<int, RawNode> nodes;
  for (const Measurement* row : rows) {
    const Task& task = row->task;
    if (!is_plain_copy(task.what) || layout.crosses_nodes(task)) continue;
    const Measurement*& best = nodes[layout.node_of(task.src)].copies[{task.src, task.dst}];
    if (best == nullptr || merit(row) > merit(best)) best = row;
  }
  for (auto& [index, node] : nodes) find_ring(layout.on_node(index), node);
  return nodes;
}

/// All the sizes and variants of one operation by one count of a node's GPUs.
struct Sweep {
  const Collective* plateau = nullptr;
  double longest_us = 0;
};

class LogComparer {
 public:
  LogComparer(const Run& run, const Rows& rows, Comparison& comparison)
      : run_(run), layout_(run.inventory), raw_(raw_nodes(layout_, rows)), comparison_(comparison) {
    for (const Measurement* row : rows) {
      if (row->task.what.test == Test::collective && row->ranks != 1)
        comparison_.collectives.push_back({row->task, row->busbw_gbps, bound_for(*row), row - run.measurements.data()});
    }
  }

  void add_pairs_and_reasons() {
    std::map<std::tuple<int, Op, int>, Sweep> sweeps;
    for (const Collective& each : comparison_.collectives) {
      if (each.bound.src < 0) continue;
      Sweep& sweep = sweeps[{each.task.group, each.task.what.op, row_of(each).ranks}];
      if (sweep.plateau == nullptr || each.busbw_gbps > sweep.plateau->busbw_gbps) sweep.plateau = &each;
      sweep.longest_us = std::fmax(sweep.longest_us, row_of(each).time_us);
    }
    std::map<Code, std::vector<const Collective*>> coded;
    for (const auto& [key, sweep] : sweeps) {
      add_pairs(*sweep.plateau);
      if (const std::optional<Code> code = code_of(sweep)) coded[*code].push_back(sweep.plateau);
    }
    for (const auto& [code, plateaus] : coded)
      (is_trouble(code) ? comparison_.troubles : comparison_.explanations).push_back(reason_for(code, plateaus));
  }

  void add_lacking() {
    std::vector<std::string>& lacking = comparison_.lacking;
    if (raw_.empty()) {
      lacking.emplace_back(
          "The logs have no one-way copies between GPUs. Import a log of p2pBandwidthLatencyTest or nvbandwidth "
          "together with one of nccl-tests on the same node.");
    }
    if (comparison_.collectives.empty()) {
      lacking.emplace_back(
          "The logs have no collective of two or more GPUs. Import a log of nccl-tests, such as sendrecv_perf or "
          "all_reduce_perf, together with the raw copies of the same node.");
    }
    if (!raw_.empty()) {
      for (const std::string_view why : unbounded_) lacking.emplace_back(why);
    }
    const auto broken = [](const LogEvent& event) { return event.kind != EventKind::remark; };
    if (std::any_of(run_.log_events.begin(), run_.log_events.end(), broken))
      lacking.emplace_back("A run died, found wrong data or was not read completely. 'fabricvet check' says which.");
  }

 private:
  [[nodiscard]] const Measurement& row_of(const Collective& each) const { return run_.measurements[each.row]; }

  Bound no_bound(std::string_view why) {
    unbounded_.insert(why);
    return {};
  }

  Bound bound_for(const Measurement& row) {
    if (row.task.what.scope != Scope::node) {
      return no_bound(
          "A collective has no bound if it spans nodes, or if its log lists no devices: no log measures the network.");
    }
    const auto found = raw_.find(row.task.group);
    if (found == raw_.end()) {
      return no_bound(
          "Some collectives ran on a node that has no raw copies under its name. If the logs are of one machine, "
          "import them with --node and the host name that nccl-tests printed.");
    }
    const RawNode& node = found->second;
    const auto gpus = std::ssize(layout_.on_node(row.task.group));
    if (node.ring.src < 0 || row.ranks > gpus)
      return no_bound(
          "Some collectives have no bound, since the raw copies do not form a ring through the node's GPUs.");
    if (row.ranks != gpus && !node.even) {
      return no_bound(
          "Some collectives have no bound, since they used only some GPUs of a node whose pairs differ. Import a log "
          "of nccl-tests on all of them.");
    }
    return node.ring;
  }

  void add_pairs(const Collective& plateau) {
    const RawNode& node = raw_.at(plateau.task.group);
    const auto add = [&](int src, int dst, Pairing pairing) {
      const auto found = node.copies.find({src, dst});
      if (found == node.copies.end()) return;
      const Measurement& copy = *found->second;
      comparison_.pairs.push_back({copy.task.what, src, dst, copy.gbps, plateau.busbw_gbps, plateau.row, pairing});
    };
    const std::vector<int>& ranks = layout_.on_node(plateau.task.group);
    if (row_of(plateau).ranks != std::ssize(ranks)) return add(node.ring.src, node.ring.dst, Pairing::like_pair);
    if (plateau.task.what.op != Op::sendrecv) return add(node.ring.src, node.ring.dst, Pairing::ring_bound);
    for (std::size_t i = 0; i < ranks.size(); ++i) add(ranks[i], ranks[(i + 1) % ranks.size()], Pairing::neighbour);
  }

  /// Only what runs as a ring is judged, and sendrecv where it does not matter who its neighbours are.
  [[nodiscard]] std::optional<Code> code_of(const Sweep& sweep) const {
    constexpr double kShortestToJudgeUs = 600;
    const Collective& plateau = *sweep.plateau;
    const Op op = plateau.task.what.op;
    if (plateau.ratio() > kAboveOneRing) return Code::above_wire;
    const bool ring = op >= Op::all_reduce && op <= Op::reduce;
    if (!ring && (op != Op::sendrecv || !raw_.at(plateau.task.group).even)) return std::nullopt;
    const bool nvlink = plateau.bound.gbps > kFastestPcieGbps;
    if (plateau.ratio() >= (nvlink ? kUsualOverNvlink : kUsualOverPcie)) return Code::normal;
    if (sweep.longest_us < kShortestToJudgeUs) return Code::latency_bound;
    // Over PCIe, all those sends share uplinks that the logs do not show.
    return ring || nvlink ? std::optional(Code::unexplained) : std::nullopt;
  }

  [[nodiscard]] Reason reason_for(Code code, const std::vector<const Collective*>& plateaus) const {
    std::vector<double> ratios;
    std::set<std::string> nodes;
    for (const Collective* each : plateaus) {
      ratios.push_back(each->ratio());
      if (is_trouble(code)) nodes.insert(run_.inventory.nodes.at(each->task.group).name);
    }
    const auto [low, high] = std::minmax_element(ratios.begin(), ratios.end());
    const Collective& shown = *plateaus.at((code == Code::above_wire ? high : low) - ratios.begin());
    const std::string figures =
        fmt::format("{} on {} at {}, {} GB/s against {}", name_of(shown.task.what.op),
                    run_.inventory.nodes.at(shown.task.group).name, format_size(shown.task.what.bytes),
                    format_figure(shown.busbw_gbps), format_figure(shown.bound.gbps));
    Reason reason{code, Test::collective, "", {nodes.begin(), nodes.end()}};
    if (code == Code::normal) {
      reason.text = fmt::format(
          "Collectives reach {:.2f} of one ring's bound (median; lowest {:.2f}), which is normal for one ring. The "
          "logs do not show whether several could run side by side; 'fabricvet check' judges the raw pairs themselves.",
          median(ratios), *low);
    } else if (code == Code::above_wire) {
      reason.text = fmt::format(
          "busbw is above one ring's bound: {}. Rings side by side on a mesh or bridges, or reduction in the switch, "
          "can give that; the logs do not show which.",
          figures);
    } else if (code == Code::latency_bound) {
      reason.text = fmt::format(
          "The sweep ends too early to show the link's rate: {}. Run nccl-tests up to a larger size, such as -e 1G.",
          figures);
    } else {
      reason.text = fmt::format(
          "The gap is larger than normal, and the imported figures do not show why: {}; the worst is {} (ring bound). "
          "'fabricvet run --suite compare' records the topology and NCCL's transports.",
          counted(std::ssize(plateaus), "case"), figures);
    }
    return reason;
  }

  const Run& run_;
  Layout layout_;
  std::map<int, RawNode> raw_;
  Comparison& comparison_;
  std::set<std::string_view> unbounded_;  ///< Why some collectives have no bound; each is a literal.
};

}  // namespace

void compare_logs(const Run& run, const Rows& rows, Comparison& comparison) {
  LogComparer comparer(run, rows, comparison);
  comparer.add_pairs_and_reasons();
  comparer.add_lacking();
}

}  // namespace fabricvet::compare
