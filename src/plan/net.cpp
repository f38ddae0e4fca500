#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"
#include "plan/families.hpp"
#include "plan/plan.hpp"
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

std::vector<Matching> sampled_for(const Context& context, Engine engine, int partners) {
  std::vector<Matching> matchings;
  if (engine == Engine::nccl) matchings = matchings_across_racks(context, partners);
  return matchings.empty() ? sampled_matchings(leaf_names(context), partners) : matchings;
}

/// One way over `pairs`: one round if the rails run together, else one for each rail.
void add_transfers(RoundWriter& out, const Context& context, Case what, const Matching& pairs, bool backwards) {
  const topology::Rails& rails = context.rails.of(what.engine);
  // A ping-pong loads no link, so each rail is alone even when all run. A rank can answer only one at a time.
  const auto step_of = [&](int rail) {
    return what.op == Op::pingpong ? rails.ordinal(rail) : what.load == Load::together ? 0 : rail;
  };
  for (const std::int64_t bytes : sizes_for(what, context.request, true)) {
    what.bytes = bytes;
    out.next_block();
    for (const Pair& pair : pairs) {
      for (int rail = 0; rail < rails.count(); ++rail) {
        const std::optional<Task> task = net_task(context, what, pair.a, pair.b, rail);
        if (task && (!backwards || what.duplex)) out.add(step_of(rail), *task);
        if (task && (backwards || what.duplex)) out.add(step_of(rail), topology::reversed(*task));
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

/// Gives the nodes that are in no group a partner on their own leaves in the first, other than one they have `met`.
void fill_inside_leaves(const Context& context, std::vector<Matching>& groups, std::set<Pair>& met) {
  const std::vector<std::string> names = leaf_names(context);
  std::vector<bool> busy(names.size());
  for (const Matching& group : groups) {
    for (const Pair& pair : group) busy[pair.a] = busy[pair.b] = true;
  }
  std::map<std::string_view, std::vector<int>> waiting;
  for (int node = 0; node < std::ssize(names); ++node) {
    if (busy[node]) continue;
    std::vector<int>& others = waiting[names[node]];
    const auto other = std::find_if(others.begin(), others.end(), [&](int each) {
      return !met.contains({each, node});
    });
    if (other == others.end()) {
      others.push_back(node);
    } else {
      met.insert(groups.front().emplace_back(Pair{*other, node}));
      others.erase(other);
    }
  }
}

/// `fresh` are the pairs with an end that has had no partner yet. `met` are all that the plan has so far.
void add_matching(RoundWriter& out, const Context& context, const std::vector<Case>& cases, const Matching& pairs,
                  const Matching& fresh, std::set<Pair>& met) {
  if (cases.empty()) return;
  const topology::Rails& rails = context.rails.of(cases.front().engine);
  // Alone is so on the uplinks too, so few pairs can cross at a time. The rest run only where they are needed.
  Matching by_need = pairs;
  const auto is_fresh = [&](const Pair& pair) { return std::binary_search(fresh.begin(), fresh.end(), pair); };
  std::stable_partition(by_need.begin(), by_need.end(), is_fresh);
  std::vector<Matching> lone = apart_on_uplinks(context, cases.front().engine, by_need);
  const bool share_uplinks = lone.size() > 1;
  for (Matching& group : std::span(lone).subspan(context.request.all_node_pairs ? lone.size() : 1))
    std::erase_if(group, std::not_fn(is_fresh));
  // A leaf's nodes are mostly of one rack, inside which such an NCCL would not use the NICs.
  const auto is_stuck_on = [](const Rank& rank) { return rank.domain.mnnvl == Mnnvl::on; };
  const bool by_nics =
      cases.front().engine != Engine::nccl || std::ranges::none_of(context.inventory.ranks, is_stuck_on);
  if (share_uplinks && by_nics && !context.request.all_node_pairs && fresh.size() < pairs.size())
    fill_inside_leaves(context, lone, met);
  Matching loaded = pairs;
  const auto has_no_load = [&](const Pair& pair) { return !share_uplinks && rails.shared(pair.a, pair.b).size() < 2; };
  std::erase_if(loaded, has_no_load);
  Matching unloaded = pairs;
  std::erase_if(unloaded, std::not_fn(has_no_load));
  // Over TCP, each way's acknowledgements would wait behind the other's data.
  const bool both_ways = cases.front().engine != library_engine(Source::cpu) && loads_uplinks(context, pairs);
  // Connections are costly to make, so a node that has another partner for the lone transfers changes only once.
  const auto comes_last = [&](const Case& what) {
    return share_uplinks && what.load == Load::alone && what.op != Op::pingpong;
  };
  // Rails that go one at a time would each wait for their communicators in turn. A ping-pong makes them all at once.
  std::vector<Case> ordered = cases;
  const auto connects = [](const Case& what) { return what.engine == Engine::nccl && what.op == Op::pingpong; };
  const bool can_connect = std::stable_partition(ordered.begin(), ordered.end(), connects) != ordered.begin();
  Matching newly_met = lone.empty() ? Matching() : lone.front();
  std::erase_if(newly_met, [&](const Pair& pair) { return holds(pairs, pair); });
  for (const auto& [last, backwards] : {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
    if (can_connect && last && !backwards) add_transfers(out, context, ordered.front(), newly_met, false);
    for (const Case& what : ordered) {
      if (comes_last(what) != last) continue;
      Case run_as = what;
      run_as.duplex = what.duplex || (both_ways && what.load == Load::together && what.initiator != Initiator::dst);
      if (backwards && (what.duplex || what.op == Op::pingpong)) continue;  // Those have gone both ways already.
      if (what.load != Load::together) {
        for (const Matching& group : what.op == Op::pingpong ? std::vector<Matching>(1, pairs) : lone)
          add_transfers(out, context, what, group, backwards);
        continue;
      }
      if (run_as == what || (!backwards && !holds(cases, run_as)))
        add_transfers(out, context, run_as, loaded, backwards);
      // A single rail has no "together". Where a suite has nothing else, it is measured alone instead.
      Case alone = what;
      alone.load = Load::alone;
      if (context.request.only.loads.empty() && !holds(cases, alone))
        add_transfers(out, context, alone, unloaded, backwards);
    }
  }
}

/// Marks the ends of the pairs as met, and returns the pairs that have one that was not.
Matching with_new_ends(const topology::Rails& rails, const Matching& pairs, std::vector<bool>& met) {
  Matching fresh;
  for (const Pair& pair : pairs) {
    bool is_new = false;
    for (const int rail : rails.shared(pair.a, pair.b)) {
      for (const int node : {pair.a, pair.b}) {
        is_new = is_new || !met[rails.at(node, rail).id()];
        met[rails.at(node, rail).id()] = true;
      }
    }
    if (is_new) fresh.push_back(pair);
  }
  std::sort(fresh.begin(), fresh.end());
  return fresh;
}

/// Also for a port that verbs cannot use, so that its row says why.
std::optional<Task> loopback_task(const Context& context, Case what, int port) {
  const Nic& nic = context.inventory.nics[port];
  const bool tells_why = !nic.no_verbs.empty() && what.memory != Memory::device;
  if (context.machine.role_of(nic) != PortRole::fabric || (nic.mtu <= 0 && !tells_why)) return std::nullopt;
  const int rank = context.machine.driver_of(nic);
  what.queue_pairs = context.request.queue_pairs;
  return Task{.what = what, .src = rank, .dst = rank, .src_port = port, .dst_port = port};
}

}  // namespace

std::optional<Task> net_task(const Context& context, const Case& what, int from, int to, int rail) {
  std::optional<Task> task = context.rails.of(what.engine).between(what, from, to, rail);
  if (!task || what.engine != Engine::verbs) return task;
  task->what.queue_pairs = is_latency(what) ? 1 : context.request.queue_pairs;
  if (context.request.flow_label > 0) task->flow_label = context.request.flow_label;
  if (what.memory == Memory::device && context.only.memories.empty() &&
      !why_not_from_gpu(context.inventory, *task).empty())
    task->what.memory = Memory::pinned;
  return task;
}

void add_loopback_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  for (Case what : cases) {
    for (const std::int64_t bytes : sizes_for(what, context.request, true)) {
      what.bytes = bytes;
      out.next_block();
      std::vector<int> steps(context.layout.nodes());
      for (int port = 0; port < std::ssize(context.inventory.nics); ++port) {
        if (const std::optional<Task> task = loopback_task(context, what, port))
          out.add(steps[context.inventory.nics[port].node]++, *task);
      }
    }
  }
}

std::vector<Matching> node_matchings(const Context& context, Engine engine) {
  if (context.request.all_node_pairs) return round_robin(context.layout.nodes());
  std::vector<Matching> matchings = sampled_for(context, engine, context.request.suite == Suite::quick ? 1 : 3);
  std::vector<int> rails(context.layout.nodes());
  for (int rank = 0; rank < context.layout.ranks(); ++rank) ++rails[context.layout.node_of(rank)];
  cover_rails(matchings, rails);
  return matchings;
}

void add_net_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  if (cases.empty()) return;
  const std::int64_t nodes = context.layout.nodes();
  if (context.request.all_node_pairs) out.require_room(nodes * (nodes - 1) / 2);
  const topology::Rails& rails = context.rails.of(cases.front().engine);
  std::vector<bool> met(rails.ids());
  // Verbs load the uplinks if they can.
  const auto leading = std::find_if(cases.begin(), cases.end(), [&](const Case& what) {
    const bool by_verbs = context.rails.of(Engine::verbs).count() > 0;
    return what.load == Load::together && what.initiator != Initiator::dst && !what.duplex &&
           what.engine == (by_verbs ? Engine::verbs : library_engine(context.request.backend));
  });
  bool is_first = true;
  const std::vector<Matching> matchings = node_matchings(context, cases.front().engine);
  std::set<Pair> paired;
  for (const Matching& matching : matchings) paired.insert(matching.begin(), matching.end());
  for (const Matching& matching : matchings) {
    const Matching fresh = with_new_ends(rails, matching, met);
    std::array<std::vector<Case>, 2> by_need;
    for (const Case& what : cases)
      by_need.at(int{fresh.size() < matching.size() && needs_one_partner(context, what)}).push_back(what);
    add_matching(out, context, by_need[1], fresh, fresh, paired);
    add_matching(out, context, by_need[0], matching, fresh, paired);
    if (leading != cases.end()) add_uplink_rounds(context, *leading, matching, std::exchange(is_first, false), out);
  }
}

Round net_scouting_round(const Context& context, Engine engine) {
  Case what{.test = Test::net, .engine = engine, .load = Load::alone, .bytes = kMiB};
  if (engine == Engine::verbs) {
    what.initiator = Initiator::src;
    what.route = Route::direct;
    what.memory = Memory::pinned;
  }
  const topology::Rails& rails = context.rails.of(engine);
  Round round;
  const std::vector<Matching> matchings = sampled_for(context, engine, 1);
  for (const Pair& pair : matchings.empty() ? Matching() : matchings.front()) {
    const std::vector<int> shared = rails.shared(pair.a, pair.b);
    if (!shared.empty())
      round.tasks.push_back(net_task(context, what, pair.a, pair.b, shared.front()).value_or(Task()));
  }
  what.route = Route::loopback;
  for (int port = 0; engine == Engine::verbs && round.tasks.empty() && port < rails.ids(); ++port) {
    if (const std::optional<Task> task = loopback_task(context, what, port)) round.tasks.push_back(*task);
  }
  return round;
}

}  // namespace fabricvet::plan
