#include "plan/soak.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.hpp"
#include "plan/axes.hpp"
#include "plan/catalogue.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

void refuse_what_a_soak_lacks(const Request& request) {
  const auto refuse = [](std::string_view option) {
    throw UsageError(
        fmt::format("--{} does not apply to a soak, whose load is fixed. Narrow it with --tests.", option));
  };
  each_axis([&](const char* option, auto list, auto) {
    if (!(request.only.*list).empty()) refuse(option);
  });
  if (!request.gpus.empty()) refuse("gpu");
  if (!request.pairs.empty()) refuse("pair");
  if (request.all_node_pairs) refuse("node-pairs");
  if (request.repeat != 1) throw UsageError("--repeat does not apply to a soak. Give a longer --duration.");
  if (request.sizes.size() > 1) throw UsageError("a soak runs at one size. Give --sizes one value, or leave it out.");
  for (const Test test : request.tests) {
    if (test == Test::host || test == Test::local || test == Test::p2p || test == Test::net) continue;
    throw UsageError(fmt::format("a soak has no test '{}'. Choose from: host, local, p2p, net.", name_of(test)));
  }
}

bool is_soaked(const Context& context, Test test) {
  if (!context.request.tests.empty()) return holds(context.request.tests, test);
  return test != Test::local || context.layout.ranks() == 1;
}

Case with_soak_size(Case what, const Request& request) {
  what.bytes = sizes_for(what, request, what.test == Test::net).back();
  // The cores that copy also drive the network, and a round must stay short.
  if (what.engine == Engine::cpu && request.sizes.empty()) what.bytes = std::min(what.bytes, kMiB);
  return what;
}

/// What each rank does on its own.
std::vector<Case> own_soak_cases(const Context& context) {
  const Engine copier = copy_engines(context.request.backend).front();
  std::vector<Case> cases;
  if (is_soaked(context, Test::host) && context.request.backend != Source::cpu) {
    for (const Op op : {Op::h2d, Op::d2h}) {
      cases.push_back({.op = op, .engine = copier, .memory = Memory::pinned, .load = Load::together, .duplex = true});
    }
  }
  if (is_soaked(context, Test::local)) cases.push_back({.test = Test::local, .engine = copier, .load = Load::alone});
  for (Case& what : cases) what = with_soak_size(what, context.request);
  return cases;
}

Round soak_shift(const Context& context, std::size_t step) {
  Round round;
  for (const Case& what : own_soak_cases(context)) {
    for (int rank = 0; rank < context.layout.ranks(); ++rank)
      round.tasks.push_back({.what = what, .src = rank, .dst = rank});
  }
  if (!is_soaked(context, Test::p2p)) return round;
  const Case ring = with_soak_size({.test = Test::p2p,
                                    .engine = copy_engines(context.request.backend).front(),
                                    .initiator = Initiator::src,
                                    .route = Route::direct,
                                    .load = Load::together},
                                   context.request);
  for (int node = 0; node < context.layout.nodes(); ++node) {
    const std::vector<int>& ranks = context.layout.on_node(node);
    for (std::size_t from = 0; ranks.size() > 1 && from < ranks.size(); ++from) {
      const std::size_t shift = 1 + step % (ranks.size() - 1);
      Task task{.what = ring, .src = ranks[from], .dst = ranks[(from + shift) % ranks.size()]};
      const PeerLink* link = find_link(context.inventory, task.src, task.dst);
      if (ring.engine == Engine::ce && (link == nullptr || !link->peer_access)) task.what.route = Route::staged;
      round.tasks.push_back(task);
    }
  }
  return round;
}

Round soak_matching(const Context& context, const Matching& pairs, Engine engine) {
  Case what{.test = Test::net, .engine = engine, .load = Load::together, .duplex = true};
  if (engine == Engine::verbs) {
    what.initiator = Initiator::src;
    what.route = Route::direct;
    what.memory = context.request.backend == Source::cpu ? Memory::pinned : Memory::device;
  }
  what = with_soak_size(what, context.request);
  Round round;
  for (const Pair& pair : pairs) {
    for (int rail = 0; rail < context.rails.of(engine).count(); ++rail) {
      if (const std::optional<Task> task = net_task(context, what, pair.a, pair.b, rail))
        round.tasks.insert(round.tasks.end(), {*task, topology::reversed(*task)});
    }
  }
  return round;
}

}  // namespace

Round SoakPlan::round(std::size_t shift, std::size_t matching) const {
  Round both = shifts[shift % shifts.size()];
  const std::vector<Task>& across = matchings[matching % matchings.size()].tasks;
  both.tasks.insert(both.tasks.end(), across.begin(), across.end());
  return both;
}

std::vector<Round> SoakPlan::cycle() const {
  std::vector<Round> rounds;
  for (std::size_t index = 0; index < std::max(shifts.size(), matchings.size()); ++index) {
    for (Task& task : rounds.emplace_back(round(index, index)).tasks) task.round = static_cast<std::int32_t>(index);
  }
  return rounds;
}

SoakPlan plan_soak(const Inventory& inventory, const Request& request) {
  refuse_what_a_soak_lacks(request);
  const Context context = make_context(inventory, request);
  SoakPlan soak;
  const int shifts = is_soaked(context, Test::p2p) ? std::max(context.layout.rails() - 1, 1) : 1;
  for (int step = 0; step < shifts; ++step) soak.shifts.push_back(soak_shift(context, step));
  if (is_soaked(context, Test::net) && context.layout.nodes() > 1) {
    for (const Matching& pairs : node_matchings(context, Engine::verbs)) {
      for (const Engine engine : {Engine::verbs, library_engine(request.backend)})
        soak.matchings.push_back(soak_matching(context, pairs, engine));
    }
    std::erase_if(soak.matchings, [](const Round& round) { return round.tasks.empty(); });
  }
  if (soak.matchings.empty()) soak.matchings.emplace_back();
  if (soak.round(0, 0).tasks.empty()) {
    throw UsageError(fmt::format(
        "nothing to soak with {} on {}: host needs a GPU, p2p two ranks on one node, and net two nodes. Select other "
        "tests, or start more ranks.",
        counted(context.layout.ranks(), "rank"), counted(context.layout.nodes(), "node")));
  }
  return soak;
}

}  // namespace fabricvet::plan
