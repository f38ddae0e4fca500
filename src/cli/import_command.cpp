#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <set>

#include "cli/commands.hpp"
#include "cli/provenance.hpp"
#include "import/import.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

constexpr std::size_t kMostImportLines = 20;

using FileIdentity = std::pair<dev_t, ino_t>;

std::optional<FileIdentity> identity_of(const std::string& path) {
  struct stat status {};
  if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return FileIdentity(status.st_dev, status.st_ino);
}

/// The logs to read, each once however many names it has. None of them is the output.
std::vector<std::string> logs_to_read(std::vector<std::string> named, const std::filesystem::path& output) {
  if (named.empty() && isatty(STDIN_FILENO) != 0) throw UsageError("name the logs: fabricvet import LOG...");
  if (named.empty()) named.emplace_back("-");
  const std::optional<FileIdentity> results = identity_of(("." / output).string());
  std::set<FileIdentity> seen;
  std::vector<std::string> logs;
  for (std::string& path : named) {
    const std::optional<FileIdentity> identity = identity_of(path);
    if (identity && identity == results) {
      throw UsageError(fmt::format("'{}' is one of the logs. Name another results file with -o.", output.string()));
    }
    if (!identity || seen.insert(*identity).second) logs.push_back(std::move(path));
  }
  return logs;
}

std::optional<Op> collective_named(const Arguments& arguments) {
  if (!arguments.has("collective")) return std::nullopt;
  std::string word = arguments.text("collective");
  if (word.ends_with("_perf")) word.resize(word.size() - 5);
  constexpr auto kCollectives = words("all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall",
                                      "alltoallv", "gather", "scatter", "sendrecv", "hypercube");
  return named<Op>(kCollectives.at(find_word(word, kCollectives, "collective")));
}

std::string hosts_of(const Inventory& inventory, const Log& log) {
  if (log.node >= 0) return inventory.nodes.at(log.node).name;
  std::vector<std::string> names;
  for (const Member& member : inventory.members) {
    if (member.group == log.group) names.push_back(inventory.nodes.at(member.node).name);
  }
  const auto count = std::ssize(names);
  const std::string list = compress_hostlist(std::move(names));
  return count == 1 || list.size() <= 60 ? list : counted(count, "node");
}

void print_runs(const Run& run, const std::vector<std::int64_t>& figures) {
  for (std::size_t i = 0; i < std::min(run.logs.size(), kMostImportLines); ++i) {
    const Log& log = run.logs[i];
    std::cout << fmt::format("{}:{}: {}{}{} on {}, {}\n", log.file, log.line, name_of(log.tool),
                             log.version.empty() ? "" : " ", log.version, hosts_of(run.inventory, log),
                             counted(figures[i], "figure"));
  }
  if (run.logs.size() > kMostImportLines)
    std::cout << fmt::format("... and {} more\n", run.logs.size() - kMostImportLines);
}

/// The gravest first.
void print_events(const Run& run) {
  std::vector<LogEvent> events = run.log_events;
  std::stable_sort(events.begin(), events.end(), [](const LogEvent& a, const LogEvent& b) { return a.kind > b.kind; });
  if (!events.empty()) std::cout << '\n';
  for (std::size_t i = 0; i < std::min(events.size(), kMostImportLines); ++i) {
    const LogEvent& event = events[i];
    std::cout << fmt::format("{}:{}: {}: {}\n", run.logs.at(event.log).file, event.line, name_of(event.kind),
                             event.text);
  }
  if (events.size() > kMostImportLines) {
    std::cout << fmt::format("... and {} more in the table log_events\n", events.size() - kMostImportLines);
  }
}

}  // namespace

int import_command(Words words) {
  const Arguments arguments(
      {"import",
       "Make a results file from logs of nccl-tests, nvbandwidth, p2pBandwidthLatencyTest, bandwidthTest,\nperftest "
       "and OSU.\n"
       "A LOG of '-', or none, is standard input.",
       {{"o,output", "FILE.h5", "The results file (default: named by the time)"},
        {"force", "", "Replace the results file if it exists"},
        {"node", "NAME", "The node of runs that name no host (default: from the file's name)"},
        {"collective", "OP", "The collective of nccl-tests logs that do not name theirs, such as all_reduce"}},
       "LOG...",
       true},
      words);
  import::Reader reader({.collective = collective_named(arguments)});
  const std::filesystem::path output = arguments.text("output", default_output_name("imported"));
  const std::vector<std::string> logs = logs_to_read(arguments.operands(), output);
  const store::Claim claim = store::claim(output, arguments.has("force"));

  std::vector<import::LogFile> files;
  for (const std::string& log : logs)
    files.push_back(log == "-" ? reader.read(std::cin, "stdin") : reader.read_file(log));
  import::Results results = import::results_of(std::move(files), std::string(trim(arguments.text("node"))));
  Run& run = results.run;
  run.provenance = own_provenance("import", words);
  try {
    store::write(run, results.measurements, output);
  } catch (const store::WriteError& error) {
    throw UsageError(error.what());
  }

  const std::vector<std::int64_t>& figures = results.figures;
  print_runs(run, figures);
  print_events(run);
  std::cout << fmt::format("\nImported {} from {} on {}. To judge them: fabricvet check {}\n",
                           counted(std::reduce(figures.begin(), figures.end()), "figure"),
                           counted(std::ssize(run.logs), "run"), counted(std::ssize(run.inventory.nodes), "node"),
                           shell_quoted(output.string()));
  return 0;
}

}  // namespace fabricvet::cli
