#pragma once

#include <vector>

#include "judge/expect/expect.hpp"

namespace fabricvet::judge {

/// Each rack as a whole, by what its healthy GPUs give. A fault in its switches slows them all alike, so they are no
/// yardstick for it. The readings cross those switches and nothing else, and so accuse no node.
class Racks {
 public:
  Racks(const RunIndex& index, const Readings& of_peers);
  Racks(const Racks&) = delete;  // The readings point into it.
  Racks& operator=(const Racks&) = delete;

  [[nodiscard]] Readings against_other_racks() const;
  [[nodiscard]] Readings against_published() const;

 private:
  struct Figure {
    int rack = 0;
    double gbps = kUnknown;
    std::vector<std::size_t> rows;  ///< A few that lie nearest to it.
  };

  void hold(const Figure& figure, Yardstick by, double expected, Readings& readings) const;

  const RunIndex* index_;
  std::vector<topology::Hop> hops_;  ///< By rack, as is the next.
  std::vector<topology::Path> paths_;
  std::vector<std::vector<Figure>> classes_;  ///< For each case and model, those of its racks.
};

}  // namespace fabricvet::judge
