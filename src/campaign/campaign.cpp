#include "campaign/campaign.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "campaign/conductor.hpp"
#include "campaign/resume.hpp"
#include "campaign/soak.hpp"
#include "judge/judge.hpp"
#include "plan/estimate.hpp"
#include "plan/narrow.hpp"
#include "plan/plan.hpp"
#include "plan/retest.hpp"

namespace fabricvet::campaign {
namespace {

// A retest that clears a part's worst figures may leave others standing, or raise new suspects with other partners.
constexpr int kMostRetests = 4;
// After a retest this long, as on a lossy link, it pays to ask whether its repeats are still needed.
constexpr double kLongRoundSeconds = 2;

/// False if all of the round's tasks were there already.
bool add_new(const Round& round, std::set<Task>& tasks) {
  const std::size_t before = tasks.size();
  for (Task task : round.tasks) {
    task.round = 0;
    tasks.insert(task);
  }
  return tasks.size() > before;
}

bool has_plan(const Run& run) {
  return std::any_of(run.plan.begin(), run.plan.end(), [](const Task& task) { return task.round >= 0; });
}

class Campaign {
 public:
  Campaign(Run& run, plan::Request request, Executor& executor, const std::function<void(const Progress&)>& report)
      : run_(&run),
        request_(std::move(request)),
        executor_(&executor),
        report_(&report),
        conductor_(run, request_, executor),
        began_s_(conductor_.seconds()) {}

  Verdict conduct(const judge::Criteria& criteria) {
    run_->complete = false;
    if (request_.suite == Suite::soak) {
      if (!conductor_.stop_requested()) scout();
      soak(*run_, request_, conductor_, *executor_, *report_);
      executor_->inspect(run_->inventory);
      return judge::judge(*run_, criteria).verdict;
    }
    int attempt = 1;
    for (const Task& task : run_->plan) attempt = std::max(attempt, task.attempt + 1);
    for (bool whole = has_plan(*run_) ? resume() : start();; ++attempt) {
      executor_->inspect(run_->inventory);
      run_->complete = whole;
      judge::Judgement judgement = judge::judge(*run_, criteria);
      if (!whole || judgement.suspects.empty() || attempt > kMostRetests) return std::move(judgement.verdict);
      std::vector<Round> rounds = plan::retest_rounds(*run_, judgement.suspects, attempt);
      const auto is_set_aside = [&](const Task& task) { return conductor_.quarantine().explains(task); };
      for (Round& round : rounds) std::erase_if(round.tasks, is_set_aside);
      std::erase_if(rounds, [](const Round& round) { return round.tasks.empty(); });
      if (rounds.empty()) return std::move(judgement.verdict);
      run_->complete = false;
      for (Round& round : rounds) add_to_plan(round);
      whole = run_rounds(rounds, [&] {
        return conductor_.last_round_s() > kLongRoundSeconds && judge::judge(*run_, criteria).suspects.empty();
      });
    }
  }

 private:
  // Here and below, false means that a stop was asked for before the end.
  bool start() {
    if (conductor_.stop_requested()) return false;
    scout();
    std::vector<Round> rounds = plan::make_plan(run_->inventory, request_);
    for (Round& round : rounds) add_to_plan(round);
    return run_rounds(rounds);
  }

  bool resume() {
    for (Round& round : plan::stand_in_rounds(*run_, lost_nodes(*run_))) add_to_plan(round);
    // The earlier job may have ended while it was narrowing a failure down. A lost node is explanation enough.
    return run_rounds(missing_rounds(*run_)) && (!run_->losses.empty() || narrow(0));
  }

  /// Finds the speed of the network. Of these rounds only the failures are kept, as round -1.
  void scout() {
    std::vector<Measurement> rows;
    for (Round& round : plan::scouting_rounds(run_->inventory, request_)) {
      for (Task& task : round.tasks) task.round = -1;
      for (Measurement& row : conductor_.run(round)) rows.push_back(std::move(row));
    }
    // A resumed soak has a plan already, which stays in round order.
    auto place = std::find_if(run_->plan.begin(), run_->plan.end(), [](const Task& task) { return task.round >= 0; });
    for (const Measurement& row : rows) {
      if (row.status <= Status::skipped) continue;
      place = run_->plan.insert(place, row.task) + 1;
      run_->measurements.push_back(row);
    }
    plan::learn_from_scouting(rows, request_);
  }

  /// Gives the round the next number.
  void add_to_plan(Round& round) {
    const int number = run_->plan.empty() ? 0 : run_->plan.back().round + 1;
    for (Task& task : round.tasks) task.round = number;
    run_->plan.insert(run_->plan.end(), round.tasks.begin(), round.tasks.end());
  }

  void run_round(const Round& round) {
    progress_.next = round.tasks.front().what;
    progress_.retest = round.tasks.front().attempt > 0;
    (*report_)(progress_);
    for (Measurement& row : conductor_.run(round)) run_->measurements.push_back(std::move(row));
  }

  /// While `is_enough`, a round that only repeats earlier ones leaves the plan. Any other may yet show a fault.
  bool run_rounds(const std::vector<Round>& rounds, const std::function<bool()>& is_enough = {}) {
    double expected_s = expected_so_far_s_;
    const std::vector<RoundTime> times = plan::estimate(run_->inventory, request_, rounds);
    for (const RoundTime& time : times) expected_s += time.total_s();
    std::set<Task> tried;
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      if (conductor_.stop_requested()) return false;
      if (is_enough && !add_new(rounds[i], tried) && is_enough()) {
        std::erase_if(run_->plan, [&](const Task& task) { return task.round == rounds[i].tasks.front().round; });
        expected_s -= times[i].total_s();
        continue;
      }
      // The estimate is scaled by how the rounds so far compared with theirs; the added seconds steady the first
      // guesses.
      const double pace = (conductor_.seconds() - began_s_ + 2) / (expected_so_far_s_ + 2);
      progress_ = {.done = i, .total = rounds.size(), .seconds_left = (expected_s - expected_so_far_s_) * pace};
      const std::size_t first_row = run_->measurements.size();
      run_round(rounds[i]);
      expected_so_far_s_ += times[i].total_s();
      if (!narrow(first_row)) return false;
    }
    return true;
  }

  /// Looks for a failed GPU behind each error of a library, from that row on.
  bool examine_gpus(std::size_t first_row) {
    if (request_.backend == Source::cpu) return true;
    std::set<int> ranks;
    std::optional<Layout> layout;
    for (std::size_t i = first_row; i < run_->measurements.size(); ++i) {
      const Measurement& row = run_->measurements[i];
      if (row.status != Status::error || !is_between_processes(row.task.what.engine)) continue;
      if (!layout) layout.emplace(run_->inventory);
      for (const int rank : layout->members(row.task)) ranks.insert(rank);
      if (row.fault_rank >= 0) ranks.insert(row.fault_rank);
    }
    if (ranks.empty()) return true;
    const std::vector<bool> lost = lost_nodes(*run_);
    std::erase_if(ranks, [&](int rank) { return lost[layout->node_of(rank)]; });
    Round round = plan::examining_gpus(ranks);
    return run_narrowing(round);
  }

  /// Looks for the pair behind each collective that broke down for no known reason, from that row on. A group is looked
  /// into once.
  bool narrow(std::size_t first_row) {
    if (!examine_gpus(first_row)) return false;
    std::vector<Task> failed;
    for (std::size_t i = first_row; i < run_->measurements.size(); ++i) {
      const Task& task = run_->measurements[i].task;
      if (task.what.test != Test::collective || !broke_down(run_->measurements[i])) continue;
      if (!conductor_.quarantine().explains(task) && narrowed_.emplace(task.what.scope, task.group).second) {
        failed.push_back(task);
      }
    }
    if (failed.empty()) return true;
    const auto explained = [&](const Task& task) { return conductor_.quarantine().explains(task); };
    for (Round& round : plan::narrowing_across_nodes(run_->inventory, failed)) {
      if (!run_narrowing(round)) return false;
      if (std::any_of(failed.begin(), failed.end(), explained)) break;
    }
    std::erase_if(failed, explained);
    for (Round& round : plan::narrowing_inside_nodes(run_->inventory, request_.backend, failed)) {
      // A failed pair alone is no reason to stop: one of its ends may fail with others too.
      std::erase_if(round.tasks, [&](const Task& task) {
        return conductor_.quarantine().has_bad_rank(run_->inventory.ranks[task.src].node);
      });
      if (!run_narrowing(round)) return false;
    }
    return true;
  }

  bool run_narrowing(Round& round) {
    std::erase_if(round.tasks, [&](const Task& task) { return conductor_.quarantine().explains(task); });
    if (round.tasks.empty()) return true;
    if (conductor_.stop_requested()) return false;
    add_to_plan(round);
    run_round(round);
    return true;
  }

  Run* run_;
  plan::Request request_;
  Executor* executor_;
  const std::function<void(const Progress&)>* report_;
  Conductor conductor_;
  double began_s_;
  double expected_so_far_s_ = 0;
  Progress progress_;
  std::set<std::pair<Scope, std::int32_t>> narrowed_;
};

}  // namespace

Verdict conduct(Run& run, plan::Request request, const judge::Criteria& criteria, Executor& executor,
                const std::function<void(const Progress&)>& report) {
  // A GPU that has become unusable since the earlier job must be known before the first round.
  if (has_plan(run)) executor.inspect(run.inventory);
  return Campaign(run, std::move(request), executor, report).conduct(criteria);
}

}  // namespace fabricvet::campaign
