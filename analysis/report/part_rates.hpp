#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

/// One figure that stands for a part.
struct PartRate {
  PartKind part = PartKind::gpu;
  std::string node;  ///< Empty for the cluster.
  int gpu = -1;      ///< The first that it serves.
  std::string nic;
  Case what;
  double gbps = kUnknown;
};

/// For each GPU, host link, GPU's NVLinks and port: its plainest and largest case, with its best partner, in its worse
/// direction. For each node and the cluster, the busbw of such a collective. A retest supersedes an earlier attempt.
std::vector<PartRate> part_rates(const Run& run);

}  // namespace fabricvet::report
