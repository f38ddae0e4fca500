#pragma once

// The library (NCCL, or MPI on the cpu backend) against raw copies. All rates are GB/s in one direction.

#include <cstdint>
#include <string>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::compare {

/// How the library's figure belongs to a pair. Imports have the middle three, with a collective's highest busbw.
enum class Pairing : std::uint8_t {
  same_terms,  ///< The same ends, size, duplex and load.
  neighbour,   ///< The pair is a step of sendrecv's ring, which has one figure for all its steps.
  ring_bound,  ///< The pair is the slowest of the best ring.
  like_pair,   ///< The collective used only some of the node's GPUs, and all their pairs are like this one.
  same_ports   ///< Between nodes: the raw figure is the sum of the verbs writes on the ports that the library used.
};

/// Imported jobs of different sizes are not alike, though their cases are. -1 for any other row.
inline std::int32_t job_size(const Measurement& row) { return row.task.what.tool == Tool::none ? -1 : row.ranks; }

/// One raw copy and the library's figure for it.
struct Pair {
  Case raw;  ///< Has the raw engine, the size and the terms.
  std::int32_t src = -1;
  std::int32_t dst = -1;
  double raw_gbps = kUnknown;
  double library_gbps = kUnknown;
  std::int64_t library_row = -1;  ///< An index into Run::measurements.
  Pairing pairing = Pairing::same_terms;

  [[nodiscard]] double ratio() const { return library_gbps / raw_gbps; }
};

/// The slowest link of the best ring through a group's ranks.
struct Bound {
  double gbps = kUnknown;  ///< Unknown if the measured links close no ring.
  std::int32_t src = -1;
  std::int32_t dst = -1;
  double typical_gbps = kUnknown;  ///< What the bound would be if that link were like its peers.
  /// The rate of all the rings that run side by side: above `gbps` where a GPU has separate links to several peers, or
  /// a node has several NICs.
  double rings_gbps = kUnknown;
  bool network = false;  ///< The link joins two nodes.
};

/// One group's collective at one size.
struct Collective {
  Task task;
  double busbw_gbps = kUnknown;
  Bound bound;
  std::int64_t row = -1;  ///< An index into Run::measurements.

  [[nodiscard]] double ratio() const { return busbw_gbps / bound.rings_gbps; }
};

struct Point {
  std::int64_t bytes = 0;
  double gbps = kUnknown;
  double time_us = kUnknown;
};

/// One engine's size sweep: at each size, the median over all pairs, GPUs or groups. For a collective, busbw.
struct Curve {
  Case what;                     ///< With no size.
  std::vector<Point> points;     ///< By rising size.
  double startup_us = kUnknown;  ///< Unknown unless the sweep begins where time hardly depends on size.
  double plateau_gbps = kUnknown;
  bool levelled = false;         ///< If not, the sweep ended while the rate still rose, and the plateau lies higher.
  std::int64_t half_bytes = -1;  ///< The size that reaches half the plateau, interpolated; -1 if the first one does.
  std::int32_t ranks = -1;       ///< As job_size.
};

/// From this size on one engine is clearly faster than another that was clearly faster before.
struct Crossover {
  Case faster;  ///< With no size, as Curve::what.
  Case slower;
  std::int64_t bytes = 0;
};

/// The first three explain what healthy machines show. The others are trouble.
enum class Code : std::uint8_t {
  normal,
  latency_bound,
  above_wire,
  shared_memory,
  sockets,
  few_channels,
  slow_link,
  unexplained
};

constexpr bool is_trouble(Code code) { return code > Code::above_wire; }

/// Why the library's figures stand as they do, for all the pairs or groups that share the cause.
struct Reason {
  Code code = Code::normal;
  Test test = Test::p2p;
  std::string text;                ///< Whole sentences, with the figures of the worst case.
  std::vector<std::string> nodes;  ///< Where the trouble lies. Empty for an explanation.
};

struct Comparison {
  Engine library = Engine::nccl;
  std::vector<Pair> pairs;
  std::vector<Collective> collectives;
  std::vector<Curve> curves;
  std::vector<Crossover> crossovers;
  std::vector<Reason> explanations;
  std::vector<Reason> troubles;      ///< Empty for a healthy machine.
  std::vector<std::string> lacking;  ///< What could not be compared, and what to run, as sentences.
};

/// Of each case and part, the latest attempt counts, if it succeeded. A run whose ranks shared a GPU gives only
/// `lacking`, since its speeds are no link's.
Comparison compare(const Run& run);

/// Inside a node a send starts on an eighth of the channels that are connected, and doubles them until none has more
/// than 16 MiB.
int channels_used(const Measurement& row);

}  // namespace fabricvet::compare

namespace fabricvet {

template <>
inline constexpr auto kNames<compare::Pairing> = words("same-terms", "neighbour", "ring-bound", "like-pair",
                                                       "same-ports");

template <>
inline constexpr auto kNames<compare::Code> = words("normal", "latency-bound", "above-wire", "shared-memory", "sockets",
                                                    "few-channels", "slow-link", "unexplained");

}  // namespace fabricvet
