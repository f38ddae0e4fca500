#include "probe/placement.hpp"

#include <algorithm>
#include <numeric>

namespace fabricvet::probe {
namespace {

/// Indices into `cores`; all of them if the job has none near this place.
std::vector<int> cores_near(const std::vector<Core>& cores, const Locality& place) {
  std::vector<int> near;
  for (int index = 0; index < std::ssize(cores); ++index) {
    const Core& core = cores[index];
    const bool on_node = place.numa >= 0 && core.numa == place.numa;
    if (place.cpus.empty() ? on_node : place.cpus.contains(*core.cpus.begin())) near.push_back(index);
  }
  if (near.empty()) {
    near.resize(cores.size());
    std::iota(near.begin(), near.end(), 0);
  }
  return near;
}

}  // namespace

Locality place_near(const std::vector<Core>& cores, const std::vector<Locality>& gpus, int local_rank) {
  const std::vector<int> near = cores_near(cores, gpus.at(local_rank));
  std::size_t sharers = 0;
  std::size_t turn = 0;
  bool covers_others = false;
  for (int rank = 0; rank < std::ssize(gpus); ++rank) {
    const std::vector<int> theirs = cores_near(cores, gpus[rank]);
    if (theirs == near) {
      if (rank == local_rank) turn = sharers;
      ++sharers;
    } else if (std::includes(near.begin(), near.end(), theirs.begin(), theirs.end())) {
      covers_others = true;
    }
  }
  // Equal shares, so that like GPUs are measured alike. A rank whose choice covers the cores of others keeps all of
  // it: any slice might be exactly the one that another rank is pinned to.
  const std::size_t each = near.size() / std::max<std::size_t>(sharers, 1);
  const bool exclusive = each >= 2 && !covers_others;
  const std::size_t first = exclusive ? turn * each : 0;
  const std::size_t last = exclusive ? first + each : near.size();
  Locality place{{}, gpus[local_rank].numa};
  for (std::size_t index = first; index < last; ++index) {
    const CpuSet& cpus = cores[near[index]].cpus;
    place.cpus.insert(cpus.begin(), cpus.end());
  }
  return place;
}

Locality place_in_blocks(const std::vector<Core>& cores, int ranks, int local_rank) {
  std::vector<Locality> homes(ranks);
  if (ranks <= std::ssize(cores)) {
    // In proportion to the cores that the job has on each node.
    for (int rank = 0; rank < ranks; ++rank) homes[rank].numa = cores[rank * cores.size() / ranks].numa;
  }
  return place_near(cores, homes, local_rank);
}

}  // namespace fabricvet::probe
