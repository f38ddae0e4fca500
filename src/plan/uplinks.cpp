// The rounds that are about the switches, and not the nodes.

#include <algorithm>
#include <set>

#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

/// Transfers both ways at once.
using Exchanges = std::vector<Task>;

/// Each rail with its neighbour, the next one for an even `turn` and the one before for an odd.
Exchanges across_rails(const Context& context, const Case& what, const Matching& pairs, int turn) {
  const topology::Rails& rails = context.rails.of(what.engine);
  Exchanges exchanges;
  for (int rail = turn; rail < rails.count() - 1 + turn && rails.count() > 2 * turn; rail += 2) {
    const int next = (rail + 1) % rails.count();
    for (const Pair& pair : pairs) {
      const std::optional<Task> one = net_task(context, what, pair.a, pair.b, rail);
      const std::optional<Task> other = net_task(context, what, pair.a, pair.b, next);
      if (!one || !other || one->what != other->what) continue;
      for (auto [task, far] : {std::pair(*one, other->end(false)), std::pair(*other, one->end(false))}) {
        task.dst = far.rank;
        task.dst_port = far.port;
        if (context.machine.crosses_leaves(task) && context.machine.are_joined(task)) exchanges.push_back(task);
      }
    }
  }
  return exchanges;
}

Exchanges along_rails(const Context& context, const Case& what, const Matching& pairs) {
  Exchanges exchanges;
  for (const Pair& pair : pairs) {
    for (int rail = 0; rail < context.rails.of(what.engine).count(); ++rail) {
      const std::optional<Task> task = net_task(context, what, pair.a, pair.b, rail);
      if (task && context.machine.crosses_leaves(*task)) exchanges.push_back(*task);
    }
  }
  return exchanges;
}

void add_exchanges(const Exchanges& exchanges, RoundWriter& out) {
  out.next_block();
  for (const Task& task : exchanges) {
    out.add(0, task);
    out.add(0, topology::reversed(task));
  }
}

/// A transfer is as slow as its slowest queue pair. With one on every path, collisions even out, and any slow cable
/// holds back all of its leaf's transfers.
Exchanges over_every_path(const Context& context, Exchanges exchanges) {
  std::erase_if(exchanges, [&](const Task& task) {
    return task.src_port < 0 || context.inventory.nics[task.src_port].link_layer != "Ethernet" ||
           takes_every_path(task.what);
  });
  for (Task& task : exchanges) task.what.queue_pairs = kMostQueuePairs;
  return exchanges;
}

}  // namespace

std::vector<Matching> apart_on_uplinks(const Context& context, Engine engine, const Matching& pairs) {
  const topology::Rails& rails = context.rails.of(engine);
  std::vector<Matching> groups(1);
  std::vector<std::set<std::pair<int, int>>> busy(1);  // By group: rail and leaf.
  for (const Pair& pair : pairs) {
    std::vector<std::pair<int, int>> needs;
    for (int rail = 0; rail < rails.count(); ++rail) {
      const std::optional<Task> task = rails.between({.test = Test::net}, pair.a, pair.b, rail);
      if (!task || !context.machine.crosses_leaves(*task)) continue;
      for (const bool source : {true, false}) needs.emplace_back(rail, context.machine.leaf_of(task->end(source)));
    }
    const auto has_room = [&](const auto& taken) {
      return std::none_of(needs.begin(), needs.end(), [&](const auto& need) { return taken.contains(need); });
    };
    const auto place = static_cast<std::size_t>(std::find_if(busy.begin(), busy.end(), has_room) - busy.begin());
    groups.resize(std::max(groups.size(), place + 1));
    busy.resize(groups.size());
    groups[place].push_back(pair);
    busy[place].insert(needs.begin(), needs.end());
  }
  return groups;
}

void add_uplink_rounds(const Context& context, Case what, const Matching& pairs, bool is_first, RoundWriter& out) {
  if (!context.only.duplex.empty() || context.request.suite == Suite::quick) return;
  what.duplex = true;
  for (const std::int64_t bytes : sizes_for(what, context.request, true)) {
    what.bytes = bytes;
    // The first matching stays inside leaves, but for a few pairs.
    if (!is_first) add_exchanges(over_every_path(context, along_rails(context, what, pairs)), out);
    for (int turn = 0; is_first && turn < 2; ++turn) {
      const Exchanges exchanges = across_rails(context, what, pairs, turn);
      add_exchanges(exchanges, out);
      add_exchanges(over_every_path(context, exchanges), out);
    }
  }
}

}  // namespace fabricvet::plan
