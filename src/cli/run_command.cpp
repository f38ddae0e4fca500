#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "cli/commands.hpp"
#include "cli/conclusion.hpp"
#include "cli/dry_run.hpp"
#include "cli/gpu_access.hpp"
#include "cli/launch.hpp"
#include "cli/progress.hpp"
#include "cli/provenance.hpp"
#include "input/file.hpp"
#include "model/error.hpp"
#include "mpi/executor.hpp"
#include "probe/switch_map.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

/// For tasks that cannot talk to each other: the first speaks for all.
int refuse_alone(const probe::Launcher& launcher, const std::string& message) {
  if (launcher.rank > 0) return 0;
  complain(message);
  // Lets the others end first. A launcher that kills them because of this exit code would report the signal instead.
  if (launcher.tasks > 1) std::this_thread::sleep_for(std::chrono::seconds(1));
  return kExitUsage;
}

/// One rank's way through `fabricvet run`.
class RunSession {
 public:
  RunSession(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, Words words)
      : job_(&job), options_(&options), environment_(&environment), output_(options.output) {
    run_.provenance = own_provenance("run", words);
    run_.provenance.merge(probe::provenance_of(environment));
    run_.provenance["mpi"] = mpi::Job::library_version();
    if (output_.empty()) output_ = default_output_name(probe::value_of(environment, "SLURM_JOB_ID"));
  }

  /// The exit code, at rank 0. Throws UsageError on all ranks alike.
  int run(GpuAccess* gpus) {
    const bool leading = job_->rank() == 0;
    together(*job_, [&] {
      if (leading) open_files();
    });
    launch_ = std::make_unique<Launch>(*job_, *options_, *environment_, gpus);
    campaign::Sizing sizing;
    together(*job_, [&] {
      if (leading) sizing = prepare();
    });
    if (options_->dry_run) {
      if (leading) write_dry_run(run_.inventory, sizing, std::cout);
      return 0;
    }
    launch_->reserve(sizing.footprint);
    if (leading) return lead(sizing);
    mpi::serve(*job_, launch_->bench());
    return 0;
  }

  /// Saves what has been measured, and ends the job.
  [[noreturn]] void give_up(const RankLost& lost) {
    progress_.clear();
    if (job_->rank() > 1) std::this_thread::sleep_for(std::chrono::seconds(5));  // Rank 1 speaks for the others.
    const bool known = lost.rank() < std::ssize(run_.inventory.ranks);
    complain(fmt::format("rank {}{} {}, so the job ends.", lost.rank(),
                         known ? fmt::format(" ({})", name_of_rank(run_.inventory, lost.rank())) : "", lost.what()));
    if (known && measuring_) save_results(run_, output_);
    mpi::Job::abort(kExitFail);
  }

 private:
  /// Before the launch, so that a mistake in a file costs no set-up.
  void open_files() {
    if (!options_->dry_run) store::require_writable(output_, options_->force);
    standards_ = Standards(options_->standards);
    if (!options_->switch_map.empty()) switch_map_ = input::read_small_file(options_->switch_map);
  }

  void copy_inventory() {
    run_.inventory = launch_->inventory();
    if (!options_->switch_map.empty())
      probe::apply_switch_map(switch_map_, options_->switch_map.string(), run_.inventory);
  }

  /// Holds the options and files against what the launch found.
  campaign::Sizing prepare() {
    plan::Request request = options_->request;
    request.backend = launch_->source();
    run_.source = request.backend;
    run_.suite = request.suite;
    run_.share_gpu = request.share_gpu;
    if (!options_->backend && run_.source == Source::cpu) run_.provenance["backend_note"] = "no NVIDIA GPU was found";
    criteria_ = standards_.apply_to(run_);
    copy_inventory();
    return campaign::fit_memory(run_.inventory, request);
  }

  int lead(const campaign::Sizing& sizing) {
    copy_inventory();  // The warm-up has added to it.
    measuring_ = true;
    mpi::RankExecutor executor(*job_, launch_->bench(), sizing.window);
    const Verdict verdict = campaign::conduct(run_, sizing.request, criteria_, executor,
                                              [&](const campaign::Progress& now) { progress_.show(now); });
    progress_.clear();
    executor.dismiss();
    mention_absent_tests();
    return conclude(run_, sizing.request, verdict, output_);
  }

  void mention_absent_tests() const {
    for (const Test test : options_->request.tests) {
      if (std::none_of(run_.plan.begin(), run_.plan.end(), [&](const Task& task) { return task.what.test == test; })) {
        std::cerr << fmt::format("Note: {} has no case for these ranks and options.\n", name_of(test));
      }
    }
  }

  mpi::Job* job_;
  const RunOptions* options_;
  const probe::Environment* environment_;
  std::filesystem::path output_;
  Standards standards_;
  judge::Criteria criteria_;
  std::string switch_map_;
  Run run_;
  bool measuring_ = false;
  ProgressLine progress_;
  std::unique_ptr<Launch> launch_;
};

/// Only rank 0 ever returns other than 0, and only after MPI has ended: a launcher then passes that code on unchanged.
int run_rank(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, GpuAccess* gpus,
             Words words) {
  RunSession session(job, options, environment, words);
  try {
    int code = 0;
    try {
      code = session.run(gpus);
    } catch (const UsageError& error) {
      if (job.rank() == 0) complain(error.what());
      code = job.rank() == 0 ? kExitUsage : 0;
    }
    job.finish();
    return code;
  } catch (const RankLost& lost) {
    session.give_up(lost);
  } catch (const std::exception& error) {
    complain(fmt::format("internal error at rank {}: {}", job.rank(), error.what()));
    mpi::Job::abort(kExitInternal);
  }
}

}  // namespace

int run_command(Words words) {
  const probe::Environment environment = probe::current_environment();
  const probe::Launcher launcher = probe::detect_launcher(environment);
  RunOptions options;
  std::string mistake;
  try {
    options = parse_run_options(words);
  } catch (const UsageError& error) {
    mistake = error.what();
  }
  if (options.help) {
    if (launcher.rank <= 0) std::cout << *options.help;
    return 0;
  }
  if (!mistake.empty() && launcher.tasks <= 1) return refuse_alone(launcher, mistake);
  if (const auto problem = probe::missing_mpi_plugin(environment)) return refuse_alone(launcher, *problem);

  const std::unique_ptr<GpuAccess> gpus = make_gpu_access(options.request.share_gpu);
  if (launcher.name.empty()) mpi::Job::prepare_to_run_alone();
  mpi::Job job(options.timeout_s);
  if (const auto problem = probe::size_mismatch(launcher, job.size())) mistake = *problem;
  if (mistake.empty()) return run_rank(job, options, environment, gpus.get(), words);
  job.finish();
  return job.rank() == 0 ? refuse_alone(launcher, mistake) : 0;
}

}  // namespace fabricvet::cli
