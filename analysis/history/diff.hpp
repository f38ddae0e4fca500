#pragma once

#include <string>
#include <vector>

#include "history/speeds.hpp"

namespace fabricvet::history {

enum class ChangeKind : std::uint8_t { replaced, added, gone, version, speed };

/// One way in which a part differs between two runs.
struct Change {
  ChangeKind kind = ChangeKind::speed;
  PartKind part = PartKind::node;
  std::string node;
  std::int32_t gpu = -1;
  std::string nic;
  std::string what;  ///< "driver", "serial", or the way and the case of a speed.
  std::string before;
  std::string after;
  double gbps_before = kUnknown;
  double gbps_after = kUnknown;

  [[nodiscard]] double ratio() const { return gbps_after / gbps_before; }
};

struct Difference {
  Source source = Source::cuda;
  Decision before = Decision::incomplete;
  Decision after = Decision::incomplete;
  /// Of the warnings and failures. One is fixed by the rules of a merge: not by a run that leaves it out.
  std::vector<Finding> fixed;
  std::vector<Finding> added;
  std::vector<Finding> remaining;
  std::size_t uncleared = 0;    ///< So many at the end of `remaining` are not the new run's: it did not clear them.
  std::vector<Change> changes;  ///< By kind. Of speeds, each part's largest if that counts, and the largest first.
  std::size_t speeds_compared = 0;
};

/// Each is judged by its own criteria, and comes with the runs that it holds.
struct Side {
  const Run* run = nullptr;
  std::vector<PastRun> runs;
};

/// Throws UsageError for criteria or a history that cannot be read.
Difference difference_of(const Side& before, const Side& after);

}  // namespace fabricvet::history

namespace fabricvet {
template <>
inline constexpr auto kNames<history::ChangeKind> = words("replaced", "added", "gone", "version", "speed");
}  // namespace fabricvet
