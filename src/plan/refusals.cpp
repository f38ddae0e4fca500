#include "plan/refusals.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"

namespace fabricvet::plan {
namespace {

std::string missing_ranks(const Job& job, const Case& what) {
  if (what.test == Test::collective) return "the scope 'rail' needs at least two nodes";
  if (what.test == Test::net && job.layout.nodes() < 2) return "net needs at least two nodes";
  if (what.test == Test::p2p) return "p2p needs at least two ranks on one node";
  if (what.load == Load::alone)
    return fmt::format("{} of a pair needs at least two ranks on one node", name_of(what.test));
  return fmt::format("{} under the load '{}' needs at least two ranks on one node", name_of(what.test),
                     name_of(what.load));
}

/// Names the first option that the test has no value of, if one is to blame by itself.
std::string missing_case(const Job& job, Test test) {
  std::vector<int> numas = job.numas;
  numas.push_back(kNearNuma);
  const std::vector<Case> cases = catalogue(test, job.request.backend, job.threads, numas);
  std::string culprit;
  each_axis([&](const char* option, auto list, auto member) {
    if (!culprit.empty() || (job.only.*list).empty()) return;
    const auto fits = [&](const Case& what) { return holds(job.only.*list, what.*member); };
    if (std::none_of(cases.begin(), cases.end(), fits)) culprit = fmt::format("that --{}", option);
  });
  return fmt::format("{} has no case with {}", name_of(test), culprit.empty() ? "these values together" : culprit);
}

}  // namespace

std::string nothing_to_run(const Job& job, const std::vector<Case>& chosen) {
  std::vector<std::string> reasons;
  for (const Case& what : chosen) {
    if (std::string reason = missing_ranks(job, what); !holds(reasons, reason)) reasons.push_back(std::move(reason));
  }
  for (const Test test : chosen.empty() && job.request.tests.empty() ? all_values<Test>() : job.request.tests) {
    const auto is_of_test = [&](const Case& what) { return what.test == test; };
    if (std::none_of(chosen.begin(), chosen.end(), is_of_test)) reasons.push_back(missing_case(job, test));
  }
  return fmt::format(
      "nothing to run with {} on {} and the {} backend: {}. {}", counted(job.layout.ranks(), "rank"),
      counted(job.layout.nodes(), "node"), name_of(job.request.backend), fmt::join(reasons, "; "),
      chosen.empty() ? "See 'fabricvet list' for each test's values." : "Select other cases, or start more ranks.");
}

}  // namespace fabricvet::plan
