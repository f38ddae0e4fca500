#include "cli/run_session.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "campaign/resume.hpp"
#include "cli/commands.hpp"
#include "cli/conclusion.hpp"
#include "cli/dry_run.hpp"
#include "cli/provenance.hpp"
#include "model/error.hpp"
#include "model/recorded_options.hpp"
#include "mpi/executor.hpp"
#include "report/text.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

RunSession::RunSession(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, Words words,
                       const SettledWords& settled, measure::Stopwatch started)
    : job_(&job),
      options_(&options),
      environment_(&environment),
      since_step_(started),
      output_(options.output),
      set_aside_(settled.note) {
  end_step("mpi");
  run_.provenance = own_provenance("run", words);
  run_.provenance.merge(probe::provenance_of(environment));
  if (!std::ranges::equal(words, settled.words))
    run_.provenance["options"] = own_provenance("run", settled.words)["command"];
  if (environment.contains("FABRICVET_SCRIPT")) run_.provenance["job_script"] = environment.at("FABRICVET_SCRIPT");
  run_.provenance["mpi"] = mpi::Job::library_version();
  if (output_.empty()) output_ = options.resume;
  if (output_.empty()) output_ = default_output_name(probe::value_of(environment, "SLURM_JOB_ID"));
}

void RunSession::end_step(const char* step, Activity activity) {
  start_up_.push_back({activity, step, 1, since_step_.lap()});
}

int RunSession::run(GpuAccess* gpus) {
  const bool leading = job_->rank() == 0;
  if (gpus != nullptr) {
    for (const auto& [name, value] : gpus->users_settings()) run_.provenance["env." + name] = value;
  }
  together(*job_, [&] {
    if (leading) open_files();
  });
  if (resuming() || !options_->retest.empty()) require_same_launch();
  launch_ = std::make_unique<Launch>(*job_, *options_, *environment_, gpus);
  leader_ = job_->broadcast(seat_of(launch_->inventory(), 0));
  if (leading && !resuming()) describe_run();
  launch_->survey();
  end_step("probe");
  launch_->open();
  end_step("gpu");
  campaign::Sizing sizing;
  together(*job_, [&] {
    if (leading) sizing = prepare();
  });
  if (options_->dry_run) {
    job_->leave();
    if (leading) write_dry_run(run_.inventory, sizing, start_up_, std::cout);
    return 0;
  }
  launch_->reserve(sizing.footprint);
  end_step("memory");
  launch_->warm_up();
  end_step("gpu", Activity::warming);
  if (leading) {
    for (const TimeSpent& step : start_up_) add_time(run_.time_spent, step);
    if (!resuming()) copy_inventory();  // The warm-up has added to it.
    if (resuming()) refresh_inventory();
    // The run's clock counts neither a job's set-up nor the time between jobs.
    run_.provenance["measuring_since"] = precise_time();
    if (run_.duration_s > 0) run_.provenance["measured_before_s"] = fmt::to_string(run_.duration_s);
    file_is_ours_ = checkpoint_.emplace(output_).save(run_);
  }
  // What the deputy needs to record the loss of rank 0.
  output_ = job_->broadcast(output_.string());
  file_is_ours_ = job_->broadcast(file_is_ours_);
  leader_ = job_->broadcast(seat_of(launch_->inventory(), 0));
  earlier_losses_ = job_->broadcast(run_.losses.size());
  if (leading) return lead(sizing);
  mpi::serve(*job_, launch_->bench());
  return 0;
}

/// Before the launch, so that a mistake in a file costs no set-up.
void RunSession::open_files() {
  std::error_code absent;
  const bool in_place = resuming() && std::filesystem::equivalent(output_, options_->resume, absent);
  // Before a file is read to be resumed, since its own job may still be adding to it.
  if (resuming() && !store::read_head(options_->resume).history.empty()) {
    throw UsageError(
        fmt::format("{} is a merged file, which cannot be resumed. To test what it leaves open, use --retest.",
                    options_->resume.string()));
  }
  if (std::filesystem::equivalent(output_, options_->retest, absent)) {
    throw UsageError(
        fmt::format("the retest would replace its input '{}'. Name another file with -o.", options_->retest.string()));
  }
  if (!options_->dry_run) claim_ = store::claim(output_, options_->force || in_place);
  if (resuming()) {
    const std::string command = run_.provenance["command"];
    const std::string now = run_.provenance["started_precisely"];
    run_ = store::read(options_->resume);
    run_.provenance["last_resumed"] = now;
    run_.provenance["resumed"] += (run_.provenance["resumed"].empty() ? "" : "; ") + command;
    run_.complete = false;
  }
  standards_ = Standards(options_->standards);
  topology_ = TopologyFile(options_->topology);
  const bool has_plan = std::ranges::any_of(run_.plan, [](const Task& task) { return task.round >= 0; });
  if (!options_->retest.empty() && !has_plan) open_earlier_run();
  if (!set_aside_.empty()) std::cerr << fmt::format("Note: {}\n", report::printable(set_aside_));
}

void RunSession::open_earlier_run() {
  Run earlier = store::read(options_->retest);
  if (earlier.source != Source::cuda && earlier.source != Source::cpu) {
    throw UsageError(fmt::format("{} holds {} figures, and only a run that fabricvet has measured can be retested.",
                                 options_->retest.string(), name_of(earlier.source)));
  }
  const judge::Criteria criteria = standards_.apply_to(earlier);
  earlier_.emplace(earlier, criteria, options_->retest, options_->request.suite == Suite::soak);
}

/// Each rank has looked in the earlier file for the options that it needs before MPI starts.
void RunSession::require_same_launch() {
  const std::string own = fmt::format("{} {} {} {}", options_->timeout_s, options_->request.share_gpu,
                                      options_->request.suite == Suite::soak, options_->nics);
  const std::string leaders = job_->broadcast(own);
  together(*job_, [&] {
    if (own == leaders) return;
    throw UsageError(fmt::format(
        "rank {} cannot take its options from {}. Put that where every node can read it, or repeat its options.",
        job_->rank(), (resuming() ? options_->resume : options_->retest).string()));
  });
}

void RunSession::begin_retest(plan::Request& request) {
  if (!earlier_) return;
  earlier_->hand_down(run_);
  earlier_->narrow(run_.inventory, request);
  if (const std::string text = earlier_->shortcomings_of(run_.inventory); !text.empty())
    std::cerr << fmt::format("Note: {}\n", report::printable(text));
}

void RunSession::describe_run() {
  const plan::Request& request = options_->request;
  run_.source = launch_->source();
  run_.suite = request.suite;
  run_.share_gpu = request.share_gpu;
  run_.narrowing = narrowing_options(recorded_words(run_));
  run_.narrowed = !run_.narrowing.empty();
  run_.every_case = run_.narrowed && request.tests.empty() && request.only == plan::Selection{};
  if (!options_->backend && run_.source == Source::cpu) run_.provenance["backend_note"] = "no NVIDIA GPU was found";
}

void RunSession::copy_inventory() {
  run_.inventory = launch_->inventory();
  topology_.apply_to(run_.inventory);
  if (earlier_) earlier_->hand_down_fabric(run_.inventory);
}

void RunSession::refresh_inventory() {
  if (run_.plan.empty()) campaign::refresh_inventory(run_, launch_->inventory());
  topology_.apply_to(run_.inventory);
}

/// Holds the options and files against what the launch found.
campaign::Sizing RunSession::prepare() {
  plan::Request request = options_->request;
  request.backend = launch_->source();
  if (!resuming()) {
    copy_inventory();
    begin_retest(request);
    criteria_ = standards_.apply_to(run_);
    return campaign::fit_memory(run_.inventory, request);
  }
  if (run_.source != request.backend || run_.share_gpu != request.share_gpu) {
    throw UsageError(fmt::format("{} holds a {} run{}, which this job cannot resume.", options_->resume.string(),
                                 name_of(run_.source), run_.share_gpu ? " with --share-gpu" : ""));
  }
  campaign::require_resumable(run_, launch_->inventory());
  refresh_inventory();
  request.suite = run_.suite;
  begin_retest(request);
  criteria_ = standards_.apply_to(run_);
  campaign::Sizing sizing = campaign::fit_memory(run_.inventory, request);
  sizing.footprint =
      larger_of(sizing.footprint, campaign::footprint_to_resume(run_, launch_->inventory(), sizing.window));
  return sizing;
}

int RunSession::lead(const campaign::Sizing& sizing) {
  // A launcher's SIGTERM may be followed by SIGKILL before the round is over.
  job_->on_first_signal([this] { checkpoint_->save(run_); });
  mpi::RankExecutor ranks(*job_, launch_->bench(), sizing.window);
  std::optional<campaign::ResumedExecutor> resumed;
  Executor& executor = resuming() ? static_cast<Executor&>(resumed.emplace(run_, launch_->inventory(), ranks)) : ranks;
  bool plan_is_saved = false;
  const Verdict verdict =
      campaign::conduct(run_, sizing.request, criteria_, executor, [&](const campaign::Progress& now) {
        progress_.show(now);
        if (std::exchange(plan_is_saved, true)) {
          checkpoint_->save_if_due(run_);
        } else {
          checkpoint_->save(run_);
        }
      });
  job_->on_first_signal({});
  progress_.clear();
  ranks.dismiss();
  // Before anything is printed: a pager may block that for any length of time, and must not look like a lost rank.
  job_->leave();
  if (run_.complete) mention_absent_tests();
  const int code = conclude(run_, sizing.request, verdict, output_);
  if (!run_.complete)
    std::cerr << fmt::format("Stopped by a signal. To continue, add: --resume {}\n", shell_quoted(output_.string()));
  return code;
}

void RunSession::mention_absent_tests() const {
  for (const Test test : options_->request.tests) {
    if (std::none_of(run_.plan.begin(), run_.plan.end(), [&](const Task& task) { return task.what.test == test; })) {
      std::cerr << fmt::format("Note: {} has no case for these ranks and options.\n", name_of(test));
    }
  }
  // Such as nccl beside --initiator, which it does not have.
  for (const Engine engine : options_->request.only.engines) {
    if (std::none_of(run_.plan.begin(), run_.plan.end(),
                     [&](const Task& task) { return task.what.engine == engine; })) {
      std::cerr << fmt::format("Note: the engine {} has no case for these ranks and options.\n", name_of(engine));
    }
  }
}

void RunSession::give_up(const RankLost& lost) {
  progress_.clear();
  const bool leading = job_->rank() == 0;
  const std::vector<Seat> seats =
      leading ? seats_to_blame(launch_ ? launch_->inventory() : Inventory{}, lost.ranks()) : std::vector{leader_};
  const std::string reason = leading && seats.front().rank == 0 ? "was cut off from most other nodes" : lost.what();
  // Rank 0 knows its file's name and the nodes even during set-up, and a file that names the loss lets the job go on.
  bool record = leading ? launch_ != nullptr && !options_->dry_run : file_is_ours_;
  try {
    if (record && !leading) {
      store::take_over(output_);  // A launcher wakes a stopped rank 0 before it ends it.
      run_ = store::read(output_);
    }
    if (record && leading && !checkpoint_ && !resuming()) run_.inventory = launch_->inventory();
  } catch (const UsageError& error) {
    complain(error.what());
    record = false;
  }
  // If rank 0 has recorded a loss, it has ended the job itself, and could not reach this rank to say so.
  if (leading || run_.losses.size() <= earlier_losses_) {
    complain(loss_message(seats, reason, job_->round()));
    if (record) record_losses(run_, seats, reason, job_->round());
    if (record) save_results(run_, output_);
  }
  claim_.reset();
  job_->abort_after_loss(kExitFail);
}

}  // namespace fabricvet::cli
