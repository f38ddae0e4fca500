#include "topology/ring.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace fabricvet::topology {
namespace {

/// Whether these links hold a cycle through all members. `into[m]` has a bit for each member with a link to m.
bool closes_ring(const std::vector<std::uint32_t>& into) {
  // For each set of members, the ends of the paths from member 0 that visit exactly that set.
  std::vector<std::uint32_t> ends(std::size_t{1} << into.size());
  ends[1] = 1;
  for (std::uint32_t set = 1; set < ends.size(); set += 2) {
    if (ends[set] == 0) continue;
    for (std::uint32_t next = 1; next < into.size(); ++next) {
      const std::uint32_t bit = 1U << next;
      if ((set & bit) == 0 && (ends[set] & into[next]) != 0) ends[set | bit] |= bit;
    }
  }
  return (ends.back() & into[0]) != 0;
}

}  // namespace

RingLink best_ring_limit(const Rates& rates) {
  const int count = static_cast<int>(rates.size());
  if (count < 2) return {};
  std::vector<RingLink> links;
  for (int from = 0; from < count; ++from) {
    for (int to = 0; to < count; ++to) {
      const bool tried = count <= kLargestExactRing ? to != from : to == (from + 1) % count;
      if (tried) links.push_back({from, to, rates[from][to]});
    }
  }
  std::stable_sort(links.begin(), links.end(), [](const RingLink& a, const RingLink& b) { return a.rate > b.rate; });
  if (count > kLargestExactRing) return links.back();
  // Taking links from the fastest down, the one that first closes a ring is in that ring, and is its slowest.
  return *std::partition_point(links.begin(), links.end(), [&](const RingLink& last) {
    std::vector<std::uint32_t> into(count);
    for (const RingLink& link : links) {
      into[link.to] |= 1U << static_cast<unsigned>(link.from);
      if (&link == &last) break;
    }
    return !closes_ring(into);
  });
}

double rings_gbps(const Machine& machine, int node, const Rates& rates) {
  const std::vector<int>& ranks = machine.layout().on_node(node);
  const auto has_own_links = [&](int from, int to) {
    return from != to && machine.wiring(ranks[from], ranks[to]).by == Wiring::By::nvlink;
  };
  const RingLink limit = best_ring_limit(rates);
  if (limit.rate <= 0 || !has_own_links(limit.from, limit.to)) return limit.rate;
  double least = kUnknown;
  for (int from = 0; from < std::ssize(ranks); ++from) {
    double sum = 0;
    for (int to = 0; to < std::ssize(ranks); ++to) sum += has_own_links(from, to) ? rates[from][to] : 0;
    least = std::fmin(least, sum);
  }
  return std::max(limit.rate, least);
}

}  // namespace fabricvet::topology
