#include "sim/cluster.hpp"

#include <fmt/format.h>

#include <charconv>
#include <limits>

#include "input/yaml.hpp"
#include "sim/design.hpp"

namespace fabricvet::sim {
namespace {

constexpr double kMostDeviation = 0.2;
constexpr double kSmallestFactor = 0.001;

/// Reads "all", or a name such as "node0007", whose word and leading zeros may be left out.
int numbered_part(const input::Value& value, std::string_view word, int count, std::string (*name)(int)) {
  const std::string text = lowercase(value.text());
  if (text == "all") return kAll;
  const std::string_view digits = std::string_view(text).substr(text.starts_with(word) ? word.size() : 0);
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || end != digits.data() + digits.size() || number < 1 || number > count) {
    value.refuse(fmt::format("the cluster has no {} '{:.40}'; use {}, or all", word, value.text(),
                             count == 1 ? name(0) : name(0) + " to " + name(count - 1)));
  }
  return number - 1;
}

void place_on_uplink(const input::Map& keys, const Cluster& cluster, Fault& fault) {
  for (const std::string_view key : words("node", "gpu")) {
    if (const auto value = keys.find(key)) value->refuse(fmt::format("an uplink has no {}; name its leaf", key));
  }
  if (cluster.leaves() == 1) {
    keys.at("part").refuse("a cluster with one leaf has no uplink; make nodes_per_leaf less than nodes");
  }
  if (fault.visible) keys.at("visible").refuse("an uplink's fault cannot be visible: no node can read its state");
  fault.leaf = numbered_part(keys.at("leaf"), "leaf", cluster.leaves(), leaf_name);
}

void place_on_node(const input::Map& keys, const Cluster& cluster, Fault& fault) {
  if (const auto leaf = keys.find("leaf")) leaf->refuse("only an uplink has a leaf; name this part's node");
  if (fault.part == Part::nvlink && design_of(cluster.node_type).nvlinks == 0) {
    keys.at("part").refuse(fmt::format("a {} node has no nvlink", name_of(cluster.node_type)));
  }
  fault.node = numbered_part(keys.at("node"), "node", cluster.nodes, node_name);
  if (const auto gpu = keys.find("gpu"); gpu && lowercase(gpu->text()) != "all") {
    fault.gpu = static_cast<int>(gpu->count(0, kGpusPerNode - 1));
  }
}

Fault parse_fault(const input::Value& value, const Cluster& cluster) {
  const input::Map keys = value.map(words("part", "node", "gpu", "leaf", "factor", "effect", "visible"));
  Fault fault{.part = keys.at("part").name<Part>()};
  const auto factor = keys.find("factor");
  if (factor) fault.factor = factor->share();
  if (factor && fault.factor < kSmallestFactor) {
    factor->refuse(fmt::format("factor must be at least {}; for a dead part, use effect: hang", kSmallestFactor));
  }
  if (const auto effect = keys.find("effect")) fault.effect = effect->name<Effect>();
  if (!factor && fault.effect == Effect::none) value.refuse("a fault needs a factor, or an effect: corrupt or hang");
  if (const auto visible = keys.find("visible")) fault.visible = visible->boolean();
  if (fault.visible && !factor) keys.at("visible").refuse("only a factor can be visible; give this fault one");
  if (fault.part == Part::uplink) {
    place_on_uplink(keys, cluster, fault);
  } else {
    place_on_node(keys, cluster, fault);
  }
  return fault;
}

}  // namespace

Cluster parse_cluster(const std::string& text, const std::string& name) {
  const input::Map keys =
      input::load(text, name).map(words("node_type", "nodes", "nodes_per_leaf", "noise", "spread", "seed", "faults"));
  Cluster cluster{.node_type = keys.at("node_type").name<NodeType>(),
                  .nodes = static_cast<int>(keys.at("nodes").count(1, kMostNodes))};
  if (const auto value = keys.find("nodes_per_leaf"))
    cluster.nodes_per_leaf = static_cast<int>(value->count(1, kMostNodes));
  if (const auto value = keys.find("noise")) cluster.noise = value->share(kMostDeviation);
  if (const auto value = keys.find("spread")) cluster.spread = value->share(kMostDeviation);
  if (const auto value = keys.find("seed")) cluster.seed = value->count(0, std::numeric_limits<std::int64_t>::max());
  if (const auto faults = keys.find("faults")) {
    for (const input::Value& fault : faults->list()) cluster.faults.push_back(parse_fault(fault, cluster));
  }
  return cluster;
}

}  // namespace fabricvet::sim
