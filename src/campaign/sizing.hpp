#pragma once

#include <cstdint>

#include "plan/request.hpp"
#include "ports/order.hpp"

namespace fabricvet::campaign {

/// A request that fits the machines' memory.
struct Sizing {
  plan::Request request;
  std::uint64_t window = 0;  ///< See measure::deal.
  Footprint footprint;       ///< Of each rank. It covers any plan for the request, however fast the network is.
};

/// Halves the suite's default sizes until they fit every node and GPU. Sizes that the user gave are never changed:
/// if those do not fit, or nothing does, it throws UsageError.
Sizing fit_memory(const Inventory& inventory, plan::Request request);

}  // namespace fabricvet::campaign
