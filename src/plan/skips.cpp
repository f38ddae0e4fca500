#include <algorithm>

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
    return std::any_of(ranks.begin(), ranks.end(), [](const Rank& rank) { return rank.mig; });
  }
  // Every node has such a task in each round, so its ranks are found through the links of one of them.
  const int first = some_rank_on(ranks, task.group);
  if (ranks.at(first).mig) return true;
  auto link = std::partition_point(inventory.links.begin(), inventory.links.end(),
                                   [&](const Link& each) { return each.from < first; });
  for (; link != inventory.links.end() && link->from == first; ++link) {
    if (ranks.at(link->to).mig) return true;
  }
  return false;
}

bool has_mig(const Inventory& inventory, const Task& task) {
  if (task.what.test == Test::collective) return group_has_mig(inventory, task);
  return inventory.ranks.at(task.src).mig || inventory.ranks.at(task.dst).mig;
}

}  // namespace

std::string why_skipped(const Inventory& inventory, Source backend, const Task& task) {
  if (backend == Source::cpu) return {};
  const Case& what = task.what;
  if (what.engine == Engine::nccl && has_mig(inventory, task)) return "NCCL does not support MIG instances";
  if (what.test != Test::p2p) return {};
  if (has_mig(inventory, task)) return "MIG instances cannot reach another GPU's memory";
  if (what.route != Route::direct) return {};
  const Link* link = what.initiator == Initiator::dst ? find_link(inventory, task.dst, task.src)
                                                      : find_link(inventory, task.src, task.dst);
  return link != nullptr && link->peer_access ? "" : "no peer access between these GPUs";
}

}  // namespace fabricvet::plan
