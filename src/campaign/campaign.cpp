#include "campaign/campaign.hpp"

#include <utility>

#include "judge/judge.hpp"
#include "measure/stopwatch.hpp"
#include "plan/plan.hpp"
#include "plan/retest.hpp"

namespace fabricvet::campaign {
namespace {

// A retest that clears a part's worst figures may leave others standing, or raise new suspects with other partners.
constexpr int kMostRetests = 4;

class Campaign {
 public:
  Campaign(Run& run, plan::Request request, Executor& executor, const std::function<void(const Progress&)>& report)
      : run_(&run), request_(std::move(request)), executor_(&executor), report_(&report) {}

  Verdict conduct(const judge::Criteria& criteria) {
    request_.net_gbps = scout();
    run_rounds(plan::make_plan(run_->inventory, request_));
    for (int attempt = 1;; ++attempt) {
      executor_->inspect(run_->inventory);
      run_->complete = true;
      judge::Judgement judgement = judge::judge(*run_, criteria);
      if (judgement.suspects.empty() || attempt > kMostRetests) return std::move(judgement.verdict);
      // A few figures confirm a fault. Where they did not, the next attempt looks at many more.
      const std::size_t each = attempt == 1 ? 2 : std::size_t{4} << (2 * attempt);
      const std::vector<Round> rounds = plan::retest_rounds(*run_, judgement.suspects, each, attempt);
      if (rounds.empty()) return std::move(judgement.verdict);
      run_->complete = false;
      run_rounds(rounds);
    }
  }

 private:
  /// One measurement for each task: skipped where the inventory rules it out, else from the executor.
  std::vector<Measurement> run_round(const Round& round) {
    const double began_s = clock_.seconds();
    std::vector<Measurement> rows;
    Round runnable;
    for (const Task& task : round.tasks) {
      std::string reason = plan::why_skipped(run_->inventory, request_.backend, task);
      if (reason.empty()) {
        runnable.tasks.push_back(task);
      } else {
        rows.push_back({.task = task, .status = Status::skipped, .reason = std::move(reason)});
      }
    }
    if (!runnable.tasks.empty()) {
      for (Measurement& row : executor_->execute(runnable)) rows.push_back(std::move(row));
    }
    for (Measurement& row : rows) row.elapsed_s = began_s;
    run_->duration_s = clock_.seconds();
    return rows;
  }

  /// The speed of the network. Of these rounds only the failures are kept, as round -1.
  double scout() {
    std::vector<Measurement> rows;
    for (Round& round : plan::scouting_rounds(run_->inventory, request_)) {
      for (Task& task : round.tasks) task.round = -1;
      for (Measurement& row : run_round(round)) rows.push_back(std::move(row));
    }
    for (const Measurement& row : rows) {
      if (row.status <= Status::skipped) continue;
      run_->plan.push_back(row.task);
      run_->measurements.push_back(row);
    }
    return plan::scouted_gbps(rows);
  }

  void run_rounds(const std::vector<Round>& rounds) {
    double expected_s = expected_so_far_s_;
    for (const Round& round : rounds) {
      run_->plan.insert(run_->plan.end(), round.tasks.begin(), round.tasks.end());
      expected_s += plan::estimated_seconds(round, request_);
    }
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      // The estimate is scaled by how the rounds so far compared with theirs; the added seconds steady the first
      // guesses.
      const double pace = (clock_.seconds() + 2) / (expected_so_far_s_ + 2);
      const Task& first = rounds[i].tasks.front();
      (*report_)({i, rounds.size(), (expected_s - expected_so_far_s_) * pace, first.what, first.attempt > 0});
      for (Measurement& row : run_round(rounds[i])) run_->measurements.push_back(std::move(row));
      expected_so_far_s_ += plan::estimated_seconds(rounds[i], request_);
    }
  }

  Run* run_;
  plan::Request request_;
  Executor* executor_;
  const std::function<void(const Progress&)>* report_;
  measure::Stopwatch clock_;
  double expected_so_far_s_ = 0;
};

}  // namespace

Verdict conduct(Run& run, plan::Request request, const judge::Criteria& criteria, Executor& executor,
                const std::function<void(const Progress&)>& report) {
  return Campaign(run, std::move(request), executor, report).conduct(criteria);
}

}  // namespace fabricvet::campaign
