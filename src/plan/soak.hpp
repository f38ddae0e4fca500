#pragma once

#include <cstddef>
#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// A soak's work, in two parts that rotate at their own pace. Each has at least one entry, which may be empty.
struct SoakPlan {
  std::vector<Round> shifts;     ///< What stays inside the nodes, for each ring shift.
  std::vector<Round> matchings;  ///< What crosses the network, for each matching of the nodes and engine.

  /// Both parts at once, not numbered. The indices wrap round.
  [[nodiscard]] Round round(std::size_t shift, std::size_t matching) const;

  /// The fewest rounds that hold every shift and every matching, numbered from 0.
  [[nodiscard]] std::vector<Round> cycle() const;
};

/// Throws UsageError if the request selects nothing, or what a soak cannot vary.
SoakPlan plan_soak(const Inventory& inventory, const Request& request);

}  // namespace fabricvet::plan
