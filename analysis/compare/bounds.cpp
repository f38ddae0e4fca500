#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "compare/ring.hpp"
#include "compare/steps.hpp"
#include "model/statistics.hpp"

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

int direct_nvlinks(const Inventory& inventory, int src, int dst) {
  const PeerLink* link = find_link(inventory, src, dst);
  return link == nullptr || inventory.ranks.at(src).nvswitch ? 0 : std::max(link->nvlinks, 0);
}

/// Links of one class are built alike: model, peer access, NVLinks (-1 through switches), same socket, shared bridges.
using LinkClass = std::tuple<std::string_view, bool, int, bool, std::ptrdiff_t>;

LinkClass class_of(const Inventory& inventory, int src, int dst) {
  const Rank& a = inventory.ranks.at(src);
  const Rank& b = inventory.ranks.at(dst);
  const PeerLink* link = find_link(inventory, src, dst);
  const bool access = link != nullptr && link->peer_access;
  const int nvlinks = a.nvswitch ? -1 : direct_nvlinks(inventory, src, dst);
  if (nvlinks != 0) return {a.model, access, nvlinks, true, 0};
  const auto fork = std::mismatch(a.pci_path.begin(), a.pci_path.end(), b.pci_path.begin(), b.pci_path.end()).first;
  return {a.model, access, 0, a.numa == b.numa, std::count(a.pci_path.begin(), fork, '/')};
}

/// Where each peer has NVLinks of its own, rings run side by side until some GPU's links are all in use.
double least_nvlink_sum(const Inventory& inventory, const std::vector<int>& members, const Rates& rates) {
  double least = kUnknown;
  for (std::size_t from = 0; from < members.size(); ++from) {
    double sum = 0;
    for (std::size_t to = 0; to < members.size(); ++to) {
      if (direct_nvlinks(inventory, members[from], members[to]) > 0) sum += rates[from][to];
    }
    least = std::fmin(least, sum);
  }
  return least;
}

std::vector<Bound> node_bounds(const Inventory& inventory, const Layout& layout, Rows rows) {
  std::erase_if(rows,
                [](const auto* row) { return row->task.what.test != Test::p2p || is_library(row->task.what.engine); });
  std::map<std::pair<int, int>, double> fastest;
  for (const Measurement* row : plainest(std::move(rows))) {
    double& rate = fastest[{row->task.src, row->task.dst}];
    rate = std::max(rate, row->gbps);
  }
  std::map<LinkClass, std::vector<double>> classes;
  for (const auto& [ends, rate] : fastest) classes[class_of(inventory, ends.first, ends.second)].push_back(rate);
  std::map<LinkClass, double> usual;
  for (const auto& [kind, rates] : classes) usual[kind] = median(rates);

  std::vector<Bound> bounds(layout.nodes());
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::vector<int>& members = layout.on_node(node);
    Rates rates(members.size(), std::vector<double>(members.size()));
    Rates mended = rates;
    for (std::size_t from = 0; from < members.size(); ++from) {
      for (std::size_t to = 0; to < members.size(); ++to) {
        const auto found = fastest.find({members[from], members[to]});
        if (found == fastest.end()) continue;
        rates[from][to] = found->second;
        mended[from][to] = std::max(found->second, usual.at(class_of(inventory, members[from], members[to])));
      }
    }
    const RingLink limit = best_ring_limit(rates);
    if (limit.rate <= 0) continue;
    Bound& bound = bounds[node];
    bound = {limit.rate, members[limit.from], members[limit.to], best_ring_limit(mended).rate, limit.rate};
    if (direct_nvlinks(inventory, bound.src, bound.dst) > 0)
      bound.rings_gbps = std::max(limit.rate, least_nvlink_sum(inventory, members, rates));
  }
  return bounds;
}

/// For each rank, the slower of its best transfer out and its best in: with its best partner, the limit is its own.
std::vector<Bound> nic_bounds(int ranks, Rows rows, Engine library) {
  std::erase_if(rows,
                [&](const auto* row) { return row->task.what.test != Test::net || row->task.what.engine != library; });
  std::vector<Bound> out(ranks);
  std::vector<Bound> in(ranks);
  for (const Measurement* row : plainest(std::move(rows))) {
    for (Bound* best : {&out.at(row->task.src), &in.at(row->task.dst)}) {
      if (best->src < 0 || row->gbps > best->gbps)
        *best = {row->gbps, row->task.src, row->task.dst, kUnknown, row->gbps, true};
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

/// A node runs one ring through each NIC, all with equal shares, so its slowest NIC sets the pace of all.
Bound world_bound(const Inventory& inventory, const Layout& layout, const std::vector<Bound>& nodes,
                  const std::vector<Bound>& nics) {
  std::vector<Bound> bounds;
  for (int node = 0; node < layout.nodes(); ++node) {
    const std::vector<int>& members = layout.on_node(node);
    if (members.size() > 1) bounds.push_back(nodes[node]);
    if (layout.nodes() == 1) break;
    std::set<std::string_view> names;
    for (const int rank : members) names.insert(inventory.ranks.at(rank).nic);
    for (const int rank : members) bounds.emplace_back(nics[rank]).rings_gbps *= static_cast<double>(names.size());
  }
  return tightest(bounds);
}

}  // namespace

std::vector<Collective> bounded_collectives(const Run& run, const Rows& rows, Engine library) {
  const Layout layout(run.inventory);
  const std::vector<Bound> nodes = node_bounds(run.inventory, layout, rows);
  const std::vector<Bound> nics = nic_bounds(layout.ranks(), rows, library);
  const Bound world = world_bound(run.inventory, layout, nodes, nics);
  std::vector<Bound> rails;
  for (int rail = 0; rail < layout.rails(); ++rail) {
    std::vector<Bound> on_rail;
    for (const int rank : layout.group(Scope::rail, rail)) on_rail.push_back(nics[rank]);
    rails.push_back(tightest(on_rail));
  }
  std::vector<Collective> collectives;
  for (const Measurement* row : rows) {
    const Task& task = row->task;
    if (task.what.test != Test::collective || task.what.engine != library || row->ranks < 2) continue;
    const Bound& bound = task.what.scope == Scope::node   ? nodes.at(task.group)
                         : task.what.scope == Scope::rail ? rails.at(task.group)
                                                          : world;
    collectives.push_back({task, row->busbw_gbps, bound, row - run.measurements.data()});
  }
  return collectives;
}

}  // namespace fabricvet::compare
