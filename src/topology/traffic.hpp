#pragma once

#include <span>
#include <vector>

#include "topology/machine.hpp"

namespace fabricvet::topology {

/// The path of each row, with what else went through its parts at the time.
class Traffic {
 public:
  /// The machine gains the rows' routes.
  Traffic(Machine& machine, std::span<const Measurement> rows);
  Traffic(const Traffic&) = delete;  // The paths point into the hops.
  Traffic& operator=(const Traffic&) = delete;

  [[nodiscard]] const Path& path(std::size_t row) const { return paths_[row]; }
  /// The same for rows that ran at the same time: the index of the first of them.
  [[nodiscard]] int moment(std::size_t row) const { return moments_[row]; }

 private:
  void add_up(std::span<const Measurement> rows, const std::vector<std::size_t>& starts, PartId parts);

  std::vector<Hop> hops_;
  std::vector<Path> paths_;
  std::vector<int> moments_;
};

}  // namespace fabricvet::topology
