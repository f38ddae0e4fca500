#include <fmt/format.h>

#include <chrono>
#include <iostream>
#include <thread>

#include "cli/commands.hpp"
#include "cli/run_session.hpp"
#include "model/error.hpp"
#include "probe/node.hpp"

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

/// Only rank 0 ever returns other than 0, and only after MPI has ended: a launcher then passes that code on unchanged.
int run_rank(mpi::Job& job, const RunOptions& options, const probe::Environment& environment, GpuAccess* gpus,
             Words words, const SettledWords& settled, measure::Stopwatch started) {
  RunSession session(job, options, environment, words, settled, started);
  try {
    int code = 0;
    try {
      code = session.run(gpus);
    } catch (const UsageError& error) {
      if (job.rank() == 0) complain(error.what());
      code = job.rank() == 0 ? kExitUsage : 0;
    }
    job.finish(code);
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
  const measure::Stopwatch started;
  const probe::Environment environment = probe::current_environment();
  const probe::Launcher launcher = probe::detect_launcher(environment);
  RunOptions options;
  SettledWords settled;
  std::string mistake;
  try {
    settled = settle_words(words, probe::value_of(environment, "FABRICVET_DEFAULTS"));
    options = parse_run_options(settled.words);
  } catch (const UsageError& error) {
    mistake = error.what();
  } catch (const HelpWanted&) {
    if (launcher.rank <= 0) throw;
    return 0;
  }
  if (!mistake.empty() && launcher.tasks <= 1) return refuse_alone(launcher, mistake);
  if (const auto problem = probe::missing_mpi_plugin(environment)) return refuse_alone(launcher, *problem);

  const std::unique_ptr<GpuAccess> gpus = make_gpu_access(options, environment);
  probe::raise_open_file_limit();
  if (launcher.name.empty() || (launcher.name == "srun" && launcher.tasks == 1)) mpi::Job::prepare_to_run_alone();
  mpi::Job job(options.timeout_s, options.request.suite == Suite::soak);
  if (const auto problem = probe::size_mismatch(launcher, job.size())) mistake = *problem;
  if (!mistake.empty()) {
    job.finish();
    return job.rank() == 0 ? refuse_alone(launcher, mistake) : 0;
  }
  const int code = run_rank(job, options, environment, gpus.get(), words, settled, started);
  // Last, so that it stands beside the verdict that it qualifies.
  if (const auto warning = probe::unused_allocation(environment); warning && job.size() == 1 && code != kExitUsage) {
    std::cerr << fmt::format("Warning: {}\n", *warning);
  }
  return code;
}

}  // namespace fabricvet::cli
