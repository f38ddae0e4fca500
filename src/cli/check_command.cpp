#include <fmt/format.h>

#include <iostream>

#include "cli/commands.hpp"
#include "cli/retest_advice.hpp"
#include "cli/standards.hpp"
#include "cli/topology_file.hpp"
#include "judge/judge.hpp"
#include "model/hostlist.hpp"
#include "report/summary.hpp"
#include "report/text.hpp"
#include "report/verdict.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

int check_command(Words words) {
  const Arguments arguments(
      {"check", "Judge a results file, by default with the criteria and the baseline that the run used.",
       with_standards({{"format", "F", "text (the default), json or junit"},
                       {"all", "", "Every finding, with all its evidence (json and junit always have them)"},
                       {"lost", "", "Only the host list of the nodes whose ranks died or froze, for a restart; exit 0"},
                       {"figures", "", "Also print a summary of the measurements after the verdict"},
                       topology_option()}),
       "FILE.h5"},
      words);
  const std::string_view format = arguments.choice("format", {"text", "json", "junit"}, "format");
  const Standards standards(standard_files(arguments));
  const TopologyFile topology(topology_choice(arguments));
  Run run = store::read(arguments.operand());
  if (arguments.has("lost")) {
    std::vector<std::string> nodes;
    for (const Loss& loss : run.losses)
      nodes.push_back(run.inventory.nodes.at(run.inventory.ranks.at(loss.rank).node).name);
    std::cout << compress_hostlist(nodes) << '\n';
    return 0;
  }
  topology.apply_to(run.inventory);
  const judge::Criteria criteria = standards.apply_to(run);
  const Verdict verdict = judge::judge(run, criteria).verdict;
  if (format == "json") {
    report::write_json(run, verdict, std::cout);
  } else if (format == "junit") {
    report::write_junit(run, verdict, std::cout);
  } else {
    report::write_verdict(run, verdict, arguments.has("all") ? report::Detail::all : report::Detail::one_screen,
                          std::cout);
    std::string options;
    for (const char* name : {"criteria", "baseline", "topology"}) {
      if (arguments.has(name)) options += fmt::format(" --{} {}", name, shell_quoted(arguments.text(name)));
    }
    write_next_jobs(run, verdict, arguments.operand(), std::cout, options);
    if (arguments.has("figures")) report::write_summary(run, std::cout << '\n');
  }
  return exit_code(verdict.decision);
}

}  // namespace fabricvet::cli
