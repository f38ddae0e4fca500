#include "cli/retest_advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "model/hostlist.hpp"
#include "report/slurm.hpp"
#include "report/text.hpp"

namespace fabricvet::cli {
namespace {

constexpr double kScriptsSoakSeconds = 3600;
constexpr double kSpareMinutes = 30;

std::string recorded(const Run& run, const char* key) {
  const auto found = run.provenance.find(key);
  return found == run.provenance.end() ? "" : found->second;
}

/// The script that made the run, or its neighbour. That for containers takes either kind of job.
std::filesystem::path script_for(const Run& run, const char* name) {
  std::filesystem::path used = recorded(run, "job_script");
  if (used.filename() == "container.sbatch") return used;
  return (used.empty() ? "jobs" : used.parent_path()) / name;
}

std::string sbatch_for(const Run& run, const std::vector<std::string>& nodes) {
  const std::set<std::string> chosen(nodes.begin(), nodes.end());
  std::map<int, int> ranks_on;
  int ranks = 0;
  for (const Rank& rank : run.inventory.ranks) {
    if (chosen.contains(run.inventory.nodes[rank.node].name)) ranks = std::max(ranks, ++ranks_on[rank.node]);
  }
  std::string gpus = recorded(run, "env.SLURM_GPUS_PER_NODE");
  if (gpus.empty()) gpus = std::to_string(run.source == Source::cpu ? 0 : run.share_gpu ? 1 : ranks);
  return fmt::format("sbatch {} --gpus-per-node={} --ntasks-per-node={}", report::slurm_options_for(run, nodes),
                     shell_quoted(gpus), ranks);
}

std::string as_word(const std::filesystem::path& path) {
  return shell_quoted(path.string().starts_with('-') ? "./" + path.string() : path.string());
}

/// A results file that does not exist yet, beside that one.
std::string new_file(const std::filesystem::path& beside, const std::string& stem) {
  std::filesystem::path path = beside.parent_path() / (stem + ".h5");
  std::error_code unreadable;
  for (int number = 2; std::filesystem::exists(path, unreadable); ++number)
    path.replace_filename(fmt::format("{}-{}.h5", stem, number));
  return as_word(path);
}

}  // namespace

void write_next_jobs(const Run& run, const Verdict& verdict, const std::filesystem::path& file, std::ostream& out,
                     const std::string& options) {
  // Commands are never wrapped, so that they can be pasted.
  const auto write = [&](std::string_view purpose, const std::string& command) {
    out << fmt::format("{}{}:\n  {}\n", purpose,
                       run.source == Source::simulated ? " (if this run were not SIMULATED)" : "",
                       report::printable(command));
  };
  if (!run.retest_of.empty()) {
    write("A retest covers only its own nodes and cases. To merge it with the earlier run",
          fmt::format("fabricvet merge {} {} -o {}", as_word(run.retest_of), as_word(file), new_file(file, "all")));
    return;
  }
  if (verdict.decision == Decision::pass) return;
  const Retest& retest = verdict.retest;
  if (!retest.owed.empty() && !retest.cases.empty()) {
    std::vector<std::string> nodes = retest.partners;
    for (const auto& [node, tests] : retest.owed) nodes.push_back(node);
    write(
        retest.partners.empty() ? "After the repairs, to test them again"
                                : "After the repairs, to test them again with healthy nodes",
        fmt::format("{} {} --retest {}{} -o {}", sbatch_for(run, nodes), as_word(script_for(run, "acceptance.sbatch")),
                    as_word(file), options, new_file(file, file.stem().string() + "-retest")));
  }
  if (retest.to_soak.empty()) return;
  const double seconds = std::ceil(std::fmax(retest.soak_s, kScriptsSoakSeconds));
  write("For what only a soak can clear",
        fmt::format("{} --time={:.0f} {} --retest {}{} --suite soak --duration {:.0f}s -o {}",
                    sbatch_for(run, retest.to_soak), std::ceil(seconds / 60) + kSpareMinutes,
                    as_word(script_for(run, "soak.sbatch")), as_word(file), options, seconds,
                    new_file(file, file.stem().string() + "-soak")));
}

}  // namespace fabricvet::cli
