#include "plan/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "model/statistics.hpp"
#include "plan/families.hpp"

namespace fabricvet::plan {
namespace {

struct Family {
  Test test;
  std::vector<Round> (*rounds)(const Job&);
};

/// In running order: what depends on the fewest parts comes first.
constexpr std::array kFamilies{Family{Test::host, host_rounds}, Family{Test::local, local_rounds},
                               Family{Test::p2p, p2p_rounds}, Family{Test::net, net_rounds},
                               Family{Test::collective, collective_rounds}};

bool is_wanted(const Job& job, Test test) {
  const std::vector<Test>& named = job.request.tests;
  if (!named.empty()) return std::find(named.begin(), named.end(), test) != named.end();
  return job.request.suite != Suite::quick || test != Test::local || job.layout.ranks() == 1;
}

void require_known_tests(const Request& request) {
  std::vector<std::string_view> known;
  known.reserve(kFamilies.size());
  for (const Family& family : kFamilies) known.push_back(name_of(family.test));
  for (const Test test : request.tests) {
    if (std::find(known.begin(), known.end(), name_of(test)) != known.end()) continue;
    throw UsageError(
        fmt::format("the test '{}' cannot be run. Choose from: {}.", name_of(test), fmt::join(known, ", ")));
  }
}

std::string why_empty(const Job& job, Test test) {
  if (test == Test::p2p && job.layout.rails() < 2) return "p2p needs at least two ranks on one node";
  if (test == Test::net && job.layout.nodes() < 2) return "net needs at least two nodes";
  const std::vector<Load>& loads = job.request.only.loads;
  if ((test == Test::host || test == Test::net) && job.layout.rails() < 2 && loads == std::vector{Load::together}) {
    return fmt::format("{} under the load 'together' needs at least two ranks on one node", name_of(test));
  }
  return fmt::format("{} has no case that matches the selection", name_of(test));
}

std::string nothing_to_run(const Job& job) {
  std::vector<std::string> reasons;
  for (const Family& family : kFamilies) {
    if (is_wanted(job, family.test)) reasons.push_back(why_empty(job, family.test));
  }
  return fmt::format("nothing to run with {} on {} and the {} backend: {}. Select other cases, or start more ranks.",
                     counted(job.layout.ranks(), "rank"), counted(job.layout.nodes(), "node"),
                     name_of(job.request.backend), fmt::join(reasons, "; "));
}

std::vector<Round> wanted_rounds(const Job& job) {
  std::vector<Round> rounds;
  for (const Family& family : kFamilies) {
    if (!is_wanted(job, family.test)) continue;
    for (Round& round : family.rounds(job)) {
      if (round.tasks.empty()) continue;
      for (Task& task : round.tasks) task.round = static_cast<std::int32_t>(rounds.size());
      rounds.push_back(std::move(round));
    }
  }
  return rounds;
}

}  // namespace

std::vector<Round> make_plan(const Inventory& inventory, const Request& request) {
  require_known_tests(request);
  const Job job{inventory, request, Layout(inventory)};
  std::vector<Round> rounds = wanted_rounds(job);
  if (rounds.empty()) throw UsageError(nothing_to_run(job));
  return rounds;
}

std::vector<Round> scouting_rounds(const Inventory& inventory, const Request& request) {
  if (inventory.nodes.size() < 2 || !request.sizes.empty()) return {};
  const Job job{inventory, request, Layout(inventory)};
  for (const Round& round : wanted_rounds(job)) {
    if (job.layout.crosses_nodes(round.tasks.front())) return {net_scouting_round(job)};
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
