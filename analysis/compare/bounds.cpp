#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "compare/steps.hpp"
#include "model/statistics.hpp"
#include "topology/ring.hpp"

namespace fabricvet::compare {
namespace {

/// The one-way rows of the load and size that show the links best: alone if there are any, then the largest.
Rows plainest(Rows rows) {
  std::erase_if(rows,
                [](const Measurement* row) { return row->task.what.duplex || row->task.what.load > Load::together; });
  const auto merit = [](const Measurement* row) {
    return std::pair(row->task.what.load == Load::alone, row->task.what.bytes);
  };
  std::pair<bool, std::int64_t> best;
  for (const Measurement* row : rows) best = std::max(best, merit(row));
  std::erase_if(rows, [&](const Measurement* row) { return merit(row) != best; });
  return rows;
}

using topology::Machine;

/// Links of one class are built alike: by model, peer access and wiring.
using LinkClass = std::tuple<std::string_view, bool, topology::Wiring>;

LinkClass class_of(const Machine& machine, int src, int dst) {
  const PeerLink* link = find_link(machine.inventory(), src, dst);
  return {machine.rank(src).model, link != nullptr && link->peer_access, machine.wiring(src, dst)};
}

std::vector<Bound> node_bounds(const Machine& machine, Rows rows) {
  const Layout& layout = machine.layout();
  std::erase_if(rows,
                [](const auto* row) { return row->task.what.test != Test::p2p || is_library(row->task.what.engine); });
  std::map<std::pair<int, int>, double> fastest;
  for (const Measurement* row : plainest(std::move(rows))) {
    double& rate = fastest[{row->task.src, row->task.dst}];
    rate = std::max(rate, row->gbps);
  }
  std::map<LinkClass, std::vector<double>> classes;
  for (const auto& [ends, rate] : fastest) classes[class_of(machine, ends.first, ends.second)].push_back(rate);
  std::map<LinkClass, double> usual;
  for (const auto& [kind, rates] : classes) usual[kind] = median(rates);

  std::vector<Bound> bounds(layout.nodes());
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::vector<int>& members = layout.on_node(node);
    topology::Rates rates(members.size(), std::vector<double>(members.size()));
    topology::Rates mended = rates;
    for (std::size_t from = 0; from < members.size(); ++from) {
      for (std::size_t to = 0; to < members.size(); ++to) {
        const auto found = fastest.find({members[from], members[to]});
        if (found == fastest.end()) continue;
        rates[from][to] = found->second;
        mended[from][to] = std::max(found->second, usual.at(class_of(machine, members[from], members[to])));
      }
    }
    const topology::RingLink limit = topology::best_ring_limit(rates);
    if (limit.rate <= 0) continue;
    bounds[node] = {limit.rate, members[limit.from], members[limit.to], topology::best_ring_limit(mended).rate,
                    topology::rings_gbps(machine, node, rates)};
  }
  return bounds;
}

double sharers_of_port(const Machine& machine, int rank) {
  return static_cast<double>(machine.part(machine.part_at(rank, topology::PartType::port)).ranks.size());
}

/// For each rank, the slower of its best transfer out and its best in: with its best partner, the limit is its own.
std::vector<Bound> nic_bounds(const Machine& machine, Rows rows, Engine library) {
  const int ranks = machine.layout().ranks();
  std::erase_if(rows,
                [&](const auto* row) { return row->task.what.test != Test::net || row->task.what.engine != library; });
  std::vector<Bound> out(ranks);
  std::vector<Bound> in(ranks);
  for (const Measurement* row : plainest(std::move(rows))) {
    const double port_gbps =
        row->gbps * (row->task.what.load == Load::alone ? 1 : sharers_of_port(machine, row->task.src));
    for (Bound* best : {&out.at(row->task.src), &in.at(row->task.dst)}) {
      if (best->src < 0 || row->gbps > best->gbps)
        *best = {row->gbps, row->task.src, row->task.dst, kUnknown, port_gbps, true};
    }
  }
  std::vector<double> rates;
  for (int rank = 0; rank < ranks; ++rank) {
    if (out[rank].src < 0 || in[rank].gbps < out[rank].gbps) out[rank] = in[rank];
    if (out[rank].src >= 0) rates.push_back(out[rank].gbps);
  }
  const double usual = median(rates);
  for (Bound& bound : out) bound.typical_gbps = usual;
  return out;
}

/// Unknown if any is.
Bound tightest(const std::vector<Bound>& bounds) {
  Bound least;
  for (const Bound& bound : bounds) {
    if (bound.src < 0) return {};
    if (least.src < 0 || bound.rings_gbps < least.rings_gbps) least = bound;
  }
  return least;
}

/// Copies inside a tray cross the rack's switches as those between trays do.
Bound rack_bound(const Layout& layout, int rack, const std::vector<Bound>& nodes) {
  std::vector<Bound> bounds;
  for (const int rank : layout.in_rack(rack)) bounds.push_back(nodes[layout.node_of(rank)]);
  return tightest(bounds);
}

/// A node runs one ring through each NIC, all with equal shares, so its slowest NIC sets the pace of all. So does a
/// rack that NCCL crosses by NVLink.
Bound world_bound(const Machine& machine, const std::vector<Bound>& nodes, const std::vector<Bound>& nics) {
  const Layout& layout = machine.layout();
  std::vector<Bound> bounds;
  for (int node = 0; node < layout.nodes(); ++node) {
    if (layout.on_node(node).empty()) continue;
    const int first = layout.on_node(node).front();
    const bool by_mnnvl = layout.rack_of(first) >= 0 && machine.rank(first).domain.mnnvl >= Mnnvl::on;
    const std::vector<int>& members = by_mnnvl ? layout.in_rack(layout.rack_of(first)) : layout.on_node(node);
    if (layout.on_node(node).size() > 1) bounds.push_back(nodes[node]);
    if (std::ssize(members) == layout.ranks() || members.front() != first) continue;
    std::set<topology::PartId> ports;
    for (const int rank : members) ports.insert(machine.part_at(rank, topology::PartType::port));
    for (const int rank : members) bounds.emplace_back(nics[rank]).rings_gbps *= static_cast<double>(ports.size());
  }
  return tightest(bounds);
}

}  // namespace

std::vector<Collective> bounded_collectives(const Run& run, const Machine& machine, const Rows& rows, Engine library) {
  const Layout& layout = machine.layout();
  const std::vector<Bound> nodes = node_bounds(machine, rows);
  const std::vector<Bound> nics = nic_bounds(machine, rows, library);
  const Bound world = world_bound(machine, nodes, nics);
  std::vector<Bound> rails;
  for (int rail = 0; rail < layout.rails(); ++rail) {
    std::vector<Bound> on_rail;
    // All rails run at once, so those that share a port share its rate.
    for (const int rank : layout.group(Scope::rail, rail))
      on_rail.emplace_back(nics[rank]).rings_gbps /= sharers_of_port(machine, rank);
    rails.push_back(tightest(on_rail));
  }
  std::vector<Bound> racks;
  for (int rack = 0; rack < layout.racks(); ++rack) racks.push_back(rack_bound(layout, rack, nodes));
  std::vector<Collective> collectives;
  for (const Measurement* row : rows) {
    const Task& task = row->task;
    if (task.what.test != Test::collective || task.what.engine != library || row->ranks < 2) continue;
    const Bound& bound = task.what.scope == Scope::node   ? nodes.at(task.group)
                         : task.what.scope == Scope::rail ? rails.at(task.group)
                         : task.what.scope == Scope::rack ? racks.at(task.group)
                                                          : world;
    collectives.push_back({task, row->busbw_gbps, bound, row - run.measurements.data()});
  }
  return collectives;
}

}  // namespace fabricvet::compare
