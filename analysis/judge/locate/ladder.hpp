#pragma once

// The ladder of network tests, in which each step adds parts: loopback from host memory, loopback from GPU memory, port
// to port, and NCCL. The first step that falls short tells the cause.

#include "judge/locate/locate.hpp"

namespace fabricvet::judge {

/// A sentence on the first of the verbs tests that the culprit has slowed or failed; empty if it has none.
std::string step_that_broke(const Culprit& culprit, const RunIndex& index);

/// What verbs have shown the ports to carry.
class Ladder {
 public:
  Ladder(const RunIndex& index, std::span<const Readings* const> yardsticks);

  /// The culprit's finding if only NCCL is slow there, while verbs are not under the same load.
  [[nodiscard]] std::optional<Finding> software_finding(const Culprit& culprit) const;

 private:
  static std::size_t place_of(const Task& task, bool source);
  /// A verbs row at full rate, if each port of NCCL's row has one.
  [[nodiscard]] const Measurement* witness_for(const Measurement& row) const;

  const RunIndex* index_;
  std::vector<std::array<const Measurement*, 4>> sound_;  ///< By port, and then by way and load.
};

/// Hangs and errors that only NCCL met. Verbs ran before it, so only their retest tells the library from a port that
/// has died in between.
class NcclFailures {
 public:
  explicit NcclFailures(const RunIndex& index);

  /// The culprit's finding if verbs have worked there since. If they have yet to try, it adds the suspects for that.
  [[nodiscard]] std::optional<Finding> software_finding(const Culprit& culprit, std::vector<Suspect>& suspects) const;

 private:
  /// The culprit's failed rows between nodes; none unless the library may be behind all its failures.
  [[nodiscard]] std::vector<std::size_t> transfers_of(const Culprit& culprit) const;
  /// A later verbs row between the same GPUs, if each of the source's ports has a sound one.
  [[nodiscard]] const Measurement* witness_for(const Task& failed) const;

  const RunIndex* index_;
  std::map<std::pair<int, int>, const Measurement*> retests_;  ///< The last by verbs, from a port to a rank.
  int last_retest_ = -1;                                       ///< The round of the last of those.
};

}  // namespace fabricvet::judge
