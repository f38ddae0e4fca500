#include "sim/fabric.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/random.hpp"

namespace fabricvet::sim {
namespace {

/// Each rank has a slot for both ways of every kind, then one for its mesh link to each GPU. A resource that serves
/// several ranks lies in the slot of the first. The leaves follow: both ways of each cable, then of all as one.
constexpr int kFirstMeshSlot = 2 * static_cast<int>(Hop::mesh);
constexpr int kSlots = kFirstMeshSlot + kMostGpus;

constexpr std::array kWays{Way::out, Way::in};

/// By Site, for those in a node.
constexpr std::array kHops{Hop::pcie,   Hop::nvlink,  Hop::nic,       Hop::pcie_switch, Hop::host_memory,
                           Hop::nvlink, Hop::adapter, Hop::gpudirect, Hop::nccl};

/// Calls `visit` with the chosen index, or with every `step`-th if all are chosen.
void for_chosen(int chosen, int count, int step, auto&& visit) {
  if (chosen != kAll) return visit(chosen);
  for (int index = 0; index < count; index += step) visit(index);
}

}  // namespace

Fabric::Fabric(const Cluster& cluster) : cluster_(cluster), healthy_(cable(cluster.leaves(), 0, Way::out)) {
  add_healthy_parts();
  if (cluster.racks() > 0) add_racks();
  add_uplinks();
  begin_round(0);
}

void Fabric::begin_round(std::uint64_t round) {
  const auto lasts = [](const Fault& fault) { return fault.share == 1; };
  if (!capacities_.empty() && std::all_of(cluster_.faults.begin(), cluster_.faults.end(), lasts)) return;
  capacities_ = healthy_;
  effects_.assign(healthy_.size(), Effect::none);
  for (std::size_t i = 0; i < cluster_.faults.size(); ++i) {
    if (Random(cluster_.seed, Stream::presence, i, round).uniform() < cluster_.faults[i].share)
      plant(cluster_.faults[i]);
  }
  pool_cables();
  if (design().wiring == Wiring::cube_mesh) add_mesh();
}

int Fabric::ranks_behind(Hop hop) const {
  switch (hop) {
    case Hop::pcie_switch: return design().gpus_per_switch;
    case Hop::nic:
    case Hop::adapter:
    case Hop::gpudirect:
    case Hop::nccl: return design().gpus_per_nic;
    case Hop::socket_link:
    case Hop::host_memory: return cluster_.gpus_per_socket();
    default: return 1;
  }
}

int Fabric::resource(Hop hop, Way way, int rank) const {
  return (rank - rank % ranks_behind(hop)) * kSlots + 2 * static_cast<int>(hop) + static_cast<int>(way);
}

int Fabric::mesh_link(int from, int to) const { return from * kSlots + kFirstMeshSlot + cluster_.gpu_of(to); }

int Fabric::cable(int leaf, int spine, Way way) const {
  return cluster_.ranks() * kSlots + 2 * (leaf * (cluster_.spines + 1) + spine) + static_cast<int>(way);
}

int Fabric::uplink(int leaf, int route, Way way) const {
  return cable(leaf, cluster_.routing == Routing::ecmp ? route : cluster_.spines, way);
}

int Fabric::route_of(int src, int dst, int flow_label) const {
  return Random(cluster_.seed, Stream::route, src, dst, flow_label).below(routes());
}

Effect Fabric::effect_on(const Flow& flow) const {
  Effect effect = Effect::none;
  for (const Use& use : flow.uses) effect = std::max(effect, effects_[use.resource]);
  return effect;
}

/// As in real fleets, the parts of a node resemble each other, and a few parts sit on a level of their own. The three
/// shares add up, in squares, to the described spread.
void Fabric::add_healthy_parts() {
  const auto add = [&](Hop hop, double out, double in, double headroom = 1) {
    for (int rank = 0; rank < cluster_.ranks(); rank += ranks_behind(hop)) {
      const double deviations = 0.48 * Random(cluster_.seed, Stream::node, hop, cluster_.node_of(rank)).normal() +
                                0.8 * Random(cluster_.seed, Stream::level, hop, rank).two_level() +
                                0.36 * Random(cluster_.seed, Stream::part, hop, rank).normal();
      const double scale = headroom * std::max(0.1, 1 + cluster_.spread * deviations);
      healthy_[resource(hop, Way::out, rank)] = out * scale;
      healthy_[resource(hop, Way::in, rank)] = in * scale;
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
  // What lies behind a healthy port never holds it back, and a fault there costs what its factor says.
  for (int rank = 0; rank < cluster_.ranks(); rank += ranks_behind(Hop::nic)) {
    for (const Hop hop : {Hop::adapter, Hop::gpudirect, Hop::nccl}) {
      for (const Way way : kWays) healthy_[resource(hop, way, rank)] = healthy_[resource(Hop::nic, way, rank)];
    }
  }
}

/// In published runs, a rack's GPUs agree to 0.3% and racks differ by 3%. That is taken for a spread of 1%.
void Fabric::add_racks() {
  constexpr double kShareInRack = 0.1;
  constexpr double kMostBetweenRacks = 0.03;
  const double between = std::min(kMostBetweenRacks, 3 * cluster_.spread);
  for (int rank = 0; rank < cluster_.ranks(); ++rank) {
    const double place = Random(cluster_.seed, Stream::rack, cluster_.rack_of(cluster_.node_of(rank))).uniform();
    for (const Way way : kWays) {
      double& rate = healthy_[resource(Hop::nvlink, way, rank)];
      rate = std::lerp(design().nvlink, rate, kShareInRack) * (1 + between * (place - 0.5));
    }
  }
}

/// Without oversubscription, exactly what the NICs of a full leaf can carry. No way up is narrower than a port.
void Fabric::add_uplinks() {
  const int ports = cluster_.nodes_per_leaf * cluster_.gpus() / ranks_behind(Hop::nic) / cluster_.leaves_per_group();
  std::vector<double> below(cluster_.leaves(), ports * design().nic);
  double widest = 0;
  for (int rank = 0; rank < cluster_.ranks(); rank += ranks_behind(Hop::nic)) {
    const double port = healthy_[resource(Hop::nic, Way::out, rank)];
    below[cluster_.leaf_of(rank)] += port - design().nic;
    widest = std::max(widest, port);
  }
  for (int leaf = 0; leaf < cluster_.leaves(); ++leaf) {
    const double all = std::max(below[leaf] / cluster_.oversubscription, widest * routes());
    for (int spine = 0; spine < cluster_.spines; ++spine) {
      for (const Way way : kWays) healthy_[cable(leaf, spine, way)] = all / cluster_.spines;
    }
  }
}

std::vector<int> Fabric::resources_of(const Fault& fault, Way way) const {
  std::vector<int> resources;
  if (fault.part >= Site::uplink) {
    for_chosen(fault.leaf, cluster_.leaves(), 1, [&](int leaf) {
      for_chosen(fault.spine, cluster_.spines, 1, [&](int spine) { resources.push_back(cable(leaf, spine, way)); });
    });
    return resources;
  }
  const Hop hop = kHops.at(static_cast<std::size_t>(fault.part));
  for_chosen(fault.node, cluster_.nodes, 1, [&](int node) {
    if (!cluster_.strikes(fault, node)) return;
    for_chosen(fault.gpu, cluster_.gpus(), ranks_behind(hop),
               [&](int gpu) { resources.push_back(resource(hop, way, node * cluster_.gpus() + gpu)); });
  });
  return resources;
}

/// Several faults on one part multiply.
void Fabric::plant(const Fault& fault) {
  constexpr double kLeastShare = 1e-6;  // Keeps every time finite.
  for (const Way way : kWays) {
    if (fault.direction.value_or(way) != way) continue;
    for (const int each : resources_of(fault, way)) {
      capacities_[each] = std::max(kLeastShare * healthy_[each], fault.factor * capacities_[each]);
      effects_[each] = std::max(effects_[each], fault.effect);
    }
  }
}

void Fabric::pool_cables() {
  for (int leaf = 0; leaf < cluster_.leaves(); ++leaf) {
    for (const Way way : kWays) {
      const int pool = cable(leaf, cluster_.spines, way);
      for (int spine = 0; spine < cluster_.spines; ++spine) {
        capacities_[pool] += capacities_[cable(leaf, spine, way)];
        effects_[pool] = std::max(effects_[pool], effects_[cable(leaf, spine, way)]);
      }
    }
  }
}

/// A link is as good as the worse of its ends.
void Fabric::add_mesh() {
  for (int from = 0; from < cluster_.ranks(); ++from) {
    for (int gpu = 0; gpu < cluster_.gpus(); ++gpu) {
      const int to = from - cluster_.gpu_of(from) + gpu;
      const int out = resource(Hop::nvlink, Way::out, from);
      const int in = resource(Hop::nvlink, Way::in, to);
      capacities_[mesh_link(from, to)] = std::min(capacities_[out], capacities_[in]) *
                                         nvlinks_between(design(), cluster_.gpu_of(from), gpu) / design().nvlinks;
      effects_[mesh_link(from, to)] = std::max(effects_[out], effects_[in]);
    }
  }
}

}  // namespace fabricvet::sim
