// Peers against each other: the same case, on parts of the same design, under the same load.

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "judge/expect/floors.hpp"
#include "judge/expect/norms.hpp"
#include "judge/expect/regularity.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {
namespace {

using topology::Hop;
using topology::PartType;
using topology::Wiring;
using Members = std::vector<Reading*>;

struct PeerClass {
  int case_id = 0;
  int src_design = 0;
  int dst_design = 0;
  Wiring wiring;
  int shape = 0;                ///< Whatever else sets a path apart: a group's size, a ring's shift, few channels.
  std::array<int, 2> ports{};   ///< How the ports of each end lie to its GPU, or a collective's block.
  float flows = 0;              ///< A digest of how many transfers share each part inside the nodes.
  bool hidden = false;          ///< A pair whose links cannot be seen.
  bool layout_matters = false;  ///< Healthy parts may differ by their place in the node.
  int rack = -1;

  auto operator<=>(const PeerClass&) const = default;
};

class Classifier {
 public:
  explicit Classifier(const RunIndex& index) : index_(&index), machine_(&index.machine()) {
    std::map<std::tuple<std::string_view, bool, int>, int> designs;
    for (const Rank& rank : index.inventory().ranks) {
      const auto design = [&](int detail) {
        return designs.try_emplace({rank.model, rank.mig, detail}, std::ssize(designs)).first->second;
      };
      // Where links cannot be seen, machines with other numbers of GPUs are of other designs.
      const int unseen = -static_cast<int>(index.layout().on_node(rank.node).size());
      const double capable = pcie_capable_gbps(rank.pcie);
      slots_.push_back(design(std::isnan(capable) ? unseen : static_cast<int>(capable)));
      models_.push_back(design(rank.nvlinks < 0 ? unseen : 0));
    }
    for (int rail = 0; rail < index.layout().rails(); ++rail) {
      std::map<std::array<int, 2>, int> counts{{{}, 0}};
      for (const int rank : index.layout().group(Scope::rail, rail)) {
        const topology::PortUse& use = machine_->port_use(rank);
        ++counts[{use.design, static_cast<int>(machine_->part(use.parts.front()).ranks.size())}];
      }
      rail_ports_.push_back(commonest(counts));
    }
  }

  [[nodiscard]] PeerClass class_of(const Reading& reading) const {
    const Task& task = index_->task(reading.row);
    PeerClass key{reading.case_id};
    if (task.what.test == Test::collective) {
      const topology::Part& node = machine_->part(reading.path->hops.back().part);
      key.src_design = slots_[node.ranks.front()];
      key.dst_design = static_cast<int>(reading.path->hops.size());
      key.shape = index_->row(reading.row).ranks;
      key.ports = {task.first_node};  // Blocks differ by the switches that they span.
      if (task.what.scope == Scope::rail) key.ports = rail_ports_[task.group];
      return key;
    }
    // Such a log shows neither a node's design nor a port's rate.
    if (streams_messages(task.what.tool)) return {.case_id = reading.case_id, .layout_matters = true};
    const bool pair = task.src != task.dst && task.what.test != Test::net;
    // A slot's speed has no bearing on what never crosses PCIe.
    const std::vector<int>& designs =
        task.what.test == Test::local || (pair && machine_->over_nvlink(task)) ? models_ : slots_;
    key.src_design = designs[task.src];
    key.dst_design = designs[task.dst];
    for (const Hop& hop : reading.path->hops) {
      if (machine_->part(hop.part).node >= 0) key.flows = 3 * key.flows + hop.flows - 1;
    }
    if (task.what.test == Test::net) {
      const Measurement& row = index_->row(reading.row);
      key.ports = {machine_->port_use(row, true).design, machine_->port_use(row, false).design};
      key.shape = !topology::went_by_network(row)    ? -1
                  : has_few_channels(*machine_, row) ? 1 + row.channels
                                                     : int{is_latency(task.what) && machine_->crosses_leaves(task)};
      if (task.what.route == Route::loopback) key.shape = index_->inventory().nics[task.src_port].rate_gbit;
      key.layout_matters = reading.path->opaque;
    } else if (reading.path->opaque && task.what.test == Test::rack) {
      key.shape = static_cast<int>(reading.path->hops.size());
    } else if (reading.path->opaque) {
      const Layout& layout = index_->layout();
      key.shape = (layout.rail_of(task.dst) - layout.rail_of(task.src) + layout.rails()) % layout.rails();
    } else {
      if (pair) {
        key.wiring = task.what.route == Route::staged ? machine_->pcie_wiring(task.src, task.dst)
                                                      : machine_->wiring(task.src, task.dst);
      }
      key.hidden = pair && key.wiring.by == Wiring::By::hidden && index_->run().source != Source::cpu;
      const bool unknown_slot = task.what.test == Test::host &&
                                std::isnan(pcie_capable_gbps(index_->rank(task.src).pcie)) &&
                                !machine_->presumes_nvlink(task.src, task.src);
      key.rack = rack_of_peers(*index_, reading.row);
      key.layout_matters = (!reading.plain && key.rack < 0) || key.hidden || unknown_slot;
    }
    return key;
  }

 private:
  const RunIndex* index_;
  const topology::Machine* machine_;
  std::vector<int> slots_;   ///< By rank: its model and what its slot can do.
  std::vector<int> models_;  ///< Its model alone.
  std::vector<std::array<int, 2>>
      rail_ports_;  ///< By rail: how its ports lie in most nodes, and how many GPUs share them.
};

/// Gives the transfers that filled a link together their mean, since who got which share of it means nothing. `alone`
/// has the most that each part has carried for a single transfer.
void even_out_shares(const Members& members, const std::vector<float>& alone, const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  const auto fullest = [&](const Reading* reading) {
    const Hop* found = nullptr;
    for (const Hop& hop : reading->path->hops) {
      if (hop.flows > (found != nullptr ? found->flows : 1) && machine.part(hop.part).arbitrated) found = &hop;
    }
    return found;
  };
  std::vector<double> fills;
  std::vector<double> totals;
  double most = 0;
  for (const Reading* reading : members) {
    const Hop* hop = fullest(reading);
    if (hop == nullptr) return;
    fills.push_back(hop->gbps / std::fmin(machine.part(hop->part).capacity, HUGE_VAL));
    totals.push_back(hop->gbps);
    most = std::max<double>(most, alone[hop->part]);
  }
  if (median(std::move(fills)) > 1) return;  // It is wider than it was taken to be.
  // So it is if each got as much as any does alone, as two ports of a wide card do.
  if (most > 0 && median(totals) > (1 - thresholds::kAlike) * most * fullest(members.front())->flows) return;
  // Where shares move from sample to sample, the medians can add up to more than the link that one transfer fills.
  if (median(std::move(totals)) > (1 + thresholds::kAlike) * most) most = HUGE_VAL;
  for (Reading* reading : members)
    reading->measured = std::min<double>(most, fullest(reading)->gbps) / fullest(reading)->flows;
}

/// Over TCP, which of the two ways gets ahead means nothing either.
void even_out_ways(const Members& members, const RunIndex& index) {
  const Case& what = index.task(members.front()->row).what;
  if (!what.duplex || what.engine != Engine::mpi || what.test != Test::net || index.run().source != Source::cpu) return;
  std::map<std::pair<int, int>, Reading*> one_way;
  for (Reading* reading : members) {
    const Task& task = index.task(reading->row);
    const auto [other, is_first] = one_way.try_emplace({reading->moment, std::min(task.src, task.dst)}, reading);
    if (!is_first) reading->measured = other->second->measured = (reading->measured + other->second->measured) / 2;
  }
}

/// Where GPUs share ports and MPI picks them, a rank gains what another loses, so the node's total counts.
/// Returns how many transfers each such reading is the mean of.
std::unordered_map<const Reading*, int> even_out_ranks(Readings& readings, const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  std::map<std::array<int, 3>, Members> between_nodes;
  for (Reading& reading : readings) {
    const Task& task = index.task(reading.row);
    if (task.what.test == Test::net && reading.path->opaque && !is_latency(task.what) &&
        machine.part(machine.part_at(task.src, PartType::port)).ranks.size() > 1)
      between_nodes[{reading.moment, index.layout().node_of(task.src), index.layout().node_of(task.dst)}].push_back(
          &reading);
  }
  std::unordered_map<const Reading*, int> counts;
  for (const auto& [key, members] : between_nodes) {
    double sum = 0;
    for (const Reading* reading : members) sum += reading->measured;
    for (Reading* reading : members) {
      reading->measured = sum / static_cast<double>(members.size());
      counts[reading] = static_cast<int>(members.size());
    }
  }
  return counts;
}

class PeerJudge {
 public:
  PeerJudge(const RunIndex& index, const PeerClass& key, const Members& members)
      : index_(&index),
        key_(key),
        members_(&members),
        sign_(is_latency(index.task(members.front()->row).what) ? -1 : 1) {}

  /// Leaves `expected` unknown where there is nothing to go by.
  void judge() const {
    std::set<int> nodes;
    for (auto each = members_->begin();
         key_.layout_matters && each != members_->end() && nodes.size() < thresholds::kNodesForPositions; ++each) {
      for (const int end : {task_of(*each).src, task_of(*each).dst}) nodes.insert(index_->layout().node_of(end));
    }
    const bool by_position = nodes.size() >= thresholds::kNodesForPositions && expect_the_position();
    if (!by_position && key_.hidden) {
      expect_regularity(*members_, *index_);
    } else if (const std::optional<Norm> norm = by_position ? std::nullopt : norm_among(*members_)) {
      for (Reading* reading : *members_) hold_to(*reading, std::exp(sign_ * norm->centre), *norm, *index_);
    }
    if (by_position || key_.hidden) pool_the_scatter();
    for (Reading* reading : *members_) {
      reading->needs_retest = !reading->plain;
      // What cannot be retaken fails only where the design cannot be the cause.
      const Task& task = task_of(reading);
      const bool may_be_design = (key_.layout_matters && !by_position) ||
                                 (task.src >= 0 && task.what.test != Test::net && index_->rank(task.src).model.empty());
      if (may_be_design && !index_->has_plan()) reading->may_fail = false;
      // MPI's ranks differ by the ports that it picks for them, but it picks the same in every node.
      if (by_position && task.what.test == Test::net && index_->steadiness(reading->row) == Steadiness::uneven)
        reading->warn_below = std::max(reading->warn_below, 1 - thresholds::kLoadedFactor * index_->criteria().warn);
    }
  }

 private:
  [[nodiscard]] const Task& task_of(const Reading* reading) const { return index_->task(reading->row); }
  [[nodiscard]] double level_of(const Reading* reading) const { return sign_ * std::log(reading->measured); }

  /// The sender and the receiver, or twice the one GPU, node or group that the figure is of.
  [[nodiscard]] std::array<int, 2> ends_of(const Reading* reading) const {
    const Task& task = task_of(reading);
    if (task.src < 0) return {task.group, task.group};
    if (reading->path->opaque && task.what.test != Test::net)
      return {index_->layout().node_of(task.src), index_->layout().node_of(task.src)};
    const int src = task.end(true).id();
    return {src, task.src == task.dst ? src : ~task.end(false).id()};
  }

  /// A pair is as slow as its slower end, so each end counts by its best figure. What its others lack beyond their
  /// slower end is noise.
  [[nodiscard]] std::optional<Norm> norm_among(const Members& peers) const {
    // Repeats count by their median, or the luckiest of them would set the norm.
    std::map<int, std::vector<double>> repeats;
    for (const Reading* reading : peers) {
      if (reading->repeated && index_->is_current(reading->row)) repeats[reading->series].push_back(level_of(reading));
    }
    std::unordered_map<int, double> best;
    std::set<int> series;
    bool across_leaves = true;
    for (const Reading* reading : peers) {
      if (!index_->is_current(reading->row)) continue;
      const double own = reading->repeated ? median(repeats.at(reading->series)) : level_of(reading);
      for (const int end : ends_of(reading)) {
        double& level = best.try_emplace(end, -HUGE_VAL).first->second;
        level = std::max(level, own);
      }
      if (series.size() < 2) series.insert(reading->series);
      across_leaves = across_leaves && index_->machine().crosses_leaves(task_of(reading));
    }
    if (series.size() < 2 || best.size() < 2) return std::nullopt;
    std::vector<double> levels;
    for (const auto& [end, level] : best) levels.push_back(level);
    Norm norm =
        norm_of(std::move(levels),
                across_leaves && sign_ > 0 ? thresholds::kHealthyQuantileAcrossLeaves : thresholds::kHealthyQuantile,
                is_even_in_rack(*index_, peers.front()->row) ? thresholds::kInRackReach : thresholds::kNormReach);
    std::vector<double> lacks;
    for (const Reading* reading : peers) {
      const auto [src, dst] = ends_of(reading);
      // What uplinks take from a flow is the fabric's doing.
      if (best.contains(src) && best.contains(dst) &&
          (across_leaves || !index_->machine().crosses_leaves(task_of(reading))))
        lacks.push_back(std::abs(std::min(best[src], best[dst]) - level_of(reading)));
    }
    // What a figure lacks of the best of a few is about one deviation. In a soak, the best is a series' median.
    norm.noise = median(std::move(lacks)) * (index_->is_soak() ? kMedianToDeviation : 1);
    return norm;
  }

  /// False if no position has peers.
  [[nodiscard]] bool expect_the_position() const {
    std::map<std::tuple<int, int, std::string_view>, Members> positions;
    for (Reading* reading : *members_) {
      const Task& task = task_of(reading);
      // Ports of one name are taken to be of one kind. perftest may not have the name of its server's.
      const Measurement& row = index_->row(reading->row);
      const std::string_view port = task.what.initiator == Initiator::dst ? row.dst_nic : row.src_nic;
      const bool by_name = task.what.tool == Tool::perftest;
      positions[by_name ? std::tuple(0, 0, port)
                        : std::tuple(index_->layout().rail_of(task.src), index_->layout().rail_of(task.dst),
                                     std::string_view())]
          .push_back(reading);
    }
    for (const auto& [position, peers] : positions) {
      const std::optional<Norm> norm = norm_among(peers);
      for (Reading* reading : peers) reading->expected = norm ? std::exp(sign_ * norm->centre) : kUnknown;
    }
    return std::any_of(members_->begin(), members_->end(),
                       [](const Reading* each) { return !std::isnan(each->expected); });
  }

  /// Where the members expect different figures, their scatter about those is still one.
  void pool_the_scatter() const {
    std::vector<double> logs;
    for (const Reading* reading : *members_) {
      if (!std::isnan(reading->expected)) logs.push_back(sign_ * std::log(reading->measured / reading->expected));
    }
    if (logs.empty()) return;
    const Norm norm = norm_of(std::move(logs));
    for (Reading* reading : *members_) {
      if (!std::isnan(reading->expected)) hold_to(*reading, reading->expected, norm, *index_);
    }
  }

  const RunIndex* index_;
  PeerClass key_;
  const Members* members_;
  double sign_;
};

}  // namespace

std::vector<std::vector<std::size_t>> peer_classes(const RunIndex& index, const std::vector<std::size_t>& rows) {
  const Classifier classifier(index);
  std::map<PeerClass, std::size_t> places;
  std::vector<std::vector<std::size_t>> classes;
  for (const std::size_t row : rows) {
    const PeerClass key = classifier.class_of(reading_of(index, row, Yardstick::peers));
    const auto [place, is_new] = places.try_emplace(key, classes.size());
    (is_new ? classes.emplace_back() : classes[place->second]).push_back(row);
  }
  return classes;
}

Readings against_peers(const RunIndex& index) {
  Readings readings;
  readings.reserve(index.figures().size());
  for (const std::size_t row : index.figures()) {
    if (!index.at_mercy_of_scheduler(row)) readings.push_back(reading_of(index, row, Yardstick::peers));
  }
  for (Reading& reading : readings) {
    // Inside a NIC, traffic may outrun its port, by a margin that means nothing.
    const Task& task = index.task(reading.row);
    if (task.what.route == Route::loopback && index.inventory().nics[task.src_port].rate_gbit > 0)
      reading.measured = std::min(reading.measured, index.inventory().nics[task.src_port].rate_gbit / 8.0);
  }
  // A library may spread one transfer over two ports, which verbs never do.
  std::map<bool, std::vector<float>> alone_by;
  const auto alone_for = [&](const Reading& reading) -> std::vector<float>& {
    return alone_by.try_emplace(index.task(reading.row).src_port >= 0, index.machine().parts()).first->second;
  };
  // Where only a retest has such transfers, they are those of the slow links, and no measure of the others.
  std::set<int> planned;
  for (const Reading& reading : readings) {
    if (index.task(reading.row).attempt == 0) planned.insert(reading.case_id);
  }
  for (const Reading& reading : readings) {
    if (index.task(reading.row).what.route == Route::loopback || !planned.contains(reading.case_id)) continue;
    std::vector<float>& alone = alone_for(reading);
    for (const Hop& hop : reading.path->hops)
      alone[hop.part] = std::max(alone[hop.part], hop.flows == 1 ? hop.gbps : 0);
  }
  const auto sharers = even_out_ranks(readings, index);
  const Classifier classifier(index);
  std::map<PeerClass, Members> classes;
  for (Reading& reading : readings) {
    PeerClass key = classifier.class_of(reading);
    if (sharers.contains(&reading)) key.flows = static_cast<float>(sharers.at(&reading));
    classes[key].push_back(&reading);
  }
  for (const auto& [key, members] : classes) {
    even_out_shares(members, alone_for(*members.front()), index);
    even_out_ways(members, index);
    PeerJudge(index, key, members).judge();
  }
  std::erase_if(readings, [](const Reading& reading) { return std::isnan(reading.expected); });
  return readings;
}

}  // namespace fabricvet::judge
