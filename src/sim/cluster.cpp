#include "sim/cluster.hpp"

#include <fmt/format.h>

#include <charconv>
#include <limits>

#include "input/yaml.hpp"
#include "sim/design.hpp"

namespace fabricvet::sim {
namespace {

constexpr double kMostDeviation = 0.2;
constexpr double kMostOversubscription = 64;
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

/// Refuses the first of the keys that the fault has.
void refuse_keys(const input::Map& keys, const Fault& fault, std::span<const std::string_view> unfit,
                 std::string_view wanted) {
  for (const std::string_view key : unfit) {
    if (const auto value = keys.find(key))
      value->refuse(fmt::format("{} {} has no {}; name its {}",
                                fault.part == Site::uplink || fault.part == Site::nvlink ||
                                        fault.part == Site::nvswitch || fault.part == Site::nccl
                                    ? "an"
                                    : "a",
                                name_of(fault.part), key, wanted));
  }
}

void place_in_fabric(const input::Map& keys, const Cluster& cluster, Fault& fault) {
  const std::string_view wanted = fault.part == Site::uplink  ? "leaf"
                                  : fault.part == Site::spine ? "spine"
                                                              : "leaf and spine";
  refuse_keys(keys, fault, words("node", "gpu", "rack"), wanted);
  if (fault.part != Site::cable) refuse_keys(keys, fault, words(fault.part == Site::uplink ? "spine" : "leaf"), wanted);
  if (cluster.leaves() == 1) {
    keys.at("part").refuse(
        fmt::format("a cluster with one leaf has no {}; make nodes_per_leaf less than nodes", name_of(fault.part)));
  }
  if (fault.part != Site::spine) fault.leaf = numbered_part(keys.at("leaf"), "leaf", cluster.leaves(), leaf_name);
  if (fault.part != Site::uplink) fault.spine = numbered_part(keys.at("spine"), "spine", cluster.spines, spine_name);
}

void place_in_rack(const input::Map& keys, const Cluster& cluster, Fault& fault) {
  refuse_keys(keys, fault, words("node", "gpu", "leaf", "spine"), "rack alone");
  if (cluster.racks() == 0)
    keys.at("rack").refuse(fmt::format("a cluster of {} has no racks", name_of(cluster.node_type)));
  fault.rack = numbered_part(keys.at("rack"), "rack", cluster.racks(), rack_name);
}

void place_on_node(const input::Map& keys, const Cluster& cluster, Fault& fault) {
  refuse_keys(keys, fault, words("leaf", "spine", "rack"), "node");
  if (fault.part == Site::nvswitch) refuse_keys(keys, fault, words("gpu"), "node alone");
  const Design& design = design_of(cluster.node_type);
  if ((fault.part == Site::nvlink && design.nvlinks == 0) ||
      (fault.part == Site::nvswitch && design.wiring != Wiring::nvswitch)) {
    keys.at("part").refuse(fmt::format("a {} node has no {}", name_of(cluster.node_type), name_of(fault.part)));
  }
  fault.node = numbered_part(keys.at("node"), "node", cluster.nodes, node_name);
  if (const auto gpu = keys.find("gpu"); gpu && lowercase(gpu->text()) != "all") {
    fault.gpu = static_cast<int>(gpu->count(0, cluster.gpus() - 1));
  }
}

Fault parse_fault(const input::Value& value, const Cluster& cluster) {
  const input::Map keys = value.map(
      words("part", "node", "gpu", "leaf", "spine", "rack", "factor", "effect", "visible", "direction", "share"));
  Fault fault{.part = keys.at("part").name<Site>()};
  const auto factor = keys.find("factor");
  if (factor) fault.factor = factor->share();
  if (factor && fault.factor < kSmallestFactor) {
    factor->refuse(fmt::format("factor must be at least {}; for a dead part, use effect: hang", kSmallestFactor));
  }
  if (const auto effect = keys.find("effect")) fault.effect = effect->name<Effect>();
  if (!factor && fault.effect == Effect::none) value.refuse("a fault needs a factor, or an effect: corrupt or hang");
  if (const auto visible = keys.find("visible")) fault.visible = visible->boolean();
  if (fault.visible && !factor) keys.at("visible").refuse("only a factor can be visible; give this fault one");
  if (const auto direction = keys.find("direction")) fault.direction = direction->name<Way>();
  if (const auto share = keys.find("share")) fault.share = share->share();
  if (fault.share == 0) keys.at("share").refuse("share must be more than 0: it is the share of rounds with the fault");
  const bool of_rack = fault.part == Site::nvswitch && keys.find("rack");
  if (fault.visible && fault.part > Site::nic && !of_rack)
    keys.at("visible").refuse(
        fmt::format("a fault of the {} cannot be visible: no node reads its state", name_of(fault.part)));
  if (fault.visible && (fault.direction || fault.share < 1))
    keys.at("visible").refuse("only a lasting fault of both directions can be visible");
  if (fault.part >= Site::uplink) {
    place_in_fabric(keys, cluster, fault);
  } else if (of_rack) {
    place_in_rack(keys, cluster, fault);
  } else {
    place_on_node(keys, cluster, fault);
  }
  return fault;
}

}  // namespace

int Cluster::gpus() const { return design_of(node_type).gpus; }

int Cluster::rack_of(int node) const {
  const int per_rack = design_of(node_type).nodes_per_rack;
  return per_rack > 0 ? node / per_rack : -1;
}

bool Cluster::strikes(const Fault& fault, int node) const {
  const int chosen = fault.rack.value_or(fault.node);
  return chosen == kAll || chosen == (fault.rack ? rack_of(node) : node);
}

int Cluster::leaves_per_group() const {
  return wiring == Cabling::rail ? gpus() / design_of(node_type).gpus_per_nic : 1;
}

int Cluster::leaf_of(int rank) const {
  const int rails = leaves_per_group();
  return node_of(rank) / nodes_per_leaf * rails + gpu_of(rank) * rails / gpus();
}

Cluster parse_cluster(const std::string& text, const std::string& name) {
  const input::Map keys = input::load(text, name)
                              .map(words("node_type", "nodes", "nodes_per_leaf", "wiring", "spines", "oversubscription",
                                         "routing", "noise", "spread", "seed", "old_nccl", "faults"));
  Cluster cluster{.node_type = keys.at("node_type").name<NodeType>(),
                  .nodes = static_cast<int>(keys.at("nodes").count(1, kMostNodes))};
  if (const auto value = keys.find("nodes_per_leaf"))
    cluster.nodes_per_leaf = static_cast<int>(value->count(1, kMostNodes));
  if (const auto value = keys.find("wiring")) cluster.wiring = value->name<Cabling>();
  if (const auto value = keys.find("spines")) cluster.spines = static_cast<int>(value->count(1, kMostSpines));
  if (const auto value = keys.find("oversubscription"))
    cluster.oversubscription = value->ratio(1, kMostOversubscription);
  if (const auto value = keys.find("routing")) cluster.routing = value->name<Routing>();
  if (const auto value = keys.find("noise")) cluster.noise = value->share(kMostDeviation);
  if (const auto value = keys.find("spread")) cluster.spread = value->share(kMostDeviation);
  if (const auto value = keys.find("seed")) cluster.seed = value->count(0, std::numeric_limits<std::int64_t>::max());
  if (const auto value = keys.find("old_nccl")) cluster.old_nccl = value->boolean();
  if (const auto faults = keys.find("faults")) {
    for (const input::Value& fault : faults->list()) cluster.faults.push_back(parse_fault(fault, cluster));
  }
  return cluster;
}

}  // namespace fabricvet::sim
