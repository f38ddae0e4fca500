#pragma once

#include <array>
#include <vector>

#include "sim/cluster.hpp"

namespace fabricvet::sim {

/// What the planted faults do to one part.
struct Condition {
  double factor = 1;
  double shown_factor = 1;  ///< As much of the factor as the link state shows.
  Effect effect = Effect::none;
};

/// The fault list, by part. Several faults on one part multiply.
class Health {
 public:
  explicit Health(const Cluster& cluster);

  /// `index` is a rank, or for an uplink a leaf.
  [[nodiscard]] const Condition& of(Part part, int index) const {
    return parts_.at(static_cast<std::size_t>(part)).at(index);
  }

 private:
  std::array<std::vector<Condition>, kNames<Part>.size()> parts_;
};

}  // namespace fabricvet::sim
