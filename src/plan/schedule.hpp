#pragma once

#include <compare>
#include <string>
#include <vector>

namespace fabricvet::plan {

/// Two nodes by index, the lower first.
struct Pair {
  int a = 0;
  int b = 0;

  auto operator<=>(const Pair&) const = default;
};

/// Pairs that can run at the same time: no node is in two of them.
using Matching = std::vector<Pair>;

/// Every pair once, in `nodes` - 1 matchings, or in `nodes` if that is odd.
std::vector<Matching> round_robin(int nodes);

/// Gives each node `partners` different partners (1 to 3), or all other nodes if there are fewer, in that many
/// matchings; an odd number of nodes needs one more. Five nodes all meet if three partners are asked for. `leaves`
/// names each node's leaf switch.
///
/// The first matching stays inside leaves and the next two cross them, as far as the leaves' sizes allow. A crossing
/// matching spreads each leaf over many others, so that a slow uplink can be told from the one at the other end.
/// It joins nodes that have the same place in their leaves, by a shift for each place: fat-tree routing takes a spine
/// for each place, and so has no collision.
std::vector<Matching> sampled_matchings(const std::vector<std::string>& leaves, int partners);

/// Appends matchings until each node has met one that has all its rails, or as many of them as any other node has.
void cover_rails(std::vector<Matching>& matchings, const std::vector<int>& rails_of_node);

}  // namespace fabricvet::plan
