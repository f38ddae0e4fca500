#include <fmt/format.h>

#include <filesystem>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/standards.hpp"
#include "cli/topology_file.hpp"
#include "html/page.hpp"
#include "model/error.hpp"
#include "store/publish.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

int report_command(Words words) {
  namespace fs = std::filesystem;
  const Arguments arguments(
      {"report", "Write the verdict and the figures of a results file as one web page, which needs no network.",
       with_standards({{"o,output", "FILE.html", "The page (default: the results file's name, with .html)"},
                       {"force", "", "Replace the page if it exists"},
                       topology_option()}),
       "FILE.h5"},
      words);
  const fs::path input = arguments.operand();
  const fs::path output = arguments.text("output", fs::path(input).replace_extension(".html"));
  const StandardFiles files = standard_files(arguments);
  const Standards standards(files);
  const TopologyChoice fabric = topology_choice(arguments);
  const TopologyFile topology(fabric);
  Run run = store::read(input);
  for (const fs::path& source : {input, files.criteria, files.baseline, fabric.path}) {
    if (std::error_code absent; fs::equivalent(source, output, absent))
      throw UsageError(
          fmt::format("the page would replace its input '{}'. Name another file with -o.", source.string()));
  }
  const store::Claim claim = store::claim(output, arguments.has("force"));
  topology.apply_to(run.inventory);
  const judge::Criteria criteria = standards.apply_to(run);
  const std::string page = html::page_of(run, criteria, input.filename());
  try {
    store::publish(page, output);
  } catch (const std::runtime_error& problem) {
    throw UsageError(fmt::format("cannot write '{}': {}. Name another file with -o.", output.string(), problem.what()));
  }
  std::cout << "Report: " << output.string() << '\n';
  return 0;
}

}  // namespace fabricvet::cli
