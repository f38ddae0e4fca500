#include "plan/plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/error.hpp"
#include "model/statistics.hpp"
#include "plan/catalogue.hpp"
#include "plan/families.hpp"
#include "plan/refusals.hpp"
#include "plan/soak.hpp"
#include "plan/suites.hpp"

namespace fabricvet::plan {
namespace {

/// Tests run in the order of their enumeration: what depends on the fewest parts comes first.
void write_rounds(const Context& context, const std::vector<Case>& chosen, RoundWriter out) {
  for (const Test test : all_values<Test>()) {
    std::vector<Case> cases;
    std::vector<Case> pairs;
    for (const Case& what : chosen) {
      if (what.test == test) (is_pair_case(what) ? pairs : cases).push_back(what);
    }
    if (test == Test::net) {
      const auto by_route = [&](Route route) {
        std::vector<Case> some = cases;
        std::erase_if(some, [&](const Case& what) { return what.route != route || what.load == Load::congested; });
        return some;
      };
      // The ladder: verbs inside each NIC, verbs between ports, and then the libraries, which have no route.
      add_loopback_rounds(context, by_route(Route::loopback), out);
      add_net_rounds(context, by_route(Route::direct), out);
      add_net_rounds(context, by_route(Route::none), out);
      std::erase_if(cases, [](const Case& what) { return what.load != Load::congested; });
      add_congestion_rounds(context, cases, out);
    } else if (test == Test::rack) {
      add_rack_rounds(context, cases, out);
    } else if (test == Test::collective) {
      add_collective_rounds(context, cases, out);
    } else {
      add_one_gpu_rounds(context, cases, out);
      add_pair_rounds(context, pairs, out);
    }
  }
}

}  // namespace

std::vector<Round> make_plan(const Inventory& inventory, const Request& request) {
  if (request.suite == Suite::soak) return plan_soak(inventory, request).cycle();
  const Context context = make_context(inventory, request);
  const std::vector<Case> cases = request.cases.empty() ? chosen_cases(context) : request.cases;
  std::vector<Round> rounds;
  write_rounds(context, cases, RoundWriter(nullptr, request.repeat));
  write_rounds(context, cases, RoundWriter(&rounds, request.repeat));
  std::erase_if(rounds, [](const Round& round) { return round.tasks.empty(); });
  if (rounds.empty()) throw UsageError(nothing_to_run(context, cases));

  const std::size_t once = rounds.size();
  rounds.resize(once * request.repeat);
  for (std::size_t index = 0; index < rounds.size(); ++index) {
    if (index >= once) rounds[index] = rounds[index - once];
    for (Task& task : rounds[index].tasks) task.round = static_cast<std::int32_t>(index);
  }
  return rounds;
}

std::vector<Round> scouting_rounds(const Inventory& inventory, const Request& request) {
  if (!request.sizes.empty() || !request.cases.empty()) return {};
  const Context context = make_context(inventory, request);
  std::set<Engine, std::greater<>> engines;  // Verbs first: they find a dead port sooner.
  for (const Case& what : chosen_cases(context)) {
    const bool crosses = what.test == Test::net || what.scope == Scope::rail || what.scope == Scope::world;
    if (crosses && (!is_latency(what) || what.load == Load::congested))
      engines.insert(what.engine == Engine::verbs ? Engine::verbs : library_engine(request.backend));
  }
  std::vector<Round> rounds;
  for (const Engine engine : engines) rounds.push_back(net_scouting_round(context, engine));
  std::erase_if(rounds, [](const Round& round) { return round.tasks.empty(); });
  return rounds;
}

void learn_from_scouting(const std::vector<Measurement>& rows, Request& request) {
  std::map<bool, std::vector<double>> rates;
  for (const Measurement& row : rows) {
    if (row.status == Status::ok && row.gbps > 0) rates[row.task.what.engine == Engine::verbs].push_back(row.gbps);
  }
  request.net_gbps = median(rates[false]);
  request.verbs_gbps = median(rates[true]);
}

}  // namespace fabricvet::plan
