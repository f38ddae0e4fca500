// Merges accusations, so that one fault is one finding.

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "judge/accusation.hpp"

namespace fabricvet::judge {
namespace {

/// The graver one speaks for both; of two as grave, the one that came first.
void absorb(Accusation& into, Accusation other) {
  const auto weight = [](const Accusation& each) { return std::pair(each.severity, each.unconfirmed); };
  const bool worse =
      weight(other) == weight(into) && other.basis == into.basis && other.typical.ratio < into.typical.ratio;
  if (weight(other) > weight(into) || worse) std::swap(into, other);
  if (into.part != PartKind::pair) {
    std::set<int> ranks(into.ranks.begin(), into.ranks.end());
    ranks.insert(other.ranks.begin(), other.ranks.end());
    into.ranks.assign(ranks.begin(), ranks.end());
  }
  if (other.basis == into.basis) {
    into.readings.insert(into.readings.end(), other.readings.begin(), other.readings.end());
    into.consequences.insert(into.consequences.end(), other.consequences.begin(), other.consequences.end());
  } else {
    into.seconded.push_back({other.basis, other.typical});
  }
  into.seconded.insert(into.seconded.end(), other.seconded.begin(), other.seconded.end());
}

/// Joins the accusations that have the same key, and keeps their order.
std::vector<Accusation> join_by(std::vector<Accusation> accusations, auto&& key_of) {
  std::vector<Accusation> joined;
  std::map<decltype(key_of(accusations.front())), std::size_t> places;
  for (Accusation& accusation : accusations) {
    const auto [place, is_new] = places.try_emplace(key_of(accusation), joined.size());
    if (is_new) {
      joined.push_back(std::move(accusation));
    } else {
      absorb(joined[place->second], std::move(accusation));
    }
  }
  return joined;
}

/// What tells one part from another of its kind. A pair is the same in both directions, and between nodes on all rails.
std::vector<int> identity_of(const Accusation& accusation, const Docket& docket) {
  const Layout& layout = docket.layout();
  const Test test = docket.task(accusation.typical.row).what.test;
  std::vector<int> identity = accusation.ranks;
  if (accusation.part == PartKind::cluster) return {static_cast<int>(test)};
  if (accusation.part == PartKind::host) return {layout.node_of(identity.front())};
  if (accusation.part == PartKind::pair && test == Test::net) {
    for (int& end : identity) end = -1 - layout.node_of(end);
  }
  std::sort(identity.begin(), identity.end());
  return identity;
}

}  // namespace

void Blame::add(const std::vector<Reading>& readings, Basis basis, bool by_status) {
  for (Accusation& each : accuse(*docket_, readings, basis, by_status, accusations_))
    accusations_.push_back(std::move(each));
}

std::vector<Accusation> Blame::result() const {
  const Layout& layout = docket_->layout();
  std::vector<Accusation> parts = join_by(accusations_, [&](const Accusation& each) {
    return std::tuple(each.by_status, each.part, each.index, identity_of(each, *docket_));
  });

  // The same part failing at every GPU of a node is one finding, and so is the same part at one GPU of every node.
  const auto kind_of = [](const Accusation& each) { return std::tuple(each.by_status, each.part, each.severity); };
  using Kind = decltype(kind_of(Accusation{}));
  std::map<std::pair<Kind, int>, std::set<int>> on_node;
  std::map<std::pair<Kind, int>, int> on_rail;
  for (const Accusation& each : parts) {
    if (each.ranks.empty() || each.part == PartKind::pair) continue;
    on_node[{kind_of(each), layout.node_of(each.ranks.front())}].insert(each.ranks.begin(), each.ranks.end());
    if (each.ranks.size() == 1) ++on_rail[{kind_of(each), layout.rail_of(each.ranks.front())}];
  }
  int serial = 0;
  return join_by(std::move(parts), [&](Accusation& each) {
    const Kind kind = kind_of(each);
    if (each.ranks.empty() || each.part == PartKind::pair) return std::tuple(kind, 0, ++serial);
    const int node = layout.node_of(each.ranks.front());
    const int rail = layout.rail_of(each.ranks.front());
    if (each.ranks.size() == 1 && layout.nodes() >= 3 && 10 * on_rail[{kind, rail}] >= 9 * layout.nodes()) {
      each.part = PartKind::rail;
      each.index = rail;
      each.ranks.clear();
      return std::tuple(kind, 1, rail);
    }
    return on_node[{kind, node}].size() == layout.on_node(node).size() ? std::tuple(kind, 2, node)
                                                                       : std::tuple(kind, 0, ++serial);
  });
}

}  // namespace fabricvet::judge
