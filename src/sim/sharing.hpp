#pragma once

#include <limits>
#include <span>
#include <vector>

namespace fabricvet::sim {

struct Use {
  int resource = 0;
  double weight = 1;  ///< How much of the resource's capacity one unit of the flow's rate takes.
};

struct Flow {
  std::vector<Use> uses;
  double limit = std::numeric_limits<double>::infinity();  ///< Its rate if no resource held it back.
};

/// The max-min fair rates: none can be raised without lowering one that is no higher.
std::vector<double> fair_rates(std::span<const Flow> flows, std::span<const double> capacities);

}  // namespace fabricvet::sim
