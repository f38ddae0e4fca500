#pragma once

// A job of two slow nodes has no peer to be slow against. Those of another run stand in.

#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// What the run's peers expect of each other.
std::vector<PeerNorm> norms_of(const RunIndex& index);

/// Holds to Run::norms the rows that have no peers in the job, or only such as fall short of those norms themselves.
void hold_to_other_runs(const RunIndex& index, Readings& of_peers);

}  // namespace fabricvet::judge
