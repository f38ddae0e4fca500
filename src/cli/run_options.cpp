#include "cli/run_options.hpp"

#include "model/error.hpp"

namespace fabricvet::cli {
namespace {

Syntax run_syntax() {
  return {"run",
          "Measure the interconnect, with one MPI rank for each GPU. Start it with srun, with mpirun, or alone.",
          {{"suite", "S", "quick, or acceptance (the default)"},
           {"tests", "T,...", "Only these tests, each in more variants; see 'fabricvet list'"},
           {"backend", "B", "auto (the default), cuda or cpu"},
           {"sizes", "SIZES", "64M, a list such as 4K,1M, or a range such as 8:1G, which doubles"},
           {"o,output", "FILE.h5", "The results file (default: named by the time and the Slurm job)"},
           {"force", "", "Replace the results file if it exists"},
           {"timeout", "SECONDS", "How long a round or set-up may make no progress (default 60)"},
           {"share-gpu", "", "Let ranks share a GPU: checks function, not speed"},
           {"dry-run", "", "Print the rounds, memory and estimated time, and measure nothing"}}};
}

std::optional<Source> parse_backend(const std::string& word) {
  constexpr auto kChoices = words("auto", "cuda", "cpu");
  return named<Source>(kChoices.at(find_word(word, kChoices, "backend")));
}

}  // namespace

RunOptions parse_run_options(Words words) {
  const Arguments arguments(run_syntax(), words);
  RunOptions options;
  options.help = arguments.help();
  options.request.suite = parse_name<Suite>(arguments.text("suite", "acceptance"), "suite");
  options.request.tests = arguments.list<Test>("tests", "test");
  if (arguments.has("sizes")) options.request.sizes = parse_sizes(arguments.text("sizes"));
  options.request.share_gpu = arguments.has("share-gpu");
  options.backend = parse_backend(arguments.text("backend", "auto"));
  options.output = arguments.text("output");
  options.force = arguments.has("force");
  options.dry_run = arguments.has("dry-run");
  if (arguments.has("timeout")) options.timeout_s = parse_seconds(arguments.text("timeout"));
  if (options.timeout_s < 1) throw UsageError("--timeout must be at least 1 second.");
  return options;
}

}  // namespace fabricvet::cli
