#include <iostream>

#include "campaign/campaign.hpp"
#include "cli/commands.hpp"
#include "cli/conclusion.hpp"
#include "cli/dry_run.hpp"
#include "cli/provenance.hpp"
#include "cli/standards.hpp"
#include "input/file.hpp"
#include "sim/cluster.hpp"
#include "sim/simulator.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

int simulate_command(Words words) {
  const Arguments arguments(
      {"simulate", "Run a suite on a model of a described cluster, and judge it. Nothing is measured.",
       with_standards({{"suite", "S", "quick, acceptance (the default), compare or full"},
                       {"o,output", "FILE.h5", "The results file (default: named by the time)"},
                       {"dry-run", "", "Print the plan and how long a real run would take, and write nothing"},
                       {"force", "", "Replace the results file if it exists"}}),
       "CLUSTER.yaml"},
      words);
  const plan::Request request{.suite = parse_name<Suite>(arguments.text("suite", "acceptance"), "suite"),
                              .backend = Source::cuda};
  const std::string description = input::read_small_file(arguments.operand());
  const sim::Cluster cluster = sim::parse_cluster(description, arguments.operand());
  Run run{.source = Source::simulated, .suite = request.suite, .provenance = own_provenance("simulate", words)};
  const judge::Criteria criteria = Standards(standard_files(arguments)).apply_to(run);
  sim::Simulator simulator{cluster};
  run.inventory = simulator.inventory();
  if (arguments.has("dry-run")) {
    std::cout << "SIMULATED cluster. ";
    write_dry_run(run.inventory, campaign::fit_memory(run.inventory, request), {}, std::cout);
    return 0;
  }
  const std::filesystem::path output = arguments.text("output", default_output_name("simulated"));
  const store::Claim claim = store::claim(output, arguments.has("force"));
  const Verdict verdict = campaign::conduct(run, request, criteria, simulator, [](const campaign::Progress&) {});
  run.duration_s = simulator.seconds();
  run.provenance["cluster"] = description;  // Only now, for it lists the faults that the judge had to find.
  return conclude(run, request, verdict, output);
}

}  // namespace fabricvet::cli
