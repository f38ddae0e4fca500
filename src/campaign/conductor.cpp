#include "campaign/conductor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/plan.hpp"

namespace fabricvet::campaign {

Conductor::Conductor(Run& run, const plan::Request& request, Executor& executor)
    : run_(&run),
      backend_(request.backend),
      executor_(&executor),
      quarantine_(run),
      earlier_s_(std::isfinite(run.duration_s) ? run.duration_s : 0) {
  for (Measurement& row : run.measurements) relate_to_quiet(row);
}

void Conductor::relate_to_quiet(Measurement& row) {
  if (row.task.what.op != Op::pingpong || row.status != Status::ok) return;
  Task ends = row.task;
  ends.what.load = Load::alone;
  ends.round = ends.attempt = 0;
  if (row.task.what.load != Load::congested) {
    quiet_[ends] = {row.time_us, row.p99_us};
  } else if (const auto quiet = quiet_.find(ends); quiet != quiet_.end()) {
    row.slowdown = row.time_us / quiet->second.first;
    row.p99_slowdown = row.p99_us / quiet->second.second;
  }
}

void Conductor::account_for(const Case& what, const RoundTime& time) {
  last_round_s_ = time.total_s();
  if (last_round_s_ == 0) return;
  const std::string step =
      run_->suite == Suite::soak ? "soak" : fmt::format("{} {}", name_of(what.test), name_of(what.engine));
  add_time(run_->time_spent, {Activity::connecting, step, time.connected ? 1 : 0, time.connecting_s});
  add_time(run_->time_spent, {Activity::warming, step, 1, time.warming_s});
  add_time(run_->time_spent, {Activity::sampling, step, 1, time.sampling_s});
  add_time(run_->time_spent, {Activity::verifying, step, 1, time.verifying_s});
}

std::vector<Measurement> Conductor::run(const Round& round) {
  const double began_s = seconds();
  std::vector<Measurement> rows;
  rows.reserve(round.tasks.size());
  Round runnable;
  for (const Task& task : round.tasks) {
    std::string reason = quarantine_.why_skipped(task);
    if (reason.empty()) reason = plan::why_skipped(run_->inventory, backend_, task);
    if (reason.empty()) runnable.tasks.push_back(task);
    rows.push_back(
        {.task = task, .status = reason.empty() ? Status::ok : Status::skipped, .reason = std::move(reason)});
  }
  if (!runnable.tasks.empty()) {
    std::vector<Measurement> measured = executor_->execute(runnable);
    account_for(runnable.tasks.front().what, executor_->take_time());
    std::size_t next = 0;
    for (Measurement& row : rows) {
      if (row.status == Status::ok) row = std::move(measured.at(next++));
    }
  }
  for (Measurement& row : rows) {
    row.elapsed_s = began_s;
    if (row.task.src_port >= 0) {
      row.src_nic = run_->inventory.nics[row.task.src_port].name;
      row.dst_nic = run_->inventory.nics[row.task.dst_port].name;
    }
    relate_to_quiet(row);
    quarantine_.learn(row);
  }
  run_->duration_s = seconds();
  for (Stall stall : executor_->take_stalls()) {
    stall.at_s = std::max(0.0, run_->duration_s + stall.at_s);
    if (run_->stalls.size() < kMostStalls) run_->stalls.push_back(stall);
  }
  return rows;
}

}  // namespace fabricvet::campaign
