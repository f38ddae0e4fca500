#pragma once

// Runs of a simulated cluster, as files that are held in memory.

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <set>

#include "campaign/campaign.hpp"
#include "campaign/retest.hpp"
#include "history/merge.hpp"
#include "judge/judge.hpp"
#include "sim/cluster.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::history {

using Kind = fabricvet::Test;

inline judge::Criteria terms_of(const Run& run) { return judge::parse_criteria(run.criteria, "criteria"); }
inline Verdict verdict_on(const Run& run) { return judge::judge(run, terms_of(run)).verdict; }

struct Job {
  std::string faults;  ///< YAML mappings.
  int nodes = 4;       ///< The first so many.
  plan::Request request;
  std::string criteria;
  const Run* retest = nullptr;
  std::string more;  ///< Of the cluster's description.
  std::string type = "hgx-h100";
};

inline Run simulated(Job job) {
  sim::Simulator simulator{sim::parse_cluster(
      fmt::format("node_type: {}\nnodes: {}\nseed: 1\nfaults: [{}]\n{}", job.type, job.nodes, job.faults, job.more),
      "cluster")};
  Run run{.source = Source::simulated,
          .suite = job.request.suite,
          .narrowed = !job.request.tests.empty() || !job.request.sizes.empty(),
          .criteria = job.criteria,
          .inventory = simulator.inventory()};
  if (job.retest != nullptr) {
    const campaign::EarlierRun earlier(*job.retest, terms_of(*job.retest), "earlier.h5", false);
    earlier.hand_down(run);
    earlier.narrow(run.inventory, job.request);
  }
  campaign::conduct(run, job.request, terms_of(run), simulator, [](const campaign::Progress&) {});
  return run;
}

/// The simulator has no soak, so its suite stands in for one.
inline Run as_soak(Run run, double seconds = 3600) {
  run.suite = Suite::soak;
  run.duration_s = run.soak_s = seconds;
  std::erase_if(run.measurements, [](const Measurement& row) { return row.task.what.test == Kind::collective; });
  std::erase_if(run.plan, [](const Task& task) { return task.what.test == Kind::collective; });
  return run;
}

/// Other nodes, with parts of their own.
inline Run elsewhere(Run run) {
  for (Node& node : run.inventory.nodes) node.name = "other-" + node.name;
  for (Rank& rank : run.inventory.ranks) rank.uuid += "-other";
  return run;
}

inline Input on_day(int day, Run run) {
  const auto held = std::make_shared<Run>(std::move(run));
  const std::string began = fmt::format("2025-{:03}", day);
  const PastRun past{.file = fmt::format("day{}.h5", day),
                     .id = began,
                     .began = began,
                     .last_began = began,
                     .suite = std::string(name_of(held->suite)),
                     .path = fmt::to_string(fmt::ptr(held.get())),
                     .read = [held] { return *held; }};
  return {past.file, {.source = held->source, .criteria = held->criteria}, {past}};
}

inline std::vector<Input> day_by_day(const std::vector<Run>& runs) {
  std::vector<Input> inputs;
  for (const Run& run : runs) inputs.push_back(on_day(static_cast<int>(inputs.size()), run));
  return inputs;
}

inline Run merged(const std::vector<Run>& runs) { return merge(day_by_day(runs), std::nullopt); }

/// The decision, and the code and nodes of each failure.
inline std::string outcome_of(const Run& run) {
  const Verdict verdict = verdict_on(run);
  std::set<std::string> failures;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::fail)
      failures.insert(" " + finding.code + (finding.nodes.empty() ? "" : "@" + finding.nodes.front()));
  }
  std::string text(name_of(verdict.decision));
  for (const std::string& failure : failures) text += failure;
  return text;
}

inline std::string account_of(const Run& run) {
  const Verdict verdict = verdict_on(run);
  std::string text;
  for (const Finding& finding : verdict.findings) {
    text += fmt::format("{} {}\n", finding.code, finding.summary);
    for (const std::string& line : finding.evidence) text += "  " + line + "\n";
  }
  for (const std::string& gap : verdict.gaps) text += gap + "\n";
  return text;
}

inline const Run& healthy() {
  static const Run run = simulated({});
  return run;
}

inline constexpr const char* kSlowNic = "{part: nic, node: node0001, gpu: 3, factor: 0.5}";

inline const Run& with_slow_nic() {
  static const Run run = simulated({kSlowNic});
  return run;
}

}  // namespace fabricvet::history

#define EXPECT_OUTCOME(run, expected)                              \
  do {                                                             \
    const auto& judged = (run);                                    \
    EXPECT_EQ(outcome_of(judged), expected) << account_of(judged); \
  } while (false)
