#include "fabric/join.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "fabric/identity.hpp"

namespace fabricvet::fabric {
namespace {

/// Finds the job's node of a name: as it is written, or else where only one of the two has a domain.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<Node>& nodes) {
    for (int i = 0; i < std::ssize(nodes); ++i) {
      whole_.emplace(lowercase(nodes[i].name), i);
      short_.emplace(device_key(nodes[i].name, DeviceKind::host), i);
    }
  }

  /// -1 if there is none.
  [[nodiscard]] int find(const std::string& name) const {
    const std::string whole = lowercase(name);
    if (const auto found = whole_.find(whole); found != whole_.end()) return found->second;
    if (const auto found = short_.find(whole); found != short_.end()) return found->second;
    const auto found = whole_.find(device_key(name, DeviceKind::host));
    return found == whole_.end() ? -1 : found->second;
  }

 private:
  std::unordered_map<std::string, int> whole_;
  std::unordered_map<std::string, int> short_;
};

/// Null if none of the node's cables is the port's.
Cable* cable_by_name(const Nic& nic, const std::vector<Cable*>& cables, const std::set<const Cable*>& taken) {
  const std::string key = port_key(nic.name, DeviceKind::host);
  Cable* unnamed = nullptr;
  for (Cable* cable : cables) {
    const bool is_seen = cable->source != CableSource::plan;
    if (taken.contains(cable) || (is_seen && nic.link_layer == "Ethernet")) continue;
    if (port_key(cable->a.port, DeviceKind::host) == key) return cable;
    // In a dump it is one adapter that does not tell its name, and so stands for no other.
    if (cable->a.port.empty() && !is_seen && unnamed == nullptr) unnamed = cable;
  }
  return unnamed;
}

void join_node(Node& node, const std::vector<Nic*>& nics, const std::vector<Cable*>& cables,
               const std::unordered_map<const Nic*, Cable*>& by_guid) {
  std::set<const Cable*> taken;
  for (const Nic* nic : nics) {
    if (by_guid.contains(nic)) taken.insert(by_guid.at(nic));
  }
  std::set<std::string> leaves;
  std::vector<std::pair<Cable*, const Nic*>> joined;
  for (Nic* nic : nics) {
    Cable* cable = by_guid.contains(nic) ? by_guid.at(nic) : cable_by_name(*nic, cables, taken);
    nic->leaf = cable == nullptr ? "" : cable->b.device;
    nic->leaf_port = cable == nullptr ? "" : cable->b.port;
    if (cable == nullptr) continue;
    leaves.insert(nic->leaf);
    if (!cable->a.port.empty() || by_guid.contains(nic)) joined.emplace_back(cable, nic);
  }
  const bool no_port_matches = leaves.empty();
  for (Cable* cable : cables) {
    if (no_port_matches) leaves.insert(cable->b.device);
    cable->a.device = node.name;
  }
  for (const auto& [cable, nic] : joined) cable->a.port = nic->name;
  if (leaves.size() == 1) node.leaf = *leaves.begin();
  node.mapped = 1;
}

}  // namespace

int join(const Description& description, Inventory& inventory) {
  // An earlier description still places the nodes that this one gives no switch.
  std::set<std::string> earlier;
  for (const Cable& cable : inventory.cables) earlier.insert(cable.b.device);
  inventory.cables = description.cables;
  std::vector<std::vector<Nic*>> nics(inventory.nodes.size());
  std::unordered_map<std::string, const Nic*> of_guid;
  for (Nic& nic : inventory.nics) {
    nics.at(nic.node).push_back(&nic);
    if (std::string guid = guid_from(nic.guid); !guid.empty()) of_guid.emplace(std::move(guid), &nic);
  }
  const NodeIndex nodes(inventory.nodes);
  std::vector<std::vector<Cable*>> cables(inventory.nodes.size());
  std::unordered_map<const Nic*, Cable*> by_guid;
  for (Cable& cable : inventory.cables) {
    if (cable.a.is_switch() || !cable.b.is_switch()) continue;
    if (const auto found = of_guid.find(cable.a.guid); found != of_guid.end()) {
      by_guid.emplace(found->second, &cable);
      cables[found->second->node].push_back(&cable);
    } else if (const int node = cable.a.device.empty() ? -1 : nodes.find(cable.a.device); node >= 0) {
      cables[node].push_back(&cable);
    }
  }
  for (std::size_t i = 0; i < inventory.nodes.size(); ++i) {
    inventory.nodes[i].mapped = 0;
    if (cables[i].empty()) continue;
    if (earlier.contains(inventory.nodes[i].leaf)) inventory.nodes[i].leaf.clear();
    join_node(inventory.nodes[i], nics[i], cables[i], by_guid);
  }
  for (const BlockMember& member : description.blocks) {
    const int node = nodes.find(member.node);
    if (node < 0) continue;
    inventory.nodes[node].block = member.block;
    inventory.nodes[node].mapped = 1;
  }
  return static_cast<int>(
      std::count_if(inventory.nodes.begin(), inventory.nodes.end(), [](const Node& node) { return node.mapped == 1; }));
}

}  // namespace fabricvet::fabric
