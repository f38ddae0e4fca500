#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/measurement.hpp"

namespace fabricvet {

enum class Severity : std::uint8_t { info, warn, fail };
template <>
inline constexpr auto kNames<Severity> = words("info", "warn", "fail");

enum class PartKind : std::uint8_t { gpu, pcie, nvlink, nic, host, pair, node, rail, leaf, cluster };
template <>
inline constexpr auto kNames<PartKind> = words("gpu", "pcie", "nvlink", "nic", "host", "pair", "node", "rail", "switch",
                                               "cluster");

/// What a figure or a state was held against.
enum class Basis : std::uint8_t { hardware, peers, criteria, baseline };
template <>
inline constexpr auto kNames<Basis> = words("hardware", "peers", "criteria", "baseline");

struct Finding {
  Severity severity = Severity::info;
  std::string code;  ///< Such as "slow-nic".
  PartKind part = PartKind::cluster;
  /// A pair has two of each, the source first. A rail has no node and one GPU; a switch has neither.
  std::vector<std::string> nodes;
  std::vector<int> gpus;
  std::string leaf;  ///< The switch.
  Basis basis = Basis::hardware;
  double measured = kUnknown;
  double expected = kUnknown;
  std::string unit;
  std::string summary;  ///< One sentence, which names the part.
  std::vector<std::string> evidence;
  std::string action;
  std::int64_t row = -1;  ///< The measurement that shows it best, as an index into Run::measurements.
};

/// Counts of tasks, retests aside.
struct Coverage {
  std::int64_t measured = 0;
  std::int64_t skipped = 0;
  std::int64_t not_run = 0;
  std::int64_t unjudged = 0;  ///< Measured, but no basis could judge the speed.
};

enum class Decision : std::uint8_t { pass, fail, incomplete };
template <>
inline constexpr auto kNames<Decision> = words("pass", "fail", "incomplete");

struct Verdict {
  Decision decision = Decision::incomplete;
  std::vector<Finding> findings;  ///< Worst first.
  std::vector<std::string> gaps;  ///< Each reason why the run could not pass even with no failure, as a phrase.
  Coverage coverage;
  std::vector<std::string> exclude;  ///< The nodes with a failure inside them.
};

/// 0, 3 or 4.
inline int exit_code(Decision decision) {
  if (decision == Decision::pass) return 0;
  return decision == Decision::fail ? 3 : 4;
}

}  // namespace fabricvet
