#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/measurement.hpp"

namespace fabricvet {

enum class Severity : std::uint8_t { info, warn, fail };
template <>
inline constexpr auto kNames<Severity> = words("info", "warn", "fail");

/// What a finding names. The kinds up to `node` lie inside nodes, though a pair may join two.
enum class PartKind : std::uint8_t {
  gpu,
  pcie,
  pcie_switch,
  nvlink,
  nvswitch,
  nic,
  host,
  pair,
  node,
  rail,
  rack,
  leaf,
  cable,
  spine,
  cluster
};
template <>
inline constexpr auto kNames<PartKind> = words("gpu", "pcie", "pcie-switch", "nvlink", "nvswitch", "nic", "host",
                                               "pair", "node", "rail", "rack", "switch", "cable", "spine", "cluster");

/// What a figure or a state was held against.
enum class Basis : std::uint8_t { hardware, peers, criteria, baseline };
template <>
inline constexpr auto kNames<Basis> = words("hardware", "peers", "criteria", "baseline");

/// A measurement that a finding accounts for.
struct Shortfall {
  std::uint32_t row = 0;  ///< An index into Run::measurements.
  /// The figures, as figure_of gives them, from which it would have been neither failed nor warned of. NaN for any.
  double fails_past = kUnknown;
  double warns_past = kUnknown;
  int limit = 0;  ///< The line of the criteria's limit that it breaks; 0 if none.
};

struct Finding {
  Severity severity = Severity::info;
  std::string code;  ///< Such as "slow-nic".
  PartKind part = PartKind::cluster;
  /// A pair has two of each, the source first. A rail has no node and one GPU; a switch has neither. A rack
  /// has all its nodes, and its name in `leaf`.
  std::vector<std::string> nodes;
  std::vector<int> gpus;
  std::vector<std::string> nics;  ///< Port names.
  std::string leaf;               ///< The switch.
  Basis basis = Basis::hardware;
  double measured = kUnknown;
  double expected = kUnknown;
  std::string unit;
  std::string summary;  ///< One sentence, which names the part.
  std::vector<std::string> evidence;
  std::vector<std::string> alternatives;  ///< The other parts that would explain the figures as well.
  std::string action;
  std::int64_t row = -1;  ///< The measurement that shows it best, as an index into Run::measurements.
  int rail = -1;          ///< If the part is one.
  std::vector<std::string> short_of_uplinks;  ///< The switches whose way up a cabling fault narrows.
  std::set<int> logs;                         ///< Those that show it, as indices into Run::logs.
  std::string term;                           ///< The key of the criteria's `expect` that it finds unmet.
  std::string waiver;  ///< The reason of the waiver that covers it, which leaves it a warning at most. Else empty.
  std::vector<Shortfall> shortfalls;
  /// In a merged file: the PastRun::id of the run that found it, and its `row` in that run.
  std::string found_by;
  std::int64_t row_as_found = -1;
};

/// Whether the finding's nodes are those to exclude if it is a failure: not for a rail, a rack, a switch, the cluster,
/// or the path between two nodes.
inline bool lies_in_nodes(const Finding& finding) {
  if (finding.part == PartKind::pair) return finding.nodes.empty() || finding.nodes.front() == finding.nodes.back();
  return finding.part <= PartKind::node;
}

/// For one kind of part, the share of its speed whose loss the run would have failed nine times in ten.
struct Resolution {
  PartKind part = PartKind::pcie;
  double loss = kUnknown;  ///< NaN if no such part was judged by a basis that can fail it.
};

/// Counts of tasks, retests aside.
struct Coverage {
  std::int64_t measured = 0;
  std::int64_t skipped = 0;
  std::int64_t not_run = 0;
  std::int64_t unjudged = 0;  ///< Measured, but no basis could judge the speed.
};

/// What passed between leaves under load, in GB/s each way.
struct UplinkRate {
  std::string leaf;  ///< Empty for the bisection: half of what all leaves sent at once.
  double gbps = kUnknown;
  double design_gbps = kUnknown;  ///< What its flows offered, as far as the stated oversubscription lets that through.
};

enum class Compliance : std::uint8_t { met, unmet, unmeasured };
template <>
inline constexpr auto kNames<Compliance> = words("met", "unmet", "unmeasured");

/// One `expect` key or limit of the criteria, and how the run stands to it.
struct Requirement {
  std::string text;       ///< The term in one line: "gpus_per_node: 8".
  int line = 0;           ///< In the criteria.
  std::string group;      ///< The group of nodes whose term it is; empty for all nodes.
  std::string required;   ///< "at least 48 GB/s". Of a limit with several bounds, the one that `worst` is for.
  std::int64_t rows = 0;  ///< The figures, nodes, GPUs or ports that were held against it.
  std::int64_t unmet_rows = 0;
  double worst = kUnknown;  ///< NaN if nothing was measured, or it is no number, as a version is none.
  std::string unit;
  std::string found;  ///< The worst in words: "44.1 GB/s", "535.104.05". Empty if nothing was measured.
  std::string where;
  Compliance status = Compliance::unmeasured;
  std::string note;     ///< Why it is unmeasured.
  bool waived = false;  ///< It is unmet, and waivers cover every finding that says so.
};

/// A waiver of the criteria, and what it did.
struct WaiverUse {
  std::string text;  ///< What it names: "slow-nic at node07 GPU 3".
  int line = 0;
  std::string reason;
  std::int64_t findings = 0;  ///< How many it covers.
};

/// What has to be measured again before a cluster can pass.
struct Retest {
  std::map<std::string, std::set<Test>> owed;  ///< By node. No test stands for any.
  std::vector<std::string> partners;           ///< The other nodes that the job should have.
  std::set<Case> cases;                        ///< Those that were run or planned, of every test that is owed.
  bool pairs = false;                          ///< Particular pairs of nodes have to meet.
  std::vector<std::string> to_soak;            ///< The nodes that only a soak can clear, and their partners.
  double soak_s = kUnknown;                    ///< How long that has to last at least; NaN for any length.
};

enum class Decision : std::uint8_t { pass, fail, incomplete };
template <>
inline constexpr auto kNames<Decision> = words("pass", "fail", "incomplete");

struct Verdict {
  Decision decision = Decision::incomplete;
  std::vector<Finding> findings;         ///< Worst first.
  std::vector<std::string> gaps;         ///< Each reason why the run could not pass even with no failure, as a phrase.
  std::vector<std::string> not_covered;  ///< What the run says nothing of, though it may pass, as phrases.
  Coverage coverage;
  std::array<Resolution, 4> resolution{{{PartKind::pcie}, {PartKind::nvlink}, {PartKind::nic}, {PartKind::leaf}}};
  std::vector<UplinkRate> uplinks;  ///< The slowest against its design first.
  UplinkRate bisection;
  std::vector<std::string> exclude;  ///< The nodes with a failure inside them.
  /// What the run was narrowed to, as phrases to follow "only". None if it stands for its whole suite.
  std::vector<std::string> only;
  std::vector<Requirement> requirements;  ///< In the order of the criteria, as are the next.
  std::vector<WaiverUse> waivers;
  Retest retest;
};

/// A measurement that deserves a fresh look.
struct Suspect {
  std::size_t row = 0;  ///< An index into Run::measurements.
  int repeats = 1;      ///< How often to take it again as it was.
  /// Whether that end of a transfer between nodes is to meet another partner, which tells its parts from the others.
  bool src_in_doubt = false;
  bool dst_in_doubt = false;
  /// Whether each of its two leaves is to meet other leaves, one transfer at a time, which tells whose uplink is slow.
  bool leaves_in_doubt = false;
  /// Suspects of one group are to run together, one way, with nothing else on their leaves' uplinks. -1: none.
  int group = -1;
};

/// 0, 3 or 4.
inline int exit_code(Decision decision) {
  if (decision == Decision::pass) return 0;
  return decision == Decision::fail ? 3 : 4;
}

}  // namespace fabricvet
