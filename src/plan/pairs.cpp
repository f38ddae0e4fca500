// The work of two GPUs of a node. Round k holds the k-th step of every node.

#include <optional>

#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

/// A transfer between two ranks, in one step of its node.
struct Hop {
  std::size_t step = 0;
  int src = 0;
  int dst = 0;
};

/// Every ordered pair of the ranks once, in the steps that the load asks for.
std::vector<std::vector<Hop>> pair_steps(const std::vector<int>& ranks, const Case& what) {
  const std::size_t count = ranks.size();
  std::vector<std::vector<Hop>> steps(count * count);
  for (std::size_t shift = 1; shift < count; ++shift) {
    for (std::size_t from = 0; from < count; ++from) {
      const std::size_t to = (from + shift) % count;
      std::size_t step = what.duplex ? std::min(from, to) * count + std::max(from, to) : shift * count + from;
      if (what.load == Load::together) step = shift;
      if (what.load == Load::fan_in) step = to;
      if (what.load == Load::fan_out) step = from;
      steps[step].push_back({.src = ranks[from], .dst = ranks[to]});
    }
  }
  return steps;
}

/// The steps that hold a selected pair. With `few`, and no selection: the first GPU with a near, a middle and a far
/// one.
std::vector<Hop> chosen_hops(const Context& context, const Case& what, bool few) {
  std::vector<Hop> hops;
  for (int node = 0; node < context.layout.nodes(); ++node) {
    const std::vector<int>& ranks = context.layout.on_node(node);
    const auto is_wanted = [&](const Hop& hop) {
      if (!context.request.pairs.empty()) {
        return holds(context.request.pairs,
                     {context.inventory.ranks[hop.src].gpu, context.inventory.ranks[hop.dst].gpu});
      }
      return !few || (hop.src == ranks[0] &&
                      (hop.dst == ranks[1] || hop.dst == ranks[ranks.size() / 2] || hop.dst == ranks.back()));
    };
    std::size_t next = 0;
    for (const std::vector<Hop>& step : pair_steps(ranks, what)) {
      if (std::none_of(step.begin(), step.end(), is_wanted)) continue;
      for (const Hop& hop : step) hops.push_back({next, hop.src, hop.dst});
      ++next;
    }
  }
  return hops;
}

/// The route of a case between GPUs that have no peer access; nothing where that would repeat another case. A case that
/// stays direct is recorded as skipped.
std::optional<Route> route_without_access(const Context& context, const Case& what, const std::vector<Case>& cases) {
  if (what.test != Test::p2p || what.engine != Engine::ce || what.route != Route::direct ||
      !context.only.routes.empty()) {
    return what.route;
  }
  Case write = what;
  write.initiator = Initiator::src;
  if (what.initiator == Initiator::dst) return holds(cases, write) ? std::nullopt : std::optional(Route::direct);
  write.route = Route::staged;
  return holds(cases, write) ? Route::direct : Route::staged;
}

/// Nothing is known of the access to a GPU that cannot be used. Its pairs are skipped as the cases that they are.
bool has_access(const Context& context, const Case& what, const Hop& hop) {
  if (!context.inventory.ranks[hop.src].fault.empty() || !context.inventory.ranks[hop.dst].fault.empty()) return true;
  const PeerLink* link = what.initiator == Initiator::dst ? find_link(context.inventory, hop.dst, hop.src)
                                                          : find_link(context.inventory, hop.src, hop.dst);
  return link != nullptr && link->peer_access;
}

/// The cases of `turns` share their load, direction and sizes, and follow each other on each step.
void add_in_turns(const Context& context, const std::vector<Case>& turns, const std::vector<Case>& cases,
                  RoundWriter& out) {
  const Case& first = turns.front();
  const std::vector<std::int64_t> sizes = sizes_for(first, context.request, false);
  const std::vector<Hop> all = chosen_hops(context, first, false);
  const std::vector<Hop> swept = is_swept(context.request) ? chosen_hops(context, first, true) : all;
  out.require_room(std::ssize(swept) * std::ssize(sizes));
  for (const std::int64_t bytes : sizes) {
    out.next_block();
    for (std::size_t turn = 0; turn < turns.size(); ++turn) {
      const Case& what = turns[turn];
      const std::optional<Route> detour = route_without_access(context, what, cases);
      for (const Hop& hop : bytes == sizes.back() ? all : swept) {
        Task task{.what = what, .src = hop.src, .dst = hop.dst};
        task.what.bytes = bytes;
        if (detour != what.route && !has_access(context, what, hop)) {
          if (!detour) continue;
          task.what.route = *detour;
        }
        out.add(hop.step * turns.size() + turn, task);
      }
    }
  }
}

}  // namespace

void add_pair_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  // Engines that are compared run in adjacent rounds, so that a drift of the machine touches them alike.
  std::vector<std::vector<Case>> groups;
  for (const Case& what : cases) {
    const auto group = std::find_if(groups.begin(), groups.end(), [&](const std::vector<Case>& turns) {
      return context.request.suite == Suite::compare && what.test == Test::p2p && turns[0].load == what.load &&
             turns[0].duplex == what.duplex;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(what);
  }
  for (const std::vector<Case>& turns : groups) add_in_turns(context, turns, cases, out);
}

}  // namespace fabricvet::plan
