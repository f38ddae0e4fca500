#include "report/slurm.hpp"

#include <fmt/format.h>

#include <set>

#include "model/hostlist.hpp"

namespace fabricvet::report {

std::string slurm_options_for(const Run& run, const std::vector<std::string>& nodes) {
  const std::set<std::string> chosen(nodes.begin(), nodes.end());
  std::set<std::string_view> blocks;
  for (const Node& node : run.inventory.nodes) {
    if (chosen.contains(node.name) && !node.block.empty()) blocks.insert(node.block);
  }
  std::string text = fmt::format("-N {} -w {}", chosen.size(), shell_quoted(compress_hostlist(nodes)));
  // Under the block topology, Slurm refuses a job that spans more blocks than its size needs.
  if (blocks.size() > 1) text += " --segment=1";
  if (const auto partition = run.provenance.find("slurm_partition");
      partition != run.provenance.end() && !partition->second.empty())
    text += " -p " + shell_quoted(partition->second);
  return text;
}

}  // namespace fabricvet::report
