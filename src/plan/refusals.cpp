#include "plan/refusals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"

namespace fabricvet::plan {
namespace {

std::string missing_ranks(const Context& context, const Case& what) {
  if (what.test == Test::rack || what.scope == Scope::rack) return "rack needs two nodes of one NVLink domain";
  if (what.test == Test::collective) return "the scope 'rail' needs at least two nodes";
  if (what.engine == Engine::verbs && context.rails.of(Engine::verbs).count() == 0)
    return "verbs needs an RDMA port that is up";
  if (what.load == Load::congested) return "congestion needs at least four nodes";
  if (what.test == Test::net && context.layout.nodes() < 2) return "net needs at least two nodes";
  if (what.test == Test::p2p) return "p2p needs at least two ranks on one node";
  if (what.load == Load::alone)
    return fmt::format("{} of a pair needs at least two ranks on one node", name_of(what.test));
  return fmt::format("{} under the load '{}' needs at least two ranks on one node", name_of(what.test),
                     name_of(what.load));
}

std::vector<Test> tests_of(const Context& context) {
  std::vector<Test> tests = all_values<Test>();
  if (context.request.backend == Source::cpu) std::erase(tests, Test::rack);
  return tests;
}

/// The first option that the test has no value of, if one is to blame by itself.
std::string what_it_lacks(const Context& context, Test test) {
  std::vector<int> numas = context.numas;
  numas.push_back(kNearNuma);
  const std::vector<Case> cases = catalogue(test, context.request.backend, context.threads, numas);
  std::string culprit;
  each_axis([&](const char* option, auto list, auto) {
    if (!culprit.empty()) return;
    Selection one_axis;
    one_axis.*list = context.only.*list;
    const auto fits = [&](const Case& what) { return is_selected(what, one_axis); };
    if (std::none_of(cases.begin(), cases.end(), fits)) culprit = fmt::format("that --{}", option);
  });
  if (cases.empty()) return "this backend";
  return culprit.empty() ? "these values together" : culprit;
}

/// One reason for all the tests that lack the same thing.
std::vector<std::string> missing_cases(const Context& context, const std::vector<Test>& tests) {
  std::map<std::string, std::vector<std::string_view>> lacking;
  for (const Test test : tests) lacking[what_it_lacks(context, test)].push_back(name_of(test));
  std::vector<std::string> reasons;
  for (const auto& [lack, names] : lacking) {
    if (names.size() >= tests_of(context).size()) return {"no test has a case with " + lack};
    reasons.push_back(
        fmt::format("{} {} no case with {}", fmt::join(names, ", "), names.size() == 1 ? "has" : "have", lack));
  }
  return reasons;
}

std::string_view advice(const Context& context, const std::vector<Case>& chosen) {
  if (!chosen.empty()) return "Select other cases, or start more ranks.";
  const auto is_of_cpu = [](Engine engine) { return engine >= Engine::mpi; };
  if (context.request.backend == Source::cpu &&
      !std::all_of(context.only.engines.begin(), context.only.engines.end(), is_of_cpu))
    return "This backend has the engines cpu, mpi and verbs.";
  return "See 'fabricvet list' for each test's values.";
}

}  // namespace

std::string nothing_to_run(const Context& context, const std::vector<Case>& chosen) {
  std::vector<std::string> reasons;
  for (const Case& what : chosen) {
    if (std::string reason = missing_ranks(context, what); !holds(reasons, reason))
      reasons.push_back(std::move(reason));
  }
  std::vector<Test> without_case;
  for (const Test test : chosen.empty() && context.request.tests.empty() ? tests_of(context) : context.request.tests) {
    const auto is_of_test = [&](const Case& what) { return what.test == test; };
    if (std::none_of(chosen.begin(), chosen.end(), is_of_test)) without_case.push_back(test);
  }
  for (std::string& reason : missing_cases(context, without_case)) reasons.push_back(std::move(reason));
  return fmt::format("nothing to run with {} on {} and the {} backend: {}. {}", counted(context.layout.ranks(), "rank"),
                     counted(context.layout.nodes(), "node"), name_of(context.request.backend),
                     fmt::join(reasons, "; "), advice(context, chosen));
}

}  // namespace fabricvet::plan
