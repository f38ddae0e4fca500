#pragma once

#include <vector>

#include "probe/cpu_set.hpp"

namespace fabricvet::probe {

/// A core, with those of its hardware threads that the job may use.
struct Core {
  CpuSet cpus;
  int numa = -1;
};

/// A place in the machine; empty or -1 where unknown.
struct Locality {
  CpuSet cpus;
  int numa = -1;
};

/// The CPUs for one rank, given where each local rank's GPU is. Ranks near the same cores get whole cores of their own
/// if each can have two, one of them for the libraries' progress threads; otherwise they share.
Locality place_near(const std::vector<Core>& cores, const std::vector<Locality>& gpus, int local_rank);

/// The same for ranks without GPUs, which are spread over the NUMA nodes in blocks. If there are more ranks than
/// cores, each may run anywhere.
Locality place_in_blocks(const std::vector<Core>& cores, int ranks, int local_rank);

}  // namespace fabricvet::probe
