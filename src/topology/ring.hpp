#pragma once

#include <vector>

#include "topology/machine.hpp"

namespace fabricvet::topology {

/// rates[from][to]; 0 where there is no link.
using Rates = std::vector<std::vector<double>>;

struct RingLink {
  int from = -1;
  int to = -1;
  double rate = 0;
};

inline constexpr int kLargestExactRing = 16;

/// The slowest link of the ring whose slowest link is fastest; its rate is 0 if there is no ring. Of more than
/// kLargestExactRing members, only the ring in their own order is tried.
RingLink best_ring_limit(const Rates& rates);

/// What all rings through the node's GPUs can carry together, from the rates between them in rail order. Where each
/// peer has NVLinks of its own, rings run side by side until some GPU's links are all in use.
double rings_gbps(const Machine& machine, int node, const Rates& rates);

}  // namespace fabricvet::topology
