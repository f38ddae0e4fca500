#pragma once

// Bad links between leaves, from transfers that stay slow when they have the uplinks to themselves. On a fabric that
// hashes its flows, the other transfers of the same leaves are fast, and so would clear them.

#include <map>
#include <utility>
#include <vector>

#include "judge/expect/fabric.hpp"
#include "judge/locate/light_leaves.hpp"
#include "judge/locate/locate.hpp"

namespace fabricvet::judge {

class BadLinks {
 public:
  BadLinks(const RunIndex& index, const FabricNorms& fabric);

  /// Makes the uplinks that are at fault explain whatever crossed them.
  void presume_in(Locator& locator) const;
  /// One finding for each leaf at fault, or one for a spine.
  void report(std::vector<Finding>& findings) const;
  /// The retests that would tell which leaf it is.
  void add_suspects(std::vector<Suspect>& suspects) const;

 private:
  using LeafPair = std::pair<int, int>;  ///< The lower first.

  void find_slow_paths(const FabricNorms& fabric);
  void find_slow_leaves(const FabricNorms& fabric);
  void find_slow_light_leaves();
  void choose_leaves(bool all_are_short);
  [[nodiscard]] Finding finding_for(int leaf) const;
  [[nodiscard]] std::vector<const Reading*> lone_paths_at(int leaf) const;

  const RunIndex* index_;
  std::map<LeafPair, std::vector<const Reading*>> slow_;  ///< One reading for each slow path.
  std::map<LeafPair, std::size_t> figures_;               ///< How many slow ones those paths gave.
  std::vector<int> leaves_;                               ///< At fault.
  std::vector<LeafPair> open_;                            ///< Those of `slow_` in which either leaf may be.
  /// The transfers over every path of each leaf at which all of those fall short.
  std::map<int, std::vector<const Reading*>> held_back_;
  LightLeaves light_leaves_;
  /// Of each light leaf that is at fault, the flows that show it.
  std::map<int, std::vector<const Reading*>> with_room_;
  bool spine_ = false;
  bool spine_is_told_ = false;  ///< By FabricNorms.
};

/// What the fabric's description says of the leaf's uplinks, as a sentence; empty if nothing.
std::string uplinks_in_words(const topology::Machine& machine, int leaf);

}  // namespace fabricvet::judge
