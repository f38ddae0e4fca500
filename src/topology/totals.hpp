#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::topology {

/// What transfers that ran together moved in all, in GB/s: their rates are added for each sample that all of them have,
/// which covers one interval, and the median is taken last. NaN unless all are ok and have samples.
double total_gbps(std::span<const Measurement* const> rows);

/// The transfers of one case that left one node in one round.
struct NodeTotal {
  Case what;
  std::int32_t node = 0;
  std::int32_t attempt = 0;
  double gbps = kUnknown;
  std::vector<const Measurement*> rows;  ///< At least one. They point into the run.
  std::int32_t rank = -1;                ///< For a duplex sum: the lower rank of its two ends.
};

// An import has neither of these: the rows of one of its rounds were not measured together.

/// For every bandwidth transfer under load together, fan_in or fan_out. Sorted by case, node and round.
std::vector<NodeTotal> node_totals(const Run& run);
/// The same of only these indices into Run::measurements.
std::vector<NodeTotal> node_totals(const Run& run, std::span<const std::size_t> rows);

/// Both directions of each duplex link in each round. A host link's sum goes by its d2h case.
std::vector<NodeTotal> duplex_sums(const Run& run);

/// Those that no retest between the same ends has superseded; in a soak, the median of each series. A retest that has
/// only some of a node's transfers gives no total.
std::vector<NodeTotal> current_totals(const Run& run, std::vector<NodeTotal> totals);

}  // namespace fabricvet::topology
