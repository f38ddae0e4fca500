#include "plan/plan.hpp"

#include <algorithm>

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
      add_net_rounds(context, cases, out);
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
  const std::vector<Case> cases = chosen_cases(context);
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
  if (inventory.nodes.size() < 2 || !request.sizes.empty()) return {};
  const Context context = make_context(inventory, request);
  for (const Case& what : chosen_cases(context)) {
    const bool crosses = what.test == Test::net || what.scope == Scope::rail || what.scope == Scope::world;
    if (crosses && !is_latency(what)) return {net_scouting_round(context)};
  }
  return {};
}

double scouted_gbps(const std::vector<Measurement>& rows) {
  std::vector<double> rates;
  for (const Measurement& row : rows) {
    if (row.status == Status::ok && row.gbps > 0) rates.push_back(row.gbps);
  }
  return median(std::move(rates));
}

}  // namespace fabricvet::plan
