#include "judge/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "judge/rules.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// In the whole acceptance suite on GPUs, every host link, pair and NIC that has rows needs one that was judged.
void require_judged_links(const Docket& docket, const std::vector<bool>& judged, Verdict& verdict) {
  const Run& run = docket.run();
  if (run.suite != Suite::acceptance || run.narrowed || run.source == Source::cpu || run.share_gpu) return;
  std::map<std::tuple<Test, int, int>, bool> links;
  std::vector<bool> lost(docket.layout().nodes());
  for (const Loss& loss : run.losses) lost[docket.layout().node_of(loss.rank)] = true;
  const auto is_out = [&](int rank) {
    return rank >= 0 && (lost[docket.layout().node_of(rank)] || !docket.rank(rank).fault.empty());
  };
  for (std::size_t index = 0; index < run.measurements.size(); ++index) {
    const Task& task = docket.task(index);
    if (is_out(task.src) || is_out(task.dst)) continue;  // That has a finding of its own.
    const Test test = task.what.test;
    const bool known = judged[index] || docket.row(index).status > Status::skipped;
    if (test == Test::net) {
      links[{test, task.src, task.src}] |= known && !is_latency(task.what);
      links[{test, task.dst, task.dst}] |= known && !is_latency(task.what);
    } else if (test == Test::host || test == Test::p2p) {
      links[{test, task.src, task.dst}] |= known;
    }
  }
  const auto unjudged = [](const auto& link) { return !link.second; };
  const auto first = std::find_if(links.begin(), links.end(), unjudged);
  if (first == links.end()) return;
  verdict.gaps.push_back(fmt::format("nothing could judge {}, such as {} at {}: give --criteria or --baseline",
                                     counted(std::count_if(first, links.end(), unjudged), "link"),
                                     name_of(std::get<0>(first->first)),
                                     name_of_ranks(docket, {std::get<1>(first->first)})));
}

}  // namespace

void account_for_coverage(const Docket& docket, const std::vector<bool>& judged, Verdict& verdict) {
  const Run& run = docket.run();
  Coverage& coverage = verdict.coverage;
  const auto planned = [](const Task& task) { return task.attempt == 0 && task.round >= 0; };
  for (std::size_t index = 0; index < run.measurements.size(); ++index) {
    const Measurement& row = docket.row(index);
    if (planned(row.task)) ++(row.status == Status::skipped ? coverage.skipped : coverage.measured);
    const bool speed_counts = docket.is_current(index) || (run.share_gpu && row.status == Status::ok);
    if (speed_counts && !judged[index] && planned(row.task)) ++coverage.unjudged;
  }
  coverage.not_run = std::max<std::int64_t>(
      0, std::count_if(run.plan.begin(), run.plan.end(), planned) - coverage.measured - coverage.skipped);
  if (coverage.not_run > 0) {
    verdict.gaps.push_back(fmt::format("{} of the plan did not run", counted(coverage.not_run, "measurement")));
  } else if (!run.complete) {
    verdict.gaps.emplace_back("the run did not reach its end");
  } else if (coverage.measured == 0) {
    verdict.gaps.emplace_back("nothing was measured");
  }
  if (run.complete) require_judged_links(docket, judged, verdict);
}

}  // namespace fabricvet::judge
