#include <algorithm>
#include <set>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"
#include "plan/families.hpp"
#include "plan/schedule.hpp"
#include "plan/sizes.hpp"
#include "plan/suites.hpp"

namespace fabricvet::plan {
namespace {

/// Nodes with the same name here reach each other, rail by rail, without an uplink.
std::vector<std::string> leaf_names(const Context& context) {
  std::vector<std::string> names;
  for (int node = 0; node < context.layout.nodes(); ++node) names.push_back(context.machine.leaves_of(node));
  return names;
}

std::vector<int> shared_rails(const Layout& layout, const Pair& pair) {
  std::vector<int> rails;
  for (const int rank : layout.on_node(pair.a)) {
    if (layout.at(pair.b, layout.rail_of(rank)) >= 0) rails.push_back(layout.rail_of(rank));
  }
  return rails;
}

/// One way over `pairs`: one round if the rails run together, else one for each rail.
void add_transfers(RoundWriter& out, const Context& context, Case what, const Matching& pairs, bool backwards) {
  // A ping-pong loads no link, so each rail is alone even when all run.
  const bool together = what.load == Load::together || what.op == Op::pingpong;
  for (const std::int64_t bytes : sizes_for(what, context.request, true)) {
    what.bytes = bytes;
    out.next_block();
    for (const Pair& pair : pairs) {
      for (const int rail : shared_rails(context.layout, pair)) {
        Task task{.what = what, .src = context.layout.at(pair.a, rail), .dst = context.layout.at(pair.b, rail)};
        if (backwards) std::swap(task.src, task.dst);
        out.add(together ? 0 : rail, task);
        if (what.duplex) out.add(0, {.what = what, .src = task.dst, .dst = task.src});
      }
    }
  }
}

/// Whether the matching is one of those that test the uplinks of three leaves or more. Only with traffic both ways at
/// once are they all under full load: one way, most leaves would send from half their nodes and receive at the others.
bool loads_uplinks(const Context& context, const Matching& pairs) {
  const std::vector<std::string> names = leaf_names(context);
  const auto crossing = static_cast<std::size_t>(
      std::count_if(pairs.begin(), pairs.end(), [&](const Pair& pair) { return names[pair.a] != names[pair.b]; }));
  const bool several = std::set(names.begin(), names.end()).size() > 2;
  return several && 4 * crossing > pairs.size() && context.request.only.duplex.empty();
}

void add_matching(RoundWriter& out, const Context& context, const std::vector<Case>& cases, const Matching& pairs) {
  Matching several_rails;
  Matching one_rail;
  for (const Pair& pair : pairs)
    (shared_rails(context.layout, pair).size() > 1 ? several_rails : one_rail).push_back(pair);
  const bool both_ways = loads_uplinks(context, pairs);
  for (const bool backwards : {false, true}) {
    for (const Case& what : cases) {
      Case run_as = what;
      run_as.duplex = both_ways && what.load == Load::together && what.op == Op::copy;
      if (!backwards || !(run_as.duplex || what.op == Op::pingpong)) {  // Those have gone both ways already.
        add_transfers(out, context, run_as, what.load == Load::together ? several_rails : pairs, backwards);
      }
      if (backwards && what.op == Op::pingpong) continue;
      // A single rail has no "together". Where a suite has nothing else, it is measured alone instead.
      Case alone = what;
      alone.load = Load::alone;
      if (context.request.only.loads.empty() && !holds(cases, alone)) {
        add_transfers(out, context, alone, one_rail, backwards);
      }
    }
  }
}

}  // namespace

std::vector<Matching> node_matchings(const Context& context) {
  if (context.request.all_node_pairs) return round_robin(context.layout.nodes());
  std::vector<Matching> matchings =
      sampled_matchings(leaf_names(context), context.request.suite == Suite::quick ? 1 : 3);
  std::vector<int> rails(context.layout.nodes());
  for (int rank = 0; rank < context.layout.ranks(); ++rank) ++rails[context.layout.node_of(rank)];
  cover_rails(matchings, rails);
  return matchings;
}

void add_net_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  if (cases.empty()) return;
  const std::int64_t nodes = context.layout.nodes();
  if (context.request.all_node_pairs) out.require_room(nodes * (nodes - 1) / 2);
  std::vector<Case> remaining = cases;
  for (const Matching& matching : node_matchings(context)) {
    add_matching(out, context, remaining, matching);
    std::erase_if(remaining, [&](const Case& what) { return runs_on_one_matching(context, what); });
  }
}

Round net_scouting_round(const Context& context) {
  const Case what{
      .test = Test::net, .engine = library_engine(context.request.backend), .load = Load::alone, .bytes = kMiB};
  const std::vector<Matching> matchings = sampled_matchings(leaf_names(context), 1);
  Round round;
  for (const Pair& pair : matchings.at(0)) {
    const std::vector<int> rails = shared_rails(context.layout, pair);
    if (rails.empty()) continue;
    round.tasks.push_back({.what = what,
                           .src = context.layout.at(pair.a, rails.front()),
                           .dst = context.layout.at(pair.b, rails.front())});
  }
  return round;
}

}  // namespace fabricvet::plan
