#include "sim/fabric.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "sim/health.hpp"
#include "sim/random.hpp"

namespace fabricvet::sim {
namespace {

/// Each rank has a slot for both ways of every kind, then one for its mesh link to each GPU. A resource that serves
/// several ranks lies in the slot of the first.
constexpr int kFirstMeshSlot = 2 * static_cast<int>(Hop::mesh);
constexpr int kSlots = kFirstMeshSlot + kGpusPerNode;

constexpr std::array kWays{Way::out, Way::in};

}  // namespace

Fabric::Fabric(const Cluster& cluster)
    : cluster_(cluster), capacities_(static_cast<std::size_t>(cluster.ranks()) * kSlots), effects_(capacities_.size()) {
  add_healthy_parts();
  add_uplinks();
  plant_faults();
  if (design().wiring == Wiring::cube_mesh) add_mesh();
}

int Fabric::ranks_behind(Hop hop) const {
  switch (hop) {
    case Hop::pcie_switch: return design().gpus_per_switch;
    case Hop::socket_link: return kGpusPerSocket;
    case Hop::host_memory: return kGpusPerSocket;
    case Hop::uplink: return cluster_.nodes_per_leaf * kGpusPerNode;
    default: return 1;
  }
}

int Fabric::resource(Hop hop, Way way, int rank) const {
  return (rank - rank % ranks_behind(hop)) * kSlots + 2 * static_cast<int>(hop) + static_cast<int>(way);
}

int Fabric::mesh_link(int from, int to) const { return from * kSlots + kFirstMeshSlot + gpu_of(to); }

Effect Fabric::effect_on(const Flow& flow) const {
  Effect effect = Effect::none;
  for (const Use& use : flow.uses) effect = std::max(effect, effects_[use.resource]);
  return effect;
}

void Fabric::add_healthy_parts() {
  const auto add = [&](Hop hop, double out, double in, double headroom = 1) {
    for (int rank = 0; rank < cluster_.ranks(); rank += ranks_behind(hop)) {
      const double scale = headroom * Random(cluster_.seed, Stream::part, hop, rank).around_one(cluster_.spread);
      capacities_[resource(hop, Way::out, rank)] = out * scale;
      capacities_[resource(hop, Way::in, rank)] = in * scale;
    }
  };
  const Design& node = design();
  add(Hop::pcie, node.d2h, node.h2d);
  // Requests of several devices fill a link a little better than those of one.
  add(Hop::pcie_switch, node.d2h, node.h2d, 1.06);
  add(Hop::socket_link, node.socket_link, node.socket_link);
  add(Hop::host_memory, node.memory_write, node.memory_read);
  add(Hop::device_memory, node.local_copy, node.local_copy);
  add(Hop::nvlink, node.nvlink, node.nvlink);
  add(Hop::nic, node.nic, node.nic);
}

/// Exactly what the NICs of a full leaf can carry, so that a healthy pool never blocks.
void Fabric::add_uplinks() {
  const int ports = ranks_behind(Hop::uplink);
  for (int first = 0; first < cluster_.ranks(); first += ports) {
    const int used = std::min(ports, cluster_.ranks() - first);
    double sum = (ports - used) * design().nic;
    for (int rank = first; rank < first + used; ++rank) sum += capacities_[resource(Hop::nic, Way::out, rank)];
    for (const Way way : kWays) capacities_[resource(Hop::uplink, way, first)] = sum;
  }
}

void Fabric::plant_faults() {
  const Health health(cluster_);
  for (const auto& [part, hop] : {std::pair(Part::pcie, Hop::pcie), std::pair(Part::nvlink, Hop::nvlink),
                                  std::pair(Part::nic, Hop::nic), std::pair(Part::uplink, Hop::uplink)}) {
    for (int rank = 0; rank < cluster_.ranks(); rank += ranks_behind(hop)) {
      const Condition& condition = health.of(part, rank / ranks_behind(hop));
      for (const Way way : kWays) {
        capacities_[resource(hop, way, rank)] *= condition.factor;
        effects_[resource(hop, way, rank)] = condition.effect;
      }
    }
  }
}

/// A link is as good as the worse of its ends.
void Fabric::add_mesh() {
  for (int from = 0; from < cluster_.ranks(); ++from) {
    for (int gpu = 0; gpu < kGpusPerNode; ++gpu) {
      const int to = from - gpu_of(from) + gpu;
      const int out = resource(Hop::nvlink, Way::out, from);
      const int in = resource(Hop::nvlink, Way::in, to);
      capacities_[mesh_link(from, to)] =
          std::min(capacities_[out], capacities_[in]) * nvlinks_between(design(), gpu_of(from), gpu) / design().nvlinks;
      effects_[mesh_link(from, to)] = std::max(effects_[out], effects_[in]);
    }
  }
}

}  // namespace fabricvet::sim
