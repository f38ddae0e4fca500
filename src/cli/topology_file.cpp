#include "cli/topology_file.hpp"

#include <fmt/format.h>

#include "fabric/join.hpp"
#include "model/error.hpp"
#include "report/text.hpp"

namespace fabricvet::cli {
namespace {

std::string some_node_of(const fabric::Description& description) {
  for (const Cable& cable : description.cables) {
    if (!cable.a.is_switch() && !cable.a.device.empty()) return cable.a.device;
  }
  return description.blocks.empty() ? "" : description.blocks.front().node;
}

}  // namespace

Option topology_option() {
  return {"topology", "FILE",
          "The switch fabric: an ibnetdiscover or iblinkinfo dump, a Slurm topology or a switch map"};
}

TopologyChoice topology_choice(const Arguments& arguments) {
  if (!arguments.has("switch-map")) return {arguments.text("topology")};
  if (arguments.has("topology")) throw UsageError("--topology and --switch-map both describe the fabric. Keep one.");
  return {arguments.text("switch-map"), false};
}

TopologyFile::TopologyFile(const TopologyChoice& choice) : must_match_(choice.must_match) {
  if (!choice.path.empty()) description_ = fabric::read_description(choice.path);
}

void TopologyFile::apply_to(Inventory& inventory) const {
  if (!description_ || fabric::join(*description_, inventory) > 0 || !must_match_) return;
  const std::string theirs = some_node_of(*description_);
  throw UsageError(report::printable(fmt::format(
      "{} matches no node of the job, by port GUID or by name: it has {}, and the job has names such as {}.",
      description_->name, theirs.empty() ? "no node's name" : "names such as " + theirs,
      inventory.nodes.empty() ? "none" : inventory.nodes.front().name)));
}

}  // namespace fabricvet::cli
