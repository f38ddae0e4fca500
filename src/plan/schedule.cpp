#include "plan/schedule.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "model/pattern.hpp"

namespace fabricvet::plan {
namespace {

/// The nodes under each leaf switch.
using Leaves = std::vector<std::vector<int>>;

Pair pair_of(int x, int y) { return {std::min(x, y), std::max(x, y)}; }

/// An odd count is made even with a stand-in numbered `nodes`, whose partner sits the matching out.
Matching without_stand_in(Matching matching, int nodes) {
  std::erase_if(matching, [&](const Pair& pair) { return pair.b == nodes; });
  std::sort(matching.begin(), matching.end());
  return matching;
}

/// Orders each leaf's nodes anew, so that partners are near and far even where the switches are unknown. std::shuffle
/// would differ between standard libraries.
void stir(Leaves& leaves, int turn) {
  for (std::vector<int>& leaf : leaves) {
    std::sort(leaf.begin(), leaf.end(),
              [&](int x, int y) { return pattern_seed(turn, x, 0) < pattern_seed(turn, y, 0); });
  }
}

/// The nodes that odd leaves have over are paired with each other.
Matching inside_leaves(const Leaves& leaves) {
  std::vector<int> order;
  std::vector<int> over;
  for (const std::vector<int>& leaf : leaves) {
    const bool odd = leaf.size() % 2 == 1;
    order.insert(order.end(), leaf.begin(), leaf.end() - (odd ? 1 : 0));
    if (odd) over.push_back(leaf.back());
  }
  order.insert(order.end(), over.begin(), over.end());
  Matching matching;
  for (std::size_t i = 0; i < order.size(); i += 2) matching.push_back(pair_of(order[i], order[i + 1]));
  return matching;
}

/// Always serving the fullest leaf first leaves no pair inside one, unless it holds most of the nodes.
Matching across_leaves(Leaves leaves, int turn) {
  Matching matching;
  const std::size_t count = leaves.size();
  Leaves joined(count);  // For each leaf, the leaves of its partners so far.
  while (true) {
    const auto fullest = std::max_element(leaves.begin(), leaves.end(),
                                          [](const auto& x, const auto& y) { return x.size() < y.size(); });
    if (fullest->empty()) return matching;
    const auto from = static_cast<std::size_t>(fullest - leaves.begin());
    const auto cost = [&](std::size_t leaf) {
      return std::tuple(std::count(joined[from].begin(), joined[from].end(), static_cast<int>(leaf)),
                        -std::ssize(leaves[leaf]));
    };
    std::size_t to = from;
    for (std::size_t step = 0; step < count; ++step) {
      const std::size_t leaf = (from + 1 + (turn - 1) * (count / 2) + step) % count;
      if (leaf != from && !leaves[leaf].empty() && (to == from || cost(leaf) < cost(to))) to = leaf;
    }
    joined[from].push_back(static_cast<int>(to));
    joined[to].push_back(static_cast<int>(from));
    const int first = leaves[from].back();
    leaves[from].pop_back();
    matching.push_back(pair_of(first, leaves[to].back()));
    leaves[to].pop_back();
  }
}

/// The `turn`-th matching of a circle in which the last of `count` stays put; that is a stand-in if `count` is odd.
Matching circle_matching(int count, int turn) {
  const int circle = count + count % 2 - 1;
  Matching matching{{turn % circle, circle}};
  for (int i = 1; i <= circle / 2; ++i) matching.push_back(pair_of((turn + i) % circle, (turn + circle - i) % circle));
  return without_stand_in(std::move(matching), count);
}

/// Pairs nodes of the fullest leaves place by place, and takes them out of their leaves.
Matching by_shifts(Leaves& leaves, int turn) {
  std::vector<std::size_t> full;
  std::size_t places = 0;
  for (const std::vector<int>& leaf : leaves) places = std::max(places, leaf.size());
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    if (leaves[leaf].size() == places) full.push_back(leaf);
  }
  Matching matching;
  // The nodes of the smaller leaves need partners too, from all of the full ones alike.
  std::size_t others = 0;
  for (const std::vector<int>& leaf : leaves) others += leaf.size() < places ? leaf.size() : 0;
  const int count = static_cast<int>(full.size());
  const int taken = count < 2 ? 0 : static_cast<int>(places - std::min(places, (others + count - 1) / count));
  const auto take = [&](int leaf, int place) { return std::exchange(leaves[full[leaf % count]][place], -1); };
  for (int place = 0; count % 2 == 0 && place < taken; ++place) {
    for (const Pair& pair : circle_matching(count, 2 * place + turn - 1))
      matching.push_back(pair_of(take(pair.a, place), take(pair.b, place)));
  }
  // An odd number of leaves cannot pair off, so one place goes up the ring and the next comes down it.
  for (int place = 0; count % 2 == 1 && place + 1 < taken; place += 2) {
    const int shift = 1 + (place / 2 + (turn - 1) * (count / 2)) % (count - 1);
    for (int leaf = 0; leaf < count; ++leaf)
      matching.push_back(pair_of(take(leaf, place), take(leaf + shift, place + 1)));
  }
  for (std::vector<int>& leaf : leaves) std::erase(leaf, -1);
  return matching;
}

/// Makes each pair that has met before trade partners with another, at the least harm to the matching's shape. After
/// k matchings at most k - 1 other pairs cannot trade, so more than k pairs are enough.
void avoid_repeats(Matching& matching, const std::set<Pair>& met, const std::vector<int>& leaf_of, bool crossing) {
  const auto misfit = [&](int x, int y) { return (leaf_of[x] != leaf_of[y]) == crossing ? 0 : 2; };
  for (Pair& pair : matching) {
    if (!met.contains(pair)) continue;
    Pair* partner = nullptr;
    Pair best;
    int least = std::numeric_limits<int>::max();
    for (Pair& other : matching) {
      if (&other == &pair) continue;
      for (const Pair way : {other, Pair{other.b, other.a}}) {
        const bool same_leaves = leaf_of[pair.a] == leaf_of[way.b] || leaf_of[pair.b] == leaf_of[way.a];
        const int harm = misfit(pair.a, way.a) + misfit(pair.b, way.b) - misfit(way.a, way.b) + (same_leaves ? 0 : 1);
        if (harm >= least || met.contains(pair_of(pair.a, way.a)) || met.contains(pair_of(pair.b, way.b))) continue;
        least = harm;
        partner = &other;
        best = way;
      }
    }
    if (partner == nullptr) throw std::logic_error("too few nodes to give each a new partner");
    *partner = pair_of(pair.b, best.b);
    pair = pair_of(pair.a, best.a);
  }
}

}  // namespace

std::vector<Matching> round_robin(int nodes) {
  std::vector<Matching> matchings;
  if (nodes < 2) return matchings;
  for (int turn = 0; turn < nodes + nodes % 2 - 1; ++turn) matchings.push_back(circle_matching(nodes, turn));
  return matchings;
}

std::vector<Matching> sampled_matchings(const std::vector<std::string>& leaves, int partners) {
  const int nodes = static_cast<int>(leaves.size());
  const int turns = partners + nodes % 2;
  std::vector<Matching> matchings;
  if (nodes <= 3 || nodes == 5) {  // Too few to trade partners, and nearly all pairs are needed anyway.
    matchings = round_robin(nodes);
    // With only some of them, two sound nodes among slow ones might never meet.
    if (partners < 3) matchings.resize(std::min<std::size_t>(matchings.size(), turns));
    return matchings;
  }

  Leaves members;
  std::vector<int> leaf_of;
  std::map<std::string, int> numbers;
  for (const std::string& name : leaves) {
    leaf_of.push_back(numbers.try_emplace(name, static_cast<int>(numbers.size())).first->second);
  }
  if (nodes % 2 == 1) leaf_of.push_back(static_cast<int>(numbers.size()));
  members.resize(numbers.size() + nodes % 2);
  for (int node = 0; node < std::ssize(leaf_of); ++node) members[leaf_of[node]].push_back(node);

  std::set<Pair> met;
  for (int turn = 0; turn < turns; ++turn) {
    const bool crossing = turn == 1 || turn == 2;
    Leaves left = members;
    Matching matching = crossing ? by_shifts(left, turn) : Matching();
    if (turn > 0) stir(left, turn);
    for (const Pair& pair : crossing ? across_leaves(left, turn) : inside_leaves(left)) matching.push_back(pair);
    avoid_repeats(matching, met, leaf_of, crossing);
    met.insert(matching.begin(), matching.end());
    matchings.push_back(without_stand_in(std::move(matching), nodes));
  }
  return matchings;
}

void cover_rails(std::vector<Matching>& matchings, const std::vector<int>& rails_of_node) {
  if (rails_of_node.size() < 2) return;
  std::vector<int> widest_first(rails_of_node.size());
  std::iota(widest_first.begin(), widest_first.end(), 0);
  std::stable_sort(widest_first.begin(), widest_first.end(),
                   [&](int x, int y) { return rails_of_node[x] > rails_of_node[y]; });
  const auto wanted = [&](int node) { return std::min(rails_of_node[node], rails_of_node[widest_first[1]]); };

  std::vector<bool> covered(rails_of_node.size());
  const auto record = [&](const Pair& pair) {
    if (rails_of_node[pair.b] >= wanted(pair.a)) covered[pair.a] = true;
    if (rails_of_node[pair.a] >= wanted(pair.b)) covered[pair.b] = true;
  };
  for (const Matching& matching : matchings) std::for_each(matching.begin(), matching.end(), record);

  while (std::find(covered.begin(), covered.end(), false) != covered.end()) {
    Matching matching;
    std::vector<bool> busy(rails_of_node.size());
    for (const int node : widest_first) {
      if (covered[node] || busy[node]) continue;
      int partner = -1;
      for (const int other : widest_first) {
        if (rails_of_node[other] < wanted(node)) break;
        if (other != node && !busy[other] && (partner < 0 || !covered[other])) partner = other;
      }
      if (partner < 0) continue;
      busy[node] = busy[partner] = true;
      matching.push_back(pair_of(node, partner));
      record(matching.back());
    }
    matchings.push_back(std::move(matching));
  }
}

}  // namespace fabricvet::plan
