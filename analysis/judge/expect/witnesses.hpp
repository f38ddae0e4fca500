#pragma once

// A flow between leaves takes an unknown one of their uplinks. So a good figure clears none of them, and a slow one may
// be a collision. A witness is a shortfall that neither a collision nor its ends can have caused.

#include <deque>
#include <span>
#include <vector>

#include "judge/expect/fabric.hpp"
#include "judge/expect/light_leaves.hpp"

namespace fabricvet::judge {

class Witnesses {
 public:
  Witnesses(const RunIndex& index, const FabricNorms& fabric);
  Witnesses(const Witnesses&) = delete;  // The readings point into it.
  Witnesses& operator=(const Witnesses&) = delete;

  /// The path of each has only the uplinks that may be its cause, the likelier first.
  [[nodiscard]] std::span<const Reading* const> readings() const { return readings_; }
  /// The retests that would make witnesses of other shortfalls.
  void add_suspects(std::vector<Suspect>& suspects) const;

 private:
  struct Witness {
    Reading reading;
    std::vector<topology::Hop> hops;
    topology::Path path;
  };

  void find_slow_alone(const FabricNorms& fabric);
  void find_held_back(const FabricNorms& fabric);
  Reading& add(const Reading& shortfall, std::span<const int> leaves);

  const RunIndex* index_;
  LightLeaves light_leaves_;
  std::deque<Witness> witnesses_;
  std::vector<const Reading*> readings_;
  const Reading* unproven_ = nullptr;  ///< A transfer that was slow alone, which chance or a node may yet explain.
};

}  // namespace fabricvet::judge
