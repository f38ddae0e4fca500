#include <filesystem>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/page_file.hpp"
#include "cli/standards.hpp"
#include "cli/topology_file.hpp"
#include "html/page.hpp"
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
  const std::vector<html::SourceFile> inputs{
      {"Results", input}, {"Criteria", files.criteria}, {"Baseline", files.baseline}, {"Topology", fabric.path}};
  const PageFile page(output, arguments.has("force"), inputs);
  topology.apply_to(run.inventory);
  const judge::Criteria criteria = standards.apply_to(run);
  page.write(html::page_of(run, criteria, inputs));
  std::cout << "Report: " << output.string() << '\n';
  return 0;
}

}  // namespace fabricvet::cli
