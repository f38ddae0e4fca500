#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::judge {

/// A bound on one figure of every row that a limit selects.
struct Bound {
  double Measurement::*figure = nullptr;  ///< gbps, busbw_gbps, time_us and so on.
  bool is_minimum = true;
  double value = 0;
  std::string unit;
};

struct Limit {
  int line = 0;      ///< In the criteria file.
  std::string text;  ///< The limit in one line, for messages.
  /// CSV columns, each with the cell that it must hold, spelled as the export spells it.
  std::vector<std::pair<std::string, std::string>> cells;
  std::int64_t min_bytes = -1;  ///< Unless a size is asked for, rows of unknown size are selected too.
  std::int64_t max_bytes = INT64_MAX;
  std::vector<Bound> bounds;  ///< At least one.
};

/// The user's contract.
struct Criteria {
  std::optional<int> nodes;
  std::optional<int> gpus_per_node;
  std::optional<int> nics_per_node;
  std::optional<int> nic_gbit;  ///< The least rate of each fabric port.
  std::string gpu_model;        ///< A part of every GPU's name, in any letter case; empty for any.
  double oversubscription = 1;  ///< Of the leaf switches' uplinks, by design: 2 for 2:1.
  bool states_oversubscription = false;
  double warn = 0.05;  ///< Tolerances, as shares.
  double fail = 0.10;
  bool states_tolerance = false;
  std::vector<Limit> limits;
};

/// `name` is for messages. An empty text gives the defaults. Throws UsageError with the line and the cause.
Criteria parse_criteria(const std::string& text, const std::string& name);

/// The indices of the run's measurements that the limit selects, whatever their status and attempt.
std::vector<std::size_t> selected_rows(const Run& run, const Limit& limit);

}  // namespace fabricvet::judge
