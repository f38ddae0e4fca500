#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "model/specs.hpp"
#include "plan/axes.hpp"
#include "plan/context.hpp"
#include "plan/plan.hpp"

namespace fabricvet::plan {
namespace {

/// Launchers number ranks node by node, which bisection finds, or in turns, which puts one of each near the front.
int some_rank_on(const std::vector<Rank>& ranks, int node) {
  std::size_t low = 0;
  for (std::size_t high = ranks.size(); low < high;) {
    const std::size_t middle = (low + high) / 2;
    if (ranks[middle].node == node) return static_cast<int>(middle);
    if (ranks[middle].node < node) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const auto found = std::find_if(ranks.begin(), ranks.end(), [&](const Rank& rank) { return rank.node == node; });
  return static_cast<int>(found - ranks.begin());
}

bool group_has_mig(const Inventory& inventory, const Task& task) {
  const std::vector<Rank>& ranks = inventory.ranks;
  if (task.what.scope != Scope::node) {
    if (std::none_of(ranks.begin(), ranks.end(), [](const Rank& rank) { return rank.mig; })) return false;
    const std::vector<int> members = Layout(inventory).members(task);
    return std::any_of(members.begin(), members.end(), [&](int rank) { return ranks[rank].mig; });
  }
  // Every node has such a task in each round, so its ranks are found through the links of one of them.
  const int first = some_rank_on(ranks, task.group);
  if (ranks.at(first).mig) return true;
  auto link = std::partition_point(inventory.links.begin(), inventory.links.end(),
                                   [&](const PeerLink& each) { return each.from < first; });
  for (; link != inventory.links.end() && link->from == first; ++link) {
    if (ranks.at(link->to).mig) return true;
  }
  return false;
}

bool has_mig(const Inventory& inventory, const Task& task) {
  if (task.what.test == Test::collective) return group_has_mig(inventory, task);
  return inventory.ranks.at(task.src).mig || inventory.ranks.at(task.dst).mig;
}

std::string missing_in_library(const Case& what) {
  if (what.in_place && (what.op == Op::alltoall || what.op == Op::sendrecv)) {
    return fmt::format("{} cannot run in place", name_of(what.op));
  }
  if (what.engine != Engine::mpi) return {};
  if (what.dtype == DataType::half || what.dtype == DataType::bfloat16) {
    return fmt::format("MPI has no data type {}", name_of(what.dtype));
  }
  if (what.redop == RedOp::avg) return "MPI has no reduction avg";
  return what.graph ? "MPI calls cannot be captured in a CUDA graph" : "";
}

bool lacks_tma(const Inventory& inventory, const Task& task) {
  const int capability =
      inventory.ranks.at(task.what.initiator == Initiator::dst ? task.dst : task.src).compute_capability;
  return capability > 0 && capability < kHopper;
}

/// NCCL keeps a socket for each connection to another node: one each way for each peer and channel.
std::string short_of_files(const Inventory& inventory, const Task& task) {
  constexpr std::int64_t kOtherFiles = 256;  // The driver's, MPI's, and those of the rings.
  if (task.what.op != Op::alltoall || task.what.scope == Scope::node) return {};
  const auto nodes = task.first_node < 0 ? std::span(inventory.nodes)
                                         : std::span(inventory.nodes).subspan(task.first_node, task.node_count);
  const auto per_node = std::ssize(inventory.ranks) / std::ssize(inventory.nodes);
  // A rail's communicator stays open beside the world's.
  const std::int64_t peers =
      (std::ssize(nodes) - 1) * (task.what.scope == Scope::world && per_node > 1 ? per_node + 1 : 1);
  for (const Node& node : nodes) {
    // Before 2.28, the four channels that a pair of nodes needs hold for every communicator.
    const int channels = strverscmp(node.nccl.c_str(), "2.28") < 0 ? 4 : 1;
    const std::int64_t needed = kOtherFiles + 2 * peers * channels;
    if (node.open_files >= 0 && node.open_files < needed) {
      return fmt::format("{}this alltoall needs about {} open files, and the hard limit on {} is {} (ulimit -Hn)",
                         kNotTested, needed, node.name, node.open_files);
    }
  }
  return {};
}

/// A port that verbs cannot use leaves a gap if they can use others.
std::string why_not_by_verbs(const Inventory& inventory, const Task& task) {
  const Nic& own = inventory.nics.at(task.src_port);
  if (own.no_verbs.empty()) return task.what.memory == Memory::device ? why_not_from_gpu(inventory, task) : "";
  const auto is_like_and_usable = [&](const Nic& nic) { return nic.mtu > 0 && nic.link_layer == own.link_layer; };
  if (std::none_of(inventory.nics.begin(), inventory.nics.end(), is_like_and_usable)) return own.no_verbs;
  return fmt::format("{}on {}, {}", kNotTested, inventory.nodes[own.node].name, own.no_verbs);
}

std::string missing_in_nccl(const Inventory& inventory, const Task& task) {
  if (task.what.buffers == Buffers::plain) return {};
  const char* since = task.what.buffers == Buffers::symmetric ? "2.27" : "2.19";
  const auto nodes = std::span(inventory.nodes);
  for (const Node& node : task.what.scope == Scope::node ? nodes.subspan(task.group, 1) : nodes) {
    if (!node.nccl.empty() && strverscmp(node.nccl.c_str(), since) < 0)
      return fmt::format("{} buffers need NCCL {} or later, and this is {}", name_of(task.what.buffers), since,
                         node.nccl);
  }
  return {};
}

std::string lack_of_imex(const Inventory& inventory, const Rank& rank) {
  return fmt::format("{}on {}, {}", kNotTested, inventory.nodes[rank.node].name, rank.domain.no_imex);
}

bool in_one_clique(const Rank& a, const Rank& b) {
  return a.domain.clique == b.domain.clique && a.domain.uuid == b.domain.uuid;
}

/// Why NCCL cannot go between the nodes of this GPU's rack by NVLink.
std::string why_no_mnnvl(const Inventory& inventory, const Rank& member) {
  if (member.domain.mnnvl != Mnnvl::off) return {};
  for (const Rank& rank : inventory.ranks) {
    if (!rank.domain.no_imex.empty() && in_one_clique(rank, member)) return lack_of_imex(inventory, rank);
  }
  return fmt::format("{}NCCL_MNNVL_ENABLE is 0, so NCCL would not use the rack's NVLink", kNotTested);
}

std::string why_not_in_rack(const Inventory& inventory, const Task& task) {
  if (task.what.scope == Scope::rack) {
    const std::vector<std::int32_t> racks = racks_of(inventory);
    return why_no_mnnvl(inventory, inventory.ranks.at(std::ranges::find(racks, task.group) - racks.begin()));
  }
  if (task.what.engine == Engine::nccl) return why_no_mnnvl(inventory, inventory.ranks.at(task.src));
  for (const int end : {task.src, task.dst}) {
    if (!inventory.ranks.at(end).domain.no_imex.empty()) return lack_of_imex(inventory, inventory.ranks[end]);
  }
  return {};
}

/// For what is meant to test NICs by NCCL. It leaves a gap unless verbs can test them.
std::string why_nics_are_bypassed(const Inventory& inventory, const Task& task) {
  constexpr const char* kReason = "inside a rack, NCCL before 2.29.7 cannot be kept to the NICs";
  const auto is_stuck_on = [](const Rank& rank) { return rank.domain.mnnvl == Mnnvl::on; };
  if (task.what.scope == Scope::rail) return std::ranges::any_of(inventory.ranks, is_stuck_on) ? kReason : "";
  const Rank& src = inventory.ranks.at(task.src);
  if (!is_stuck_on(src) || !in_one_clique(src, inventory.ranks.at(task.dst))) return {};
  const std::span nics(std::ranges::lower_bound(inventory.nics, src.node, {}, &Nic::node),
                       std::ranges::upper_bound(inventory.nics, src.node, {}, &Nic::node));
  const bool by_verbs = std::ranges::any_of(nics, [&](const Nic& nic) { return nic.name == src.nic && nic.mtu > 0; });
  const auto is_elsewhere = [&](const Rank& rank) { return !in_one_clique(src, rank); };
  if (by_verbs || std::ranges::any_of(inventory.ranks, is_elsewhere)) return kReason;
  return fmt::format("{}{}; use a later one, or run again with NCCL_MNNVL_ENABLE=0", kNotTested, kReason);
}

std::string why_not_by_nccl(const Inventory& inventory, const Task& task) {
  if (has_mig(inventory, task)) return "NCCL does not support MIG instances";
  std::string reason = missing_in_nccl(inventory, task);
  if (reason.empty() && (task.what.test == Test::net || task.what.scope == Scope::rail))
    reason = why_nics_are_bypassed(inventory, task);
  return reason;
}

}  // namespace

std::string why_not_from_gpu(const Inventory& inventory, const Task& task) {
  for (const End end : {task.end(true), task.end(false)}) {
    std::string reason = topology::why_no_gpudirect(inventory.ranks.at(end.rank), inventory.nics.at(end.port));
    if (!reason.empty()) return reason;
  }
  return {};
}

std::string why_skipped(const Inventory& inventory, Source backend, const Task& task) {
  const Case& what = task.what;
  if (what.engine == Engine::verbs) return why_not_by_verbs(inventory, task);
  if (std::string reason = missing_in_library(what); !reason.empty()) return reason;
  if (what.numa >= 0 && !holds(memory_nodes(inventory.nodes.at(inventory.ranks.at(task.src).node)), what.numa)) {
    return fmt::format("the job cannot allocate on NUMA node {} here", what.numa);
  }
  if (backend == Source::cpu) return {};
  if (what.engine == Engine::tma && lacks_tma(inventory, task)) return "tma needs compute capability 9.0 or later";
  if (std::string reason = what.engine == Engine::nccl ? why_not_by_nccl(inventory, task) : ""; !reason.empty())
    return reason;
  if (what.test == Test::rack || what.scope == Scope::rack) return why_not_in_rack(inventory, task);
  if (what.engine == Engine::nccl && what.test == Test::collective) return short_of_files(inventory, task);
  if (what.test != Test::p2p && (what.test != Test::latency || task.src == task.dst)) return {};
  if (has_mig(inventory, task)) return "MIG instances cannot reach another GPU's memory";
  if (what.route != Route::direct) return {};
  const PeerLink* link = what.initiator == Initiator::dst ? find_link(inventory, task.dst, task.src)
                                                          : find_link(inventory, task.src, task.dst);
  return link != nullptr && link->peer_access ? "" : "no peer access between these GPUs";
}

}  // namespace fabricvet::plan
