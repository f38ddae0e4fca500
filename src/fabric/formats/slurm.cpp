// Slurm's topology.conf and topology.yaml, and the output of `scontrol show topology`. They name no ports.

#include <fmt/format.h>

#include <map>
#include <set>
#include <utility>

#include "fabric/formats/formats.hpp"
#include "input/yaml.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::fabric {
namespace {

/// A switch or a block.
struct SlurmGroup {
  int line = 0;
  bool is_block = false;
  std::string name;
  std::string nodes;
  std::string switches;
};

void add_groups(const Text& text, const std::vector<SlurmGroup>& groups, Description& description) {
  std::set<std::string_view> defined;
  for (const SlurmGroup& group : groups) defined.insert(group.name);
  for (const SlurmGroup& group : groups) {
    if (group.name.empty() || group.name.size() > kLongestName)
      text.refuse(group.line, fmt::format("a name must have 1 to {} bytes.", kLongestName));
    // For a switch above others, scontrol also lists all the nodes below.
    const bool has_switches = !group.switches.empty();
    if (!has_switches && group.nodes.empty() && !group.is_block)
      text.refuse(group.line, fmt::format("the switch {} has neither nodes nor switches.", group.name));
    std::vector<std::string> members;
    try {
      members = expand_hostlist(has_switches ? group.switches : group.nodes,
                                kMostCables - description.cables.size() - description.blocks.size());
    } catch (const UsageError& error) {
      text.refuse(group.line, error.what());
    }
    for (std::string& member : members) {
      if (group.is_block) {
        description.blocks.push_back({std::move(member), group.name});
        continue;
      }
      if (has_switches && !defined.contains(member))
        text.refuse(group.line, fmt::format("the switch {} is not defined. Is the file cut short?", member));
      add_cable(
          text,
          {.a = {.kind = has_switches ? DeviceKind::fabric_switch : DeviceKind::host, .device = std::move(member)},
           .b = {.kind = DeviceKind::fabric_switch, .device = group.name},
           .line = group.line},
          description);
    }
  }
}

/// By key in lower case. Nothing unless the statement is all `Key=Value`.
std::optional<std::map<std::string, std::string>> settings_in(std::string_view statement) {
  std::map<std::string, std::string> settings;
  for (Cursor cursor(statement); !cursor.rest().empty();) {
    const std::size_t equals = cursor.rest().find('=');
    const std::string_view key = trim(cursor.rest().substr(0, equals));
    if (equals == std::string_view::npos || words_in(key).size() != 1) return std::nullopt;
    cursor = Cursor(cursor.rest().substr(equals + 1));
    const auto quoted = cursor.between('"', '"');
    const std::string_view value = quoted ? *quoted : cursor.word();
    settings[lowercase(key)] = value == "(null)" ? "" : value;
  }
  return settings;
}

/// A host list, or a YAML list of them.
std::string hostlist_of(const std::optional<input::Value>& value) {
  std::string list;
  for (const input::Value& item : value ? value->list() : std::vector<input::Value>{}) list += item.text() + ',';
  return list;
}

}  // namespace

bool begins_slurm_conf(std::string_view line) {
  const std::string key = lowercase(trim(line.substr(0, line.find('='))));
  return contains(line, "=") && (key == "switchname" || key == "blockname");
}

void read_slurm_conf(const Text& text, Description& description) {
  std::vector<SlurmGroup> groups;
  std::string statement;
  for (const Line& line : text.lines()) {
    statement += trim(line.text.substr(0, line.text.find('#')));
    if (statement.ends_with('\\') && &line != &text.lines().back()) {
      statement.pop_back();
      continue;
    }
    auto settings = settings_in(std::exchange(statement, ""));
    if (!settings) text.refuse_as_not(line, "`SwitchName=…` or `BlockName=…`, with `Nodes=…` or `Switches=…`");
    const bool is_block = settings->contains("blockname");
    if (!is_block && !settings->contains("switchname")) continue;
    groups.push_back({line.number, is_block, (*settings)[is_block ? "blockname" : "switchname"], (*settings)["nodes"],
                      is_block ? "" : (*settings)["switches"]});
  }
  add_groups(text, groups, description);
}

bool begins_slurm_yaml(std::string_view line) {
  Cursor cursor(line);
  cursor.take("-");
  return cursor.take("topology:");
}

/// Of several trees, or of several sets of blocks, the cluster's default counts, or else the first.
void read_slurm_yaml(const Text& text, Description& description) {
  const input::Value document = input::load(text.whole(), text.name());
  std::optional<input::Value> tree;
  std::optional<input::Value> block;
  for (const input::Value& entry : document.list()) {
    const input::Map keys = entry.map(words("topology", "cluster_default", "tree", "block", "flat", "ring", "torus3d"));
    const bool is_default = keys.find("cluster_default") && keys.at("cluster_default").boolean();
    if (keys.find("tree") && (is_default || !tree)) tree = keys.at("tree");
    if (keys.find("block") && (is_default || !block)) block = keys.at("block");
  }
  if (!tree && !block) document.refuse("there is no tree or block topology.");
  std::vector<SlurmGroup> groups;
  for (const input::Value& entry :
       tree ? tree->map(words("switches")).at("switches").list() : std::vector<input::Value>{}) {
    const input::Map keys = entry.map(words("switch", "children", "nodes"));
    groups.push_back({entry.line(), false, keys.at("switch").text(), hostlist_of(keys.find("nodes")),
                      hostlist_of(keys.find("children"))});
  }
  for (const input::Value& entry :
       block ? block->map(words("blocks", "block_sizes")).at("blocks").list() : std::vector<input::Value>{}) {
    const input::Map keys = entry.map(words("block", "nodes"));
    groups.push_back({entry.line(), true, keys.at("block").text(), hostlist_of(keys.find("nodes"))});
  }
  add_groups(text, groups, description);
}

}  // namespace fabricvet::fabric
