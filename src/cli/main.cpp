#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/provenance.hpp"
#include "model/error.hpp"

namespace fabricvet::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(Words);
};

constexpr std::array kCommands{
    Command{"run", "Measure this machine or job, under srun, mpirun or alone", run_command},
    Command{"simulate", "Run a suite on a model of a described cluster", simulate_command},
    Command{"import", "Make a results file from logs of nccl-tests, nvbandwidth, the CUDA samples, perftest and OSU",
            import_command},
    Command{"check", "Judge a results file: pass, fail or incomplete, and which parts are faulty", check_command},
    Command{"compare", "Compare NCCL with raw copies, and explain the gap", compare_command},
    Command{"report", "Write a results file as one web page, to read, print and sign", report_command},
    Command{"export", "Print the measurements of a results file", export_command},
    Command{"ticket", "Print what a technician or vendor needs for each failed part", ticket_command},
    Command{"merge", "Join a run, its retests, other jobs and soaks into one results file", merge_command},
    Command{"diff", "Show what was fixed, what is new and what has changed between two results files", diff_command},
    Command{"trend", "Follow each part through many results files, and name those that are getting slower",
            trend_command},
    Command{"cabling", "Audit a fabric's cables from a dump, for consistency or against a plan", cabling_command},
    Command{"list", "List the tests and suites", list_command},
};

std::string usage() {
  std::string text =
      "fabricvet tests the interconnect of a GPU cluster, with one MPI rank for each GPU.\n\n"
      "Usage: fabricvet COMMAND [OPTION...]\n\n";
  for (const Command& command : kCommands) text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  return text +
         "\n'fabricvet COMMAND --help' lists a command's options; 'fabricvet --version' tells how it was built.\n"
         "Exit codes: 0 pass, 2 bad usage, input or launch, 3 fail, 4 incomplete.\n";
}

int dispatch(Words words) {
  if (words.empty()) throw UsageError("name a command. See 'fabricvet --help'.");
  const bool wants_help = words.front() == "--help" || words.front() == "-h" || words.front() == "help";
  if (wants_help && (words.size() == 1 || words.front() != "help")) {
    std::cout << usage();
    return 0;
  }
  if (words.front() == "--version") {
    std::cout << version_text() << '\n';
    return 0;
  }
  std::vector<std::string_view> names;
  names.reserve(kCommands.size());
  for (const Command& command : kCommands) names.push_back(command.name);
  const Command& command = kCommands.at(find_word(words[wants_help ? 1 : 0], names, "command"));
  const std::array<std::string, 1> help{"--help"};
  try {
    return command.run(wants_help ? Words(help) : words.subspan(1));
  } catch (const HelpWanted& text) {
    std::cout << text.what();
    return 0;
  }
}

int exit_code_of(Words words) {
  try {
    const int code = dispatch(words);
    if (std::cout.flush()) return code;
    complain("cannot write to standard output.");
    return code == 0 ? kExitUsage : code;
  } catch (const UsageError& error) {
    complain(error.what());
    return kExitUsage;
  } catch (const std::exception& error) {
    complain(std::string("internal error: ") + error.what());
    return kExitInternal;
  }
}

}  // namespace

void complain(std::string_view message) { std::cerr << fmt::format("fabricvet: {}\n", message); }

}  // namespace fabricvet::cli

int main(int argc, char** argv) {
  const int code = fabricvet::cli::exit_code_of(std::vector<std::string>(argv + 1, argv + argc));
  std::fflush(nullptr);
  // NCCL's threads may still be running, and must not meet the static destructors of CUDA.
  if (argc > 1 && std::string_view(argv[1]) == "run") std::quick_exit(code);
  return code;
}
