#include "campaign/campaign.hpp"

#include <utility>

#include "measure/stopwatch.hpp"
#include "plan/plan.hpp"

namespace fabricvet::campaign {
namespace {

/// One measurement for each task: skipped where the inventory rules it out, else from the executor.
std::vector<Measurement> run_round(const Round& round, const Run& run, Executor& executor) {
  std::vector<Measurement> rows;
  Round runnable;
  for (const Task& task : round.tasks) {
    std::string reason = plan::why_skipped(run.inventory, run.source, task);
    if (reason.empty()) {
      runnable.tasks.push_back(task);
    } else {
      rows.push_back({.task = task, .status = Status::skipped, .reason = std::move(reason)});
    }
  }
  if (runnable.tasks.empty()) return rows;
  for (Measurement& row : executor.execute(runnable)) rows.push_back(std::move(row));
  return rows;
}

/// The speed of the network. Of these rounds only the failures are kept, as round -1.
double scout(Run& run, const plan::Request& request, Executor& executor) {
  std::vector<Measurement> rows;
  for (Round& round : plan::scouting_rounds(run.inventory, request)) {
    for (Task& task : round.tasks) task.round = -1;
    for (Measurement& row : run_round(round, run, executor)) rows.push_back(std::move(row));
  }
  for (const Measurement& row : rows) {
    if (row.status <= Status::skipped) continue;
    run.plan.push_back(row.task);
    run.measurements.push_back(row);
  }
  return plan::scouted_gbps(rows);
}

}  // namespace

void conduct(Run& run, plan::Request request, Executor& executor, const std::function<void(const Progress&)>& report) {
  const measure::Stopwatch clock;
  request.net_gbps = scout(run, request, executor);
  const std::vector<Round> rounds = plan::make_plan(run.inventory, request);
  double expected_s = 0;
  for (const Round& round : rounds) {
    run.plan.insert(run.plan.end(), round.tasks.begin(), round.tasks.end());
    expected_s += plan::estimated_seconds(round, request);
  }
  double expected_so_far_s = 0;
  for (std::size_t i = 0; i < rounds.size(); ++i) {
    const double began_s = clock.seconds();
    // The estimate is scaled by how the rounds so far compared with theirs; the added seconds steady the first guesses.
    const double pace = (began_s + 2) / (expected_so_far_s + 2);
    report({i, rounds.size(), (expected_s - expected_so_far_s) * pace, rounds[i].tasks.front().what});
    for (Measurement& row : run_round(rounds[i], run, executor)) {
      row.elapsed_s = began_s;
      run.measurements.push_back(std::move(row));
    }
    expected_so_far_s += plan::estimated_seconds(rounds[i], request);
    run.duration_s = clock.seconds();
  }
  run.complete = true;
}

}  // namespace fabricvet::campaign
