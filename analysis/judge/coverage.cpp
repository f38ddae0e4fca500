#include "judge/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "judge/thresholds.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

/// Every host link, pair and NIC that has rows needs one that was judged.
void require_judged_links(const RunIndex& index, const std::vector<bool>& judged, Verdict& verdict) {
  const Run& run = index.run();
  std::map<std::tuple<Test, int, int>, bool> links;
  std::vector<bool> lost(index.layout().nodes());
  for (const Loss& loss : run.losses) lost[index.layout().node_of(loss.rank)] = true;
  const auto is_out = [&](int rank) {
    return rank >= 0 && (lost[index.layout().node_of(rank)] || !index.rank(rank).fault.empty());
  };
  for (std::size_t place = 0; place < run.measurements.size(); ++place) {
    const Task& task = index.task(place);
    if (is_out(task.src) || is_out(task.dst)) continue;  // That has a finding of its own.
    const Test test = task.what.test;
    const bool known = judged[place] || index.row(place).status > Status::skipped;
    if (test == Test::net) {
      if (!topology::went_by_network(index.row(place)) || task.src == task.dst) continue;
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
                                     index.machine().name_of_ranks({std::get<1>(first->first)})));
}

/// Peers cannot show that a network is slow throughout.
void require_network_floor(const RunIndex& index, std::span<const Readings* const> yardsticks, Verdict& verdict) {
  const auto is_by_nccl = [&](std::size_t row) {
    return index.task(row).what.test == Test::net && index.task(row).what.engine == Engine::nccl;
  };
  if (std::none_of(index.figures().begin(), index.figures().end(), is_by_nccl)) return;
  for (const Readings* readings : yardsticks) {
    for (const Reading& reading : *readings) {
      const bool absolute =
          reading.by == Yardstick::floor || reading.by == Yardstick::criteria || reading.by == Yardstick::baseline;
      const Task& task = index.task(reading.row);
      if (absolute && task.what.test == Test::net && task.src != task.dst &&
          topology::went_by_network(index.row(reading.row)))
        return;
    }
  }
  verdict.gaps.emplace_back(
      "no floor is known for this network, so it could be slow throughout: give --criteria or --baseline");
}

/// What the hardware could have run, and a setting or a limit kept from running.
void note_hindrances(const Run& run, Verdict& verdict) {
  const std::string_view mark = kNotTested;
  std::map<std::string, std::pair<int, std::string_view>> by_case;
  for (const Measurement& row : run.measurements) {
    if (row.status != Status::skipped || !row.reason.starts_with(mark)) continue;
    auto& [count, reason] =
        by_case[std::string(row.task.src_port >= 0 ? name_of(row.task.what.engine) : name_of(row.task.what.op))];
    if (count++ == 0) reason = std::string_view(row.reason).substr(mark.size());
  }
  for (const auto& [op, hindered] : by_case)
    verdict.gaps.push_back(
        fmt::format("{} of {} could not be measured: {}", counted(hindered.first, "measurement"), op, hindered.second));
}

}  // namespace

void account_for_coverage(const RunIndex& index, std::span<const Readings* const> yardsticks, Verdict& verdict) {
  const Run& run = index.run();
  std::vector<bool> judged(run.measurements.size());
  std::vector<bool> vouched_for(run.measurements.size());
  for (const Readings* readings : yardsticks) {
    for (const Reading& reading : *readings) {
      judged[reading.row] = true;
      // A floor that only a model's name suggests is too low to accept a link by.
      if (reading.by != Yardstick::floor || reading.warn_below > thresholds::kFloorFail)
        vouched_for[reading.row] = true;
    }
  }
  Coverage& coverage = verdict.coverage;
  const auto planned = [](const Task& task) { return task.attempt == 0 && task.round >= 0; };
  for (std::size_t place = 0; place < run.measurements.size(); ++place) {
    const Measurement& row = index.row(place);
    if (planned(row.task)) ++(row.status == Status::skipped ? coverage.skipped : coverage.measured);
    const bool speed_counts = index.is_current(place) || (run.share_gpu && row.status == Status::ok);
    if (speed_counts && !judged[place] && planned(row.task)) ++coverage.unjudged;
  }
  coverage.not_run = std::max<std::int64_t>(
      0, std::count_if(run.plan.begin(), run.plan.end(), planned) - coverage.measured - coverage.skipped);
  if (coverage.not_run > 0) {
    verdict.gaps.push_back(fmt::format("{} of the plan did not run", counted(coverage.not_run, "measurement")));
  } else if (!run.complete) {
    verdict.gaps.emplace_back("the run did not finish");
  } else if (coverage.measured == 0) {
    verdict.gaps.emplace_back("nothing was measured");
  }
  note_hindrances(run, verdict);
  if (!run.complete || !index.is_whole_acceptance()) return;
  require_judged_links(index, vouched_for, verdict);
  require_network_floor(index, yardsticks, verdict);
}

}  // namespace fabricvet::judge
