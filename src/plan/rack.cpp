// The work of GPUs on different nodes of a rack. Round k holds the k-th step of every rack.

#include <algorithm>
#include <numeric>
#include <set>

#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

using RankPairs = std::vector<std::pair<int, int>>;

/// Each GPU to the one that lies `shift` further round the ring, unless that is on its own node.
RankPairs shifted(const Layout& layout, const std::vector<int>& ring, int shift) {
  RankPairs pairs;
  for (std::size_t from = 0; from < ring.size(); ++from) {
    const int to = ring[(from + shift) % ring.size()];
    if (layout.node_of(ring[from]) != layout.node_of(to)) pairs.emplace_back(ring[from], to);
  }
  return pairs;
}

/// To the next node, across the rack, and back: each GPU meets several nodes and positions. Where nodes differ in
/// size, more follow until every GPU has sent and received.
std::vector<int> sampled_shifts(const Layout& layout, const std::vector<int>& ring, int wanted) {
  const int size = static_cast<int>(ring.size());
  const auto on_first_node = [&](int rank) { return layout.node_of(rank) == layout.node_of(ring.front()); };
  const int per_node = static_cast<int>(std::ranges::count_if(ring, on_first_node));
  std::vector<int> candidates{per_node, size / 2 + 1, size - per_node - 1};
  for (int shift = 1; shift < size; ++shift) candidates.push_back(shift);
  std::vector<int> shifts;
  std::set<int> ends;  // Sources, and the complements of destinations.
  for (const int shift : candidates) {
    if (shift < 1 || shift >= size || holds(shifts, shift)) continue;
    const std::size_t before = ends.size();
    for (const auto& [src, dst] : shifted(layout, ring, shift)) ends.insert({src, ~dst});
    if (std::ssize(shifts) < wanted || ends.size() > before) shifts.push_back(shift);
  }
  return shifts;
}

/// Steps in which no node has two transfers.
std::vector<RankPairs> one_for_each_node(const Layout& layout, const RankPairs& pairs) {
  std::vector<RankPairs> steps;
  std::vector<std::set<int>> busy;
  for (const auto& [src, dst] : pairs) {
    const std::array nodes{layout.node_of(src), layout.node_of(dst)};
    std::size_t step = 0;
    while (step < busy.size() && (busy[step].contains(nodes[0]) || busy[step].contains(nodes[1]))) ++step;
    steps.resize(std::max(steps.size(), step + 1));
    busy.resize(steps.size());
    steps[step].emplace_back(src, dst);
    busy[step].insert(nodes.begin(), nodes.end());
  }
  return steps;
}

std::vector<RankPairs> rack_steps(const Context& context, const std::vector<int>& ring, Load load) {
  const Request& request = context.request;
  const bool together = load == Load::together;
  std::vector<int> shifts(ring.size() - 1);
  std::iota(shifts.begin(), shifts.end(), 1);
  if (!request.all_node_pairs && !(together && request.suite == Suite::full))
    shifts = sampled_shifts(context.layout, ring, request.suite == Suite::quick ? 1 : together ? 3 : 2);
  std::vector<RankPairs> steps;
  for (const int shift : shifts) {
    const RankPairs pairs = shifted(context.layout, ring, shift);
    for (RankPairs& step : together ? std::vector(1, pairs) : one_for_each_node(context.layout, pairs))
      steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

void add_rack_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  for (Case what : cases) {
    for (const std::int64_t bytes : sizes_for(what, context.request, false)) {
      what.bytes = bytes;
      out.next_block();
      for (int rack = 0; rack < context.layout.racks(); ++rack) {
        const std::vector<RankPairs> steps = rack_steps(context, context.layout.in_rack(rack), what.load);
        for (std::size_t step = 0; step < steps.size(); ++step) {
          for (const auto& [src, dst] : steps[step]) out.add(step, {.what = what, .src = src, .dst = dst});
        }
      }
    }
  }
}

std::vector<Matching> matchings_across_racks(const Context& context, int partners) {
  const Layout& layout = context.layout;
  std::vector<int> racks(layout.nodes());  // A node that NCCL leaves only by its NICs has a number of its own.
  std::iota(racks.begin(), racks.end(), layout.racks());
  for (int rank = 0; rank < layout.ranks(); ++rank) {
    if (context.inventory.ranks[rank].domain.mnnvl == Mnnvl::on && layout.rack_of(rank) >= 0)
      racks[layout.node_of(rank)] = layout.rack_of(rank);
  }
  const std::size_t distinct = std::set(racks.begin(), racks.end()).size();
  if (distinct == 1 || distinct == racks.size()) return {};
  std::vector<int> order(racks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int node) { return racks[node]; });

  const int count = layout.nodes();
  std::vector<Matching> matchings;
  std::set<Pair> met;
  std::vector<int> partners_of(count);
  for (int turn = 0; turn < partners || std::ranges::count(partners_of, 0) > 0; ++turn) {
    Matching pairs;
    std::vector<bool> busy(count);
    // Those with the fewest partners choose first, each from the opposite side of the ring of nodes.
    std::vector<int> places(count);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [&](int place) { return partners_of[order[place]]; });
    for (const int place : places) {
      const int node = order[place];
      for (int step = 0; step < count && !busy[node]; ++step) {
        const int other = order[(place + count / 2 + turn + step) % count];
        const Pair pair{std::min(node, other), std::max(node, other)};
        if (busy[other] || racks[other] == racks[node] || !met.insert(pair).second) continue;
        busy[node] = busy[other] = true;
        ++partners_of[node];
        ++partners_of[other];
        pairs.push_back(pair);
      }
    }
    std::ranges::sort(pairs);
    if (!pairs.empty()) matchings.push_back(std::move(pairs));
  }
  return matchings;
}

}  // namespace fabricvet::plan
