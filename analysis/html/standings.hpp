#pragma once

#include <optional>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::html {

/// How one figure stands to what the judge expects of it. All figures are in the unit of figure_of.
struct Standing {
  /// The yardstick that it misses most gravely; if it misses none, the most telling. None if nothing judged it.
  std::optional<judge::Yardstick> by;
  Severity level = Severity::info;
  double expected = kUnknown;
  double peers = kUnknown;  ///< What its peers give. Parts of another design have another figure here.
  double before = kUnknown;
  double limit = kUnknown;  ///< The strictest of the criteria.
  double floor_warn = kUnknown;
  double floor_fail = kUnknown;
};

/// By row of the run.
std::vector<Standing> standings_of(const judge::RunIndex& indexed);

}  // namespace fabricvet::html
