#include "sim/health.hpp"

#include <algorithm>
#include <utility>

namespace fabricvet::sim {
namespace {

/// The first index that a fault names, and the one after its last.
std::pair<int, int> chosen_range(int chosen, int count) {
  return chosen == kAll ? std::pair(0, count) : std::pair(chosen, chosen + 1);
}

void afflict(Condition& condition, const Fault& fault) {
  constexpr double kLeastFactor = 1e-6;  // Keeps every time finite.
  condition.factor = std::max(kLeastFactor, condition.factor * fault.factor);
  if (fault.visible) condition.shown_factor = std::max(kLeastFactor, condition.shown_factor * fault.factor);
  condition.effect = std::max(condition.effect, fault.effect);
}

}  // namespace

Health::Health(const Cluster& cluster) {
  for (const Part part : all_values<Part>()) {
    parts_.at(static_cast<std::size_t>(part)).resize(part == Part::uplink ? cluster.leaves() : cluster.ranks());
  }
  for (const Fault& fault : cluster.faults) {
    std::vector<Condition>& parts = parts_.at(static_cast<std::size_t>(fault.part));
    if (fault.part == Part::uplink) {
      for (auto [leaf, end] = chosen_range(fault.leaf, cluster.leaves()); leaf < end; ++leaf)
        afflict(parts.at(leaf), fault);
      continue;
    }
    for (auto [node, nodes] = chosen_range(fault.node, cluster.nodes); node < nodes; ++node) {
      for (auto [gpu, gpus] = chosen_range(fault.gpu, kGpusPerNode); gpu < gpus; ++gpu) {
        afflict(parts.at(node * kGpusPerNode + gpu), fault);
      }
    }
  }
}

}  // namespace fabricvet::sim
