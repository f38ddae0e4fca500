// Loaded transfers and collectives against what the same run's links carried alone. Peers cannot show what all of them
// have lost, and no specification says what these should reach.

#include <map>
#include <unordered_map>

#include "judge/expect/expect.hpp"
#include "judge/expect/floors.hpp"
#include "judge/thresholds.hpp"
#include "model/collective.hpp"
#include "topology/ring.hpp"

namespace fabricvet::judge {
namespace {

using topology::Hop;
using topology::PartType;
using topology::Wiring;

/// What a task's links should allow it; NaN if they were not measured.
struct Allowance {
  double gbps = kUnknown;
  bool certain = true;  ///< False where a part of unknown capacity is in the way, so that less may be design.

  void limit_to(const Allowance& other) {
    certain = certain && other.certain;
    gbps = std::isnan(other.gbps) ? kUnknown : std::min(gbps, other.gbps);
  }
};

class LinksAlone {
 public:
  explicit LinksAlone(const RunIndex& index)
      : index_(&index),
        machine_(&index.machine()),
        layout_(&index.layout()),
        alone_(machine_->parts(), {kUnknown, kUnknown, kUnknown, kUnknown}),
        slowest_flows_(layout_->ranks(), kUnknown) {
    for (const std::size_t row : index.current()) learn(row);
    for (int node = 0; node < layout_->nodes(); ++node) add_node(node);
  }

  [[nodiscard]] Allowance allowance_for(std::size_t row) const {
    const Task& task = index_->task(row);
    if (task.what.test == Test::collective) return for_collective(index_->row(row));
    if (task.what.test == Test::local || (task.what.test == Test::p2p && !machine_->over_nvlink(task))) return {};
    const topology::Path& path = index_->traffic().path(row);
    if (task.what.test == Test::net && !topology::went_by_network(index_->row(row))) return {};
    // No figures are published for NCCL's sends in a rack's communicator.
    if (path.opaque && task.what.test == Test::rack) return {exchanges_[layout_->node_of(task.src)].gbps, false};
    if (path.opaque) return exchanges_[layout_->node_of(task.src)];
    // A hidden switch halves what its GPUs get together, and more of them may share one.
    if (task.what.test == Test::host && index_->rank(task.src).pci_path.find('/') == std::string::npos) return {};
    Allowance allowance;
    for (const Hop& hop : path.hops) {
      const topology::Part& part = machine_->part(hop.part);
      if (part.arbitrated || part.is_route()) {
        double alone = alone_[hop.part][way_of(task, hop)];
        if (std::isnan(alone) && part.type == PartType::port) {
          if (std::isnan(part.capacity)) return {};
          alone = part.capacity;
          allowance.certain = false;
        }
        allowance.gbps = std::fmin(allowance.gbps, alone / hop.flows);
      } else if (hop.flows > 1 && part.node >= 0) {
        allowance.certain = false;
      }
    }
    return allowance;
  }

 private:
  /// Verbs are held against verbs: a library that is slow throughout is not slow under load.
  static int way_of(const Task& task, const Hop& hop) {
    return static_cast<int>(hop.way) + (task.what.engine == Engine::verbs ? 2 : 0);
  }

  void learn(std::size_t row) {
    const Task& task = index_->task(row);
    const topology::Path& path = index_->traffic().path(row);
    const double gbps = index_->row(row).gbps;
    if (index_->steadiness(row) > Steadiness::loaded || path.opaque || task.what.route == Route::loopback) return;
    if (index_->steadiness(row) == Steadiness::plain) {
      for (const Hop& hop : path.hops) {
        double& best = alone_[hop.part][way_of(task, hop)];
        best = std::fmax(best, gbps);
      }
    }
    if (task.what.test == Test::p2p) {
      // A suite that has no pair alone still has a ring of copies to go by.
      double& best = pairs_[std::int64_t{task.src} * layout_->ranks() + task.dst];
      best = std::max(best, gbps);
    } else if (task.what.test == Test::net && task.what.engine != Engine::verbs) {
      // Under a collective all rails run at once, through whatever held any of these flows back.
      for (const int rank : {task.src, task.dst}) {
        const auto sharers =
            task.what.load == Load::alone ? machine_->part(machine_->part_at(rank, PartType::port)).ranks.size() : 1;
        slowest_flows_[rank] = std::fmin(slowest_flows_[rank], gbps / static_cast<double>(sharers));
      }
    }
  }

  void add_node(int node) {
    const std::vector<int>& ranks = layout_->on_node(node);
    topology::Rates rates(ranks.size(), std::vector<double>(ranks.size()));
    double slowest = kUnknown;
    bool switched = true;
    bool linked = true;
    for (std::size_t from = 0; from < ranks.size(); ++from) {
      for (std::size_t to = 0; to < ranks.size(); ++to) {
        if (from == to) continue;
        const auto found = pairs_.find(std::int64_t{ranks[from]} * layout_->ranks() + ranks[to]);
        if (found != pairs_.end()) slowest = std::fmin(slowest, rates[from][to] = found->second);
        switched = switched && machine_->wiring(ranks[from], ranks[to]).by == Wiring::By::nvswitch;
      }
      linked = linked && machine_->rank(ranks[from]).nvlinks > 0;
    }
    // Only through switches does an exchange between all ranks get what one pair does.
    exchanges_.push_back({switched ? slowest : kUnknown});
    const double rings = switched || std::isnan(slowest) ? slowest : topology::rings_gbps(*machine_, node, rates);
    rings_.push_back({rings > 0 ? rings : kUnknown,
                      switched || (linked && rings > fastest_pcie_gbps(machine_->spec(ranks.front())))});
  }

  [[nodiscard]] Allowance for_collective(const Measurement& row) const {
    const Case& what = row.task.what;
    const bool exchange = what.op == Op::alltoall;
    const bool ring = what.op == Op::all_reduce || what.op == Op::all_gather || what.op == Op::reduce_scatter;
    if ((!ring && !exchange) || what.engine != Engine::nccl || row.ranks < 2) return {};
    const std::vector<int> members = layout_->members(row.task);
    std::map<int, int> on_node;
    // To NCCL, a rack that it crosses by NVLink is one node.
    const bool by_mnnvl = what.scope >= Scope::rack && layout_->racks() > 0 && topology::went_by_mnnvl(row);
    const auto island_of = [&](int rank) {
      return by_mnnvl && layout_->rack_of(rank) >= 0 ? ~layout_->rack_of(rank) : layout_->node_of(rank);
    };
    for (const int rank : members) ++on_node[island_of(rank)];
    Allowance allowance{HUGE_VAL, !by_mnnvl || on_node.size() == 1};
    for (const int rank : members) {
      const int node = layout_->node_of(rank);
      const int together = on_node[island_of(rank)];
      if (together > 1) allowance.limit_to(exchange ? exchanges_[node] : rings_[node]);
      // A node runs one ring through each GPU's port. In an exchange, each port carries what its GPU sends to other
      // nodes.
      const double ports =
          exchange ? static_cast<double>(members.size() - 1) / static_cast<double>(members.size() - together)
                   : together;
      if (on_node.size() > 1) allowance.limit_to({ports * slowest_flows_[rank]});
    }
    if (std::isnan(allowance.gbps) && ring && on_node.size() == 1 &&
        machine_->presumes_nvlink(members.front(), members.back())) {
      allowance = {presumed_nvlink_gbps(machine_->spec(members.front()), row.ranks), false};
    }
    const double wire_us = static_cast<double>(what.bytes) * busbw_factor(what.op, row.ranks) / allowance.gbps / 1e3;
    if (!(wire_us >= thresholds::kShortestCollectiveUs)) return {};
    const double startup_us =
        thresholds::kUsPerRank * row.ranks + thresholds::kUsPerNode * static_cast<double>(on_node.size());
    allowance.gbps *= wire_us / (wire_us + startup_us);
    return allowance;
  }

  const RunIndex* index_;
  const topology::Machine* machine_;
  const Layout* layout_;
  std::vector<std::array<double, 4>> alone_;  ///< By part, and as `way_of` says.
  std::unordered_map<std::int64_t, double> pairs_;
  std::vector<double> slowest_flows_;  ///< By rank.
  std::vector<Allowance> rings_;       ///< By node, as is the next.
  std::vector<Allowance> exchanges_;
};

}  // namespace

Readings against_links_alone(const RunIndex& index) {
  const LinksAlone links(index);
  Readings readings;
  for (const std::size_t row : index.figures()) {
    if (index.steadiness(row) != Steadiness::loaded || index.at_mercy_of_scheduler(row)) continue;
    if (index.on_software_port(row)) continue;  // Under load such ports share the CPU.
    const Allowance allowance = links.allowance_for(row);
    if (!(allowance.gbps > 0)) continue;
    const Case& what = index.task(row).what;
    // The same engine has run alone on the host link and the network. Elsewhere that was the copy engine.
    const double efficiency = what.engine == Engine::ce || what.test == Test::net ? 1 : thresholds::kKernelEfficiency;
    Reading& reading = readings.emplace_back(reading_of(index, row, Yardstick::links_alone));
    // Only what a shared link carried in all says anything of it.
    for (const Hop& hop : reading.path->hops) {
      if (index.machine().part(hop.part).arbitrated)
        reading.measured = std::max<double>(reading.measured, hop.gbps / hop.flows);
    }
    reading.expected = efficiency * allowance.gbps;
    reading.ratio = reading.measured / reading.expected;
    reading.warn_below = allowance.certain ? thresholds::kFloorWarn : thresholds::kFloorFail;
    reading.fail_below = allowance.certain ? thresholds::kFloorFail : 0;
  }
  return readings;
}

}  // namespace fabricvet::judge
