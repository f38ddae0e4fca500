// The parts that each kind of task crosses.

#include <algorithm>

#include "topology/machine.hpp"

namespace fabricvet::topology {

class PathFinder {
 public:
  PathFinder(Machine& machine, const Measurement& row, std::vector<Hop>& hops)
      : machine_(&machine), row_(&row), what_(row.task.what), src_(row.task.src), dst_(row.task.dst), hops_(&hops) {}

  /// Whether the path is opaque.
  bool find() {
    if (what_.test == Test::collective) return collective();
    if (what_.route == Route::loopback) return loopback();
    if (what_.test == Test::net) return between_nodes();
    if (what_.test == Test::rack && what_.engine == Engine::nccl) return whole_rack(machine_->rack_under(row_->task));
    if (src_ != dst_) return between_gpus();
    on_one_gpu();
    return false;
  }

 private:
  [[nodiscard]] PartId at(int rank, PartType type) const { return machine_->part_at(rank, type); }
  [[nodiscard]] PartType device() const { return machine_->has_gpus_ ? PartType::gpu : PartType::process; }
  /// What a kernel copies is as likely held back by the GPU as by a link.
  [[nodiscard]] bool by_kernel() const { return what_.engine == Engine::sm || what_.engine == Engine::tma; }

  void cross(PartId part, Way way) {
    if (part != kNoPart) hops_->push_back({part, way});
  }
  void cross_both(PartType type) {
    cross(at(src_, type), Way::out);
    cross(at(dst_, type), Way::in);
  }

  void cross_route(PartType type, int index, const std::vector<int>& ranks = {}) {
    const std::uint64_t key = ~(std::uint64_t{static_cast<std::uint32_t>(index)} << 8U | static_cast<unsigned>(type));
    const auto [route, is_new] = machine_->routes_.try_emplace(key);
    if (is_new) route->second = machine_->add({.type = type, .index = index, .ranks = ranks});
    cross(route->second, Way::out);
  }

  void cross_nodes_of(const std::vector<int>& ranks) {
    int last = -1;
    for (const int rank : ranks) {
      const int node = machine_->layout().node_of(rank);
      if (std::exchange(last, node) != node) cross(at(rank, PartType::node), Way::out);
    }
  }

  /// A rack's NCCL transfers are timed as one, as its collective is.
  bool whole_rack(int rack) {
    cross_route(PartType::rack, rack, machine_->layout().in_rack(rack));
    cross_nodes_of(machine_->layout().in_rack(rack));
    return true;
  }

  bool collective() {
    if (what_.scope == Scope::rack) return whole_rack(row_->task.group);
    if (what_.scope != Scope::node)
      cross_route(what_.scope == Scope::rail ? PartType::rail : PartType::job, row_->task.group);
    cross_nodes_of(machine_->layout().members(row_->task));
    return true;
  }

  void on_one_gpu() {
    const bool from_host = source_is_host(what_);
    const bool to_host = destination_is_host(what_);
    const Way way = from_host ? Way::in : Way::out;
    if (!machine_->has_gpus_ || (!from_host && !to_host)) return cross_both(device());
    // Ordinary memory is copied by the CPU on its way, and that sets the pace.
    const bool by_cpu =
        what_.test == Test::staging && what_.memory != Memory::pinned && what_.memory != Memory::write_combined;
    if (by_cpu) cross_memory(way);
    if (from_host && to_host) return;
    if (by_kernel()) cross(at(src_, PartType::gpu), way);
    cross(at(src_, PartType::host_link), way);
    cross(at(src_, PartType::switch_uplink), way);
    if (!by_cpu) cross_memory(way);
    if (!by_kernel()) cross(at(src_, PartType::gpu), way);
  }

  void cross_memory(Way way) {
    const int near = machine_->rank(src_).numa;
    if (what_.numa < 0 || near < 0 || what_.numa == near) return cross(at(src_, PartType::memory), way);
    const std::vector<int>& ranks = machine_->layout().on_node(machine_->rank(src_).node);
    const auto there =
        std::find_if(ranks.begin(), ranks.end(), [&](int rank) { return machine_->rank(rank).numa == what_.numa; });
    if (there != ranks.end()) cross(at(*there, PartType::memory), way);
    cross(at(src_, PartType::socket_link), (what_.numa < near) == (way == Way::in) ? Way::out : Way::in);
  }

  bool between_gpus() {
    // A rank's NCCL transfers are one grouped call, so none of a node's ends before the slowest.
    if (what_.engine == Engine::nccl && what_.load != Load::alone) {
      cross(at(src_, PartType::node), Way::out);
      return true;
    }
    hops_->push_back(machine_->path_between(at(src_, device()), at(dst_, device())));
    if (by_kernel()) cross_both(device());
    const bool staged = what_.route == Route::staged || row_->transport.starts_with("SHM");
    if (machine_->has_gpus_ && !staged && machine_->over_nvlink(row_->task)) {
      cross_both(PartType::nvlinks);
    } else if (machine_->has_gpus_) {
      cross_both(PartType::host_link);
      if (staged || at(src_, PartType::switch_uplink) != at(dst_, PartType::switch_uplink))
        cross_both(PartType::switch_uplink);
      if (machine_->distance(src_, dst_) == Distance::across_sockets) {
        cross(at(src_, PartType::socket_link),
              machine_->rank(src_).numa < machine_->rank(dst_).numa ? Way::out : Way::in);
      }
      for (const Way way : {Way::out, Way::in}) cross(staged ? at(src_, PartType::memory) : kNoPart, way);
    }
    if (!by_kernel()) cross_both(device());
    return false;
  }

  /// The cards that hold the ports, or else their ways to GPUs.
  void cross_cards(const PortUse& use, Way way, bool to_gpu) {
    const auto first = std::ssize(*hops_);
    for (const Nic* nic : use.nics) {
      const PartId id = machine_->adapters_[machine_->index_of(*nic)][int{to_gpu}];
      if (id == kNoPart) continue;
      auto hop = std::find_if(hops_->begin() + first, hops_->end(), [&](const Hop& each) { return each.part == id; });
      if (hop == hops_->end()) hop = hops_->insert(hop, {id, way, 0});
      hop->flows += 1 / static_cast<float>(use.nics.size());
    }
  }

  /// Between a port and the memory. GPU traffic turns round in the PCIe switch that holds both, and else goes through
  /// the CPU.
  void to_port(bool source) {
    const int rank = source ? src_ : dst_;
    const Way way = source ? Way::out : Way::in;
    const PortUse& use = machine_->port_use(*row_, source);
    const bool on_host = what_.engine == Engine::verbs && what_.memory != Memory::device;
    const bool one_switch =
        use.nics.empty() || pcie_switch_of(machine_->rank(rank).pci_path) == pcie_switch_of(use.nics.front()->pci_path);
    if (!on_host && (what_.engine == Engine::verbs || row_->transport.empty() || has_gpudirect(*row_, source)))
      cross_cards(use, way, true);
    cross_cards(use, way, false);
    if (on_host) {
      const Way from_host = source ? Way::in : Way::out;
      if (one_switch) cross(at(rank, PartType::switch_uplink), from_host);
      if (machine_->has_gpus_) cross(at(rank, PartType::memory), from_host);
    } else if (machine_->has_gpus_) {
      cross(at(rank, PartType::host_link), way);
      if (!one_switch) cross(at(rank, PartType::switch_uplink), way);
      cross(at(rank, PartType::gpu), way);
    }
  }

  bool loopback() {
    to_port(true);
    to_port(false);
    if (!machine_->is_tested(machine_->inventory().nics[row_->task.src_port]))
      cross(at(src_, PartType::node), Way::out);
    return false;
  }

  bool between_nodes() {
    const std::vector<PartId>& from = machine_->port_use(*row_, true).parts;
    const std::vector<PartId>& to = machine_->port_use(*row_, false).parts;
    hops_->push_back(machine_->path_between(from.front(), to.front()));
    if (!went_by_network(*row_)) {
      cross_both(PartType::nvlinks);
      return false;
    }
    // MPI picks its own ports, whichever GPU a rank has.
    if (what_.engine == Engine::mpi && (machine_->has_gpus_ || machine_->has_verbs())) {
      if (what_.memory != Memory::device && what_.tool == Tool::none) {
        cross(at(src_, PartType::memory), Way::in);
        cross(at(dst_, PartType::memory), Way::out);
      }
      cross_both(PartType::node);
      return true;
    }
    for (const PartId port : from) hops_->push_back({port, Way::out, 1 / static_cast<float>(from.size())});
    for (const PartId port : to) hops_->push_back({port, Way::in, 1 / static_cast<float>(to.size())});
    const PartId up = machine_->uplinks_of_port_.at(from.front());
    const PartId down = machine_->uplinks_of_port_.at(to.front());
    if (up != down && up != kNoPart && down != kNoPart) {
      cross(up, Way::out);
      cross(down, Way::in);
    }
    to_port(true);
    to_port(false);
    return false;
  }

  Machine* machine_;
  const Measurement* row_;
  Case what_;
  int src_;
  int dst_;
  std::vector<Hop>* hops_;
};

bool Machine::add_path(const Measurement& row, std::vector<Hop>& hops) { return PathFinder(*this, row, hops).find(); }

Hop Machine::path_between(PartId from, PartId to) {
  const auto [first, second] = std::minmax(from, to);
  const auto [route, is_new] =
      routes_.try_emplace(static_cast<std::uint64_t>(first) << 32U | static_cast<std::uint64_t>(second));
  if (is_new) {
    const int node = part(from).node == part(to).node ? part(from).node : -1;
    route->second = add({.type = PartType::path, .node = node, .members = {first, second}});
  }
  return {route->second, from == first ? Way::out : Way::in};
}

bool Machine::may_slow(PartId id, const Path& path) const {
  const Part& cause = part(id);
  const auto any_hop = [&](auto&& fits) { return std::any_of(path.hops.begin(), path.hops.end(), fits); };
  const auto crosses = [&](PartId wanted) {
    return any_hop(
        [&](const Hop& hop) { return hop.part == wanted || group_of(hop.part, part(wanted).extent) == wanted; });
  };
  const auto visits = [&](PartId inside) {
    return any_hop([&](const Hop& hop) { return part(hop.part).node == part(inside).node; });
  };
  if (crosses(id)) return true;
  const Part& route = part(path.hops.front().part);
  const bool between_nodes = route.node < 0 && route.extent == Extent::single;
  if (cause.type == PartType::path && cause.node < 0) {
    // Whatever lies between two ports may lie between the other ports of their nodes too.
    return between_nodes && visits(cause.members.front()) && visits(cause.members.back());
  }
  if (!path.opaque) {
    if (cause.type == PartType::spine) return any_hop([&](const Hop& hop) { return part(hop.part).leads_to == id; });
    const auto is_in = [&](const Hop& hop) { return part(hop.part).node == cause.node; };
    return (cause.type == PartType::node && cause.node >= 0 && any_hop(is_in)) ||
           (cause.type == PartType::path && crosses(cause.members.front()) && crosses(cause.members.back()));
  }
  const bool of_network =
      (cause.type >= PartType::port && cause.type <= PartType::spine) || cause.type == PartType::rail;
  if (cause.type == PartType::job || (of_network && (!between_nodes || route.type == PartType::rack))) return false;
  if (cause.type == PartType::rail) return route.type == PartType::job;
  if (cause.extent == Extent::rack || cause.type == PartType::rack) {
    return any_hop([&](const Hop& hop) {
      return part(hop.part).node >= 0 && layout_.rack_of(part(hop.part).ranks.front()) == cause.index;
    });
  }
  return cause.node < 0 || visits(id);
}

}  // namespace fabricvet::topology
