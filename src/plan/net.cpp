#include <algorithm>

#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/schedule.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

std::vector<std::string> leaf_names(const Inventory& inventory) {
  std::vector<std::string> names;
  names.reserve(inventory.nodes.size());
  for (const Node& node : inventory.nodes) names.push_back(node.leaf);
  return names;
}

std::vector<Matching> node_matchings(const Job& job) {
  std::vector<Matching> matchings =
      sampled_matchings(leaf_names(job.inventory), job.request.suite == Suite::quick ? 1 : 3);
  std::vector<int> rails(job.layout.nodes());
  for (int rank = 0; rank < job.layout.ranks(); ++rank) ++rails[job.layout.node_of(rank)];
  cover_rails(matchings, rails);
  return matchings;
}

std::vector<Case> net_cases(const Request& request, bool first_matching) {
  const Engine library = library_engine(request.backend);
  Selection meaningful{.ops = {Op::copy}, .engines = {library}, .loads = {Load::together, Load::alone}};
  if (library != Engine::mpi) meaningful.engines.push_back(Engine::mpi);
  const auto choose = [&](std::initializer_list<Selection> defaults) {
    std::vector<Case> cases = choose_cases(Test::net, meaningful, defaults, request.only);
    for (Case& what : cases) {
      if (what.engine == Engine::mpi && request.backend != Source::cpu) what.memory = Memory::pinned;
    }
    return cases;
  };
  if (is_widened(request, Test::net)) return choose({Selection{}});
  if (request.suite == Suite::quick) return choose({Selection{.engines = {library}, .loads = {Load::together}}});
  const Selection usual{.engines = {library}};
  if (!first_matching) return choose({usual});
  return choose({usual, Selection{.engines = {Engine::mpi}, .loads = {Load::together}}});
}

int shared_rails(const Layout& layout, const Pair& pair) {
  return static_cast<int>(std::min(layout.on_node(pair.a).size(), layout.on_node(pair.b).size()));
}

/// One way over `pairs`: one round if the rails run together, else one for each rail.
void add_transfers(std::vector<Round>& rounds, const Job& job, Case what, const Matching& pairs, bool backwards) {
  const bool together = what.load == Load::together;
  for (const std::int64_t bytes : sizes_for(what, job.request, true)) {
    what.bytes = bytes;
    const std::size_t first = rounds.size();
    rounds.resize(first + (together ? 1 : job.layout.rails()));
    for (const Pair& pair : pairs) {
      for (int rail = 0; rail < shared_rails(job.layout, pair); ++rail) {
        Task task{.what = what, .src = job.layout.at(pair.a, rail), .dst = job.layout.at(pair.b, rail)};
        if (backwards) std::swap(task.src, task.dst);
        rounds[first + (together ? 0 : rail)].tasks.push_back(task);
      }
    }
  }
}

void add_matching(std::vector<Round>& rounds, const Job& job, const std::vector<Case>& cases, const Matching& pairs) {
  Matching several_rails;
  Matching one_rail;
  for (const Pair& pair : pairs) (shared_rails(job.layout, pair) > 1 ? several_rails : one_rail).push_back(pair);
  for (const bool backwards : {false, true}) {
    for (const Case& what : cases) {
      add_transfers(rounds, job, what, what.load == Load::together ? several_rails : pairs, backwards);
      // A single rail has no "together". Where a suite has nothing else, it is measured alone instead.
      Case alone = what;
      alone.load = Load::alone;
      if (job.request.only.loads.empty() && std::find(cases.begin(), cases.end(), alone) == cases.end()) {
        add_transfers(rounds, job, alone, one_rail, backwards);
      }
    }
  }
}

}  // namespace

std::vector<Round> net_rounds(const Job& job) {
  std::vector<Round> rounds;
  const std::vector<Matching> matchings = node_matchings(job);
  for (std::size_t i = 0; i < matchings.size(); ++i) {
    add_matching(rounds, job, net_cases(job.request, i == 0), matchings[i]);
  }
  return rounds;
}

Round net_scouting_round(const Job& job) {
  const Case what{.test = Test::net, .engine = library_engine(job.request.backend), .load = Load::alone, .bytes = kMiB};
  const std::vector<Matching> matchings = sampled_matchings(leaf_names(job.inventory), 1);
  Round round;
  for (const Pair& pair : matchings.at(0)) {
    round.tasks.push_back({.what = what, .src = job.layout.at(pair.a, 0), .dst = job.layout.at(pair.b, 0)});
  }
  return round;
}

}  // namespace fabricvet::plan
