// Parts as people name them.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/hostlist.hpp"
#include "topology/machine.hpp"

namespace fabricvet::topology {
namespace {

struct TypeWords {
  PartKind kind;
  std::string_view one;  ///< Followed by its place.
  std::string_view all;
};

constexpr std::array kTypeWords{
    TypeWords{PartKind::gpu, "", "the GPU"},
    TypeWords{PartKind::host, "the host side of ", "the host side"},
    TypeWords{PartKind::pcie, "the PCIe link of ", "the GPU's host link"},
    TypeWords{PartKind::pcie_switch, "the uplink of the PCIe switch above ", "the PCIe switch's uplink"},
    TypeWords{PartKind::host, "the host memory near ", "the host memory"},
    TypeWords{PartKind::host, "the link between the sockets of ", "the link between sockets"},
    TypeWords{PartKind::nvlink, "NVLink at ", "NVLink"},
    TypeWords{PartKind::nic, "the network at ", "the network"},
    TypeWords{PartKind::nic, "the NIC or its PCIe link at ", "the NIC or its PCIe link"},
    TypeWords{PartKind::pcie, "the GPUDirect path of ", "the GPUDirect path"},
    TypeWords{PartKind::leaf, "the uplink of switch ", "the leaf's uplink"},
    TypeWords{PartKind::spine, "a spine switch", ""},
    TypeWords{PartKind::node, "", "the communication library"},
    TypeWords{PartKind::pair, "the path between ", ""},
    TypeWords{PartKind::rail, "rail ", ""},
    TypeWords{PartKind::rack, "NCCL inside rack ", ""},
    TypeWords{PartKind::cluster, "the job on ", ""},
};

const TypeWords& words_for(PartType type) { return kTypeWords.at(static_cast<std::size_t>(type)); }

}  // namespace

PartKind Machine::kind_of(PartId id) const {
  const Part& each = part(id);
  if (each.extent == Extent::cluster) return PartKind::cluster;
  if (each.extent == Extent::position) return PartKind::rail;
  if (each.extent == Extent::rack) return PartKind::rack;
  // A rack's tray has no switches of its own.
  const bool switches = each.type == PartType::nvlinks && each.extent == Extent::node &&
                        rank(each.ranks.front()).nvswitch && layout_.rack_of(each.ranks.front()) < 0;
  return switches ? PartKind::nvswitch : words_for(each.type).kind;
}

std::string Machine::name_of(PartId id) const {
  const Part& each = part(id);
  const TypeWords& said = words_for(each.type);
  if (each.extent == Extent::cluster) return fmt::format("{}, throughout the cluster,", said.all);
  if (each.extent == Extent::position) {
    const int gpu = rank(part(each.members.front()).ranks.front()).gpu;
    if (each.type == PartType::port) return fmt::format("the rail of GPU {}, on all nodes,", gpu);
    return fmt::format("{}GPU {}, on all nodes,", said.one, gpu);
  }
  if (each.extent == Extent::rack) return "the NVLink fabric of rack " + name_of_rack(*inventory_, each.ranks);
  if (kind_of(id) == PartKind::nvswitch) return "the NVSwitch fabric of " + name_of_ranks(each.ranks);
  if (each.type == PartType::host_link && each.extent == Extent::single && rank(each.ranks.front()).c2c)
    return "the C2C link of " + name_of_ranks(each.ranks);
  if (!each.nics.empty()) {
    std::vector<std::string_view> names;
    for (const int nic : each.nics) names.emplace_back(inventory_->nics[nic].name);
    const std::string place = name_of_ranks(each.ranks);
    if (each.type == PartType::adapter)
      return fmt::format("the NIC or PCIe link of {} at {}", fmt::join(names, ", "), place);
    if (each.type == PartType::gpudirect)
      return fmt::format("the path between {} and its NIC {}", place, names.front());
    return fmt::format("{} {} of {}", names.size() == 1 ? "the NIC" : "one of the NICs", fmt::join(names, ", "), place);
  }
  const auto place_of = [&](PartId end) { return name_of_ranks(part(end).ranks); };
  std::string place;
  switch (each.type) {
    case PartType::uplinks: place = leaves_[each.index]; break;
    case PartType::spine: break;
    case PartType::path: place = place_of(each.members.front()) + " and " + place_of(each.members.back()); break;
    case PartType::rail:
      place = fmt::format("{} ({} {})", each.index, has_gpus_ ? "GPU" : "rank",
                          rank(layout_.group(Scope::rail, each.index).front()).gpu);
      break;
    case PartType::rack: place = name_of_rack(*inventory_, each.ranks); break;
    case PartType::job: place = compress_hostlist(nodes_of_world(*inventory_, each.index)); break;
    default: place = place_of(id);
  }
  return std::string(said.one) + place;
}

std::string Machine::name_of_ranks(const std::vector<int>& ranks) const {
  const int node = rank(ranks.front()).node;
  const std::string& name = inventory_->nodes[node].name;
  // The logs of network tools may show no GPU at all.
  const Rank& first = rank(ranks.front());
  const bool unseen = has_gpus_ && first.gpu == 0 && first.model.empty() && first.pci.empty() && first.fault.empty();
  if ((ranks.size() > 1 || unseen) && ranks.size() == layout_.on_node(node).size()) return name;
  std::vector<int> gpus;
  for (const int index : ranks) gpus.push_back(rank(index).gpu);
  return fmt::format("{} {} {}", name, has_gpus_ ? "GPU" : "rank", fmt::join(gpus, ","));
}

std::string Machine::name_of_ends(const Task& task) const {
  if (task.what.scope == Scope::node) return inventory_->nodes[task.group].name;
  if (task.what.scope == Scope::rail) return fmt::format("rail {}", task.group);
  if (task.what.scope == Scope::rack) return name_of_rack(*inventory_, layout_.in_rack(task.group));
  if (task.what.scope == Scope::world) return compress_hostlist(nodes_of_world(*inventory_, task));
  const auto name_of_end = [&](End end) {
    return end.port < 0 ? name_of_ranks({end.rank}) : name_of_port(*inventory_, end.port);
  };
  if (task.src == task.dst) return name_of_end(task.end(true));
  return fmt::format("{} to {}", name_of_end(task.end(true)), name_of_end(task.end(false)));
}

}  // namespace fabricvet::topology
