#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::judge {

/// What a bound's value is: the figure itself, the least that a node's transfers add up to, or a share of something.
enum class BoundKind : std::uint8_t { figure, node_total, of_line_rate, of_median };

/// A bound on one figure of every row that a limit selects.
struct Bound {
  double Measurement::*figure = nullptr;  ///< gbps, busbw_gbps, time_us and so on.
  bool is_minimum = true;
  double value = 0;
  std::string unit;
  BoundKind kind = BoundKind::figure;
};

/// What every term of the criteria has.
struct Term {
  int line = 0;      ///< In the criteria file.
  std::string text;  ///< In one line, which reads back as the same term.
  int group = -1;    ///< An index into Criteria::groups; -1 for all nodes.
};

struct Limit : Term {
  /// CSV columns, each with the cell that it must hold, spelled as the export spells it.
  std::vector<std::pair<std::string, std::string>> cells;
  std::vector<std::string> nics;  ///< If any, one of these ports is at either end.
  std::int64_t min_bytes = -1;    ///< Unless a size is asked for, rows of unknown size are selected too.
  std::int64_t max_bytes = INT64_MAX;
  std::vector<Bound> bounds;  ///< At least one.
};

/// Those from `driver` on are versions.
enum class ExpectKey : std::uint8_t {
  nodes,
  gpus_per_node,
  nics_per_node,
  nic_gbit,
  gpu_model,
  oversubscription,
  ports,
  soak,
  tests,
  driver,
  cuda,
  nccl,
  kernel,
  bios,
  vbios,
  nic_firmware
};

/// One key of `expect`, or one entry of its `ports`.
struct Expectation : Term {
  ExpectKey key = ExpectKey::nodes;
  double value = -1;               ///< A count, Gb/s, a ratio or seconds.
  std::vector<std::string> names;  ///< The model, or the versions of which any will do.
  bool or_later = false;           ///< Of a version.
  std::vector<Test> tests;
  PortRole role = PortRole::unknown;  ///< Of `ports`, as is the next. Their count is `value`.
  int gbit = -1;
};

/// Nodes with terms of their own.
struct Group {
  std::string name;
  std::set<std::string> nodes;
};

/// It covers the findings with its code that name nothing else than it does. What it leaves empty may be anything.
struct Waiver : Term {
  std::string code;
  std::set<std::string> nodes;
  std::set<int> gpus;
  std::set<std::string> nics;
  std::string leaf;
  std::string key;  ///< Of `expect`.
  std::string reason;
};

/// The user's contract.
struct Criteria {
  std::vector<Expectation> expectations;
  double oversubscription = 1;  ///< Of the leaf switches' uplinks, by design: 2 for 2:1.
  bool states_oversubscription = false;
  double warn = 0.05;  ///< Tolerances, as shares.
  double fail = 0.10;
  bool states_tolerance = false;
  std::vector<Limit> limits;
  std::vector<Group> groups;
  std::set<std::string> failing_warnings;  ///< The codes of the warnings that count as failures.
  bool all_warnings_fail = false;
  std::vector<Waiver> waivers;
};

/// `name` is for messages. An empty text gives the defaults. Throws UsageError with the line and the cause.
Criteria parse_criteria(const std::string& text, const std::string& name);

/// The indices of the run's measurements that the limit selects, whatever their status and attempt.
std::vector<std::size_t> selected_rows(const Run& run, const Limit& limit);

}  // namespace fabricvet::judge

namespace fabricvet {
template <>
inline constexpr auto kNames<judge::ExpectKey> = words("nodes", "gpus_per_node", "nics_per_node", "nic_gbit",
                                                       "gpu_model", "oversubscription", "ports", "soak", "tests",
                                                       "driver", "cuda", "nccl", "kernel", "bios", "vbios",
                                                       "nic_firmware");
}  // namespace fabricvet
