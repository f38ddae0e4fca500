#pragma once

// A leaf with few of the job's ports cannot fill its uplinks, so a bad cable there slows only the flows that happen to
// meet on it, and looks like a collision. Those flows are taken again, no more at a time than one sound cable carries.

#include <map>
#include <tuple>
#include <vector>

#include "judge/expect/fabric.hpp"

namespace fabricvet::judge {

class LightLeaves {
 public:
  LightLeaves(const RunIndex& index, const FabricNorms& fabric);

  /// The figures of the flows that stayed slow although any one uplink had room for all.
  [[nodiscard]] std::vector<const Reading*> slow_with_room() const;
  /// The flow's two leaves. One that the job fills would have shown a bad cable otherwise, so it comes second; and
  /// so does the one at which fewer paths were slow.
  [[nodiscard]] std::array<int, 2> lighter_first(const Reading& flow) const;
  void add_suspects(std::vector<Suspect>& suspects) const;

 private:
  /// A leaf that the job fills is `short_of_rate` if that holds back flows that no collision can have slowed.
  enum class Leaf : std::uint8_t { light, filled, short_of_rate };

  /// What is known of the path that a pair of ports and a flow label take.
  struct Trail {
    Reading latest_slow;
    Readings slow_with_room;
    bool cleared = false;
  };

  void find_light_leaves(const FabricNorms& fabric);
  void follow_trails(const FabricNorms& fabric);
  [[nodiscard]] bool is_light(int leaf) const { return leaves_[leaf] == Leaf::light; }

  const RunIndex* index_;
  int flows_per_cable_ = 1;  ///< How many one sound uplink carries at full rate.
  std::vector<Leaf> leaves_;
  std::vector<int> slow_trails_;                       ///< By leaf.
  std::map<std::tuple<End, End, int>, Trail> trails_;  ///< Of those that were slow at a light leaf.
  bool retested_ = false;
};

}  // namespace fabricvet::judge
