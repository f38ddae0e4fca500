#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "report/csv.hpp"
#include "report/verdict.hpp"
#include "rig.hpp"

namespace fabricvet::history {
namespace {

/// Up to two faults of any kind, on some of the nodes, with all or part of a suite.
fabricvet::Run random_run(std::mt19937& random) {
  const auto pick = [&](const auto& choices) { return choices.at(random() % choices.size()); };
  Job job{.nodes = 2 + static_cast<int>(random() % 3)};
  for (auto left = random() % 3; left > 0; --left) {
    job.faults += fmt::format(
        "{{part: {}, node: node000{}, gpu: {}, {}}},", pick(words("pcie", "nvlink", "nic")), 1 + random() % job.nodes,
        2 * left + random() % 2,
        pick(words("factor: 0.5", "factor: 0.5, visible: true", "factor: 0.93", "effect: corrupt", "effect: hang")));
  }
  job.request.suite = pick(std::array{Suite::quick, Suite::quick, Suite::acceptance});
  if (random() % 4 == 0) job.request.tests = {pick(std::array{Kind::host, Kind::net})};
  fabricvet::Run run = simulated(job);
  if (random() % 4 == 0) run = elsewhere(std::move(run));
  return random() % 5 == 0 ? as_soak(std::move(run)) : run;
}

std::string all_that_is_told_of(const fabricvet::Run& run) {
  std::ostringstream text;
  report::write_json(run, verdict_on(run), text);
  report::write_csv(run, text);
  return text.str();
}

Input as_file(const fabricvet::Run& run) { return {"merged.h5", {.source = run.source}, run.history}; }

class MergeProperty : public testing::TestWithParam<int> {
 protected:
  std::mt19937 random{static_cast<unsigned>(GetParam())};
  std::vector<fabricvet::Run> runs{random_run(random), random_run(random), random_run(random)};
  std::vector<Input> inputs = day_by_day(runs);
};

TEST_P(MergeProperty, NeitherRepeatsNorOrderNorGroupingMatter) {
  const auto told = [](const std::vector<Input>& some) { return all_that_is_told_of(merge(some, std::nullopt)); };
  EXPECT_TRUE(told({inputs[0], inputs[0]}) == all_that_is_told_of(runs[0]));
  EXPECT_TRUE(told({inputs[0], on_day(0, runs[0])}) == all_that_is_told_of(runs[0])) << "a copy";

  const fabricvet::Run whole = merge(inputs, std::nullopt);
  const std::string expected = all_that_is_told_of(whole);
  EXPECT_TRUE(told({as_file(whole), as_file(whole)}) == expected);
  std::shuffle(inputs.begin(), inputs.end(), random);
  EXPECT_TRUE(told({inputs[2], inputs[1], inputs[0], inputs[1]}) == expected);
  EXPECT_TRUE(told({inputs[0], as_file(merge({inputs[1], inputs[2]}, std::nullopt))}) == expected);
}

TEST_P(MergeProperty, WhatTheLastRunFailsOrNoLaterRunHasStaysFailed) {
  const Verdict whole = verdict_on(merge(inputs, std::nullopt));
  std::set<std::string> seen_later;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Verdict own = verdict_on(*run);
    for (const std::string& node : own.exclude) {
      EXPECT_TRUE(seen_later.contains(node) || std::ranges::count(whole.exclude, node) == 1) << node;
    }
    for (const Node& node : run->inventory.nodes) seen_later.insert(node.name);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, MergeProperty, testing::Range(0, 12));

}  // namespace
}  // namespace fabricvet::history
