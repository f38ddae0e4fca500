#include "judge/history/places.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "model/collective.hpp"

namespace fabricvet::judge {
namespace {

std::optional<std::size_t> first_in_both(const Identity& a, const Identity& b) {
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (!a[i].empty() && !b[i].empty()) return i;
  }
  return std::nullopt;
}

/// A group rounds a size down to whole shares, by far less than this rounds it up.
std::int64_t before_sharing(std::int64_t bytes) {
  const auto step = static_cast<std::int64_t>(std::max<std::uint64_t>(1, std::bit_floor<std::uint64_t>(bytes) / 2));
  return (bytes + step - 1) / step * step;
}

}  // namespace

std::vector<PlaceId> Places::members(const Task& collective, const Layout& layout) const {
  std::vector<PlaceId> found;
  for (const int rank : layout.members(collective)) {
    const PlaceId place = collective.what.scope == Scope::rail ? ranks[rank] : nodes[layout.node_of(rank)];
    if (found.empty() || found.back() != place) found.push_back(place);
  }
  return found;
}

PlaceId Register::id_of(const Place& place) {
  if (const auto known = place_ids_.find(place); known != place_ids_.end()) return known->second;
  const bool is_node = place.gpu < 0 && place.port.empty();
  const PlaceId node = is_node ? static_cast<PlaceId>(places_.size()) : id_of(Place{place.node});
  const auto entry = place_ids_.emplace(place, std::ssize(places_)).first;
  places_.push_back(&entry->first);
  nodes_.push_back(node);
  return entry->second;
}

Places Register::places_of(const Inventory& inventory) {
  Places places;
  for (const Node& node : inventory.nodes) places.nodes.push_back(id_of(Place{node.name}));
  for (const Rank& rank : inventory.ranks)
    places.ranks.push_back(id_of(Place{inventory.nodes[rank.node].name, rank.gpu}));
  for (const Nic& nic : inventory.nics)
    places.ports.push_back(id_of(Place{inventory.nodes[nic.node].name, -1, nic.place()}));
  return places;
}

int Register::id_of(const Case& what, bool in_soak) {
  if (last_id_ >= 0 && last_.second == in_soak && last_.first == what) return last_id_;
  last_ = {what, in_soak};
  std::pair key = last_;
  if (what.bytes > 0 && in_soak) {
    key.first.bytes = 0;
  } else if (what.bytes > 0 && is_wide(what) && has_shares(what.op) && what.tool == Tool::none) {
    key.first.bytes = before_sharing(what.bytes);
  }
  const auto [entry, is_new] = case_ids_.try_emplace(key, std::ssize(cases_));
  if (is_new) cases_.push_back(&entry->first);
  return last_id_ = entry->second;
}

Identity identity_of(const Node& node) { return {node.serial}; }

Identity identity_of(const Rank& rank) { return {rank.uuid, rank.serial}; }

// A MAC address is left out: bonds and hypervisors assign them.
Identity identity_of(const Nic& nic) { return {nic.serial, nic.card_guid, nic.guid}; }

bool is_another(const Identity& a, const Identity& b) {
  const auto i = first_in_both(a, b);
  return i && a[*i] != b[*i];
}

bool is_the_same(const Identity& a, const Identity& b) {
  const auto i = first_in_both(a, b);
  return i && a[*i] == b[*i];
}

std::string telling_number(const Identity& identity, const Identity& other) {
  const auto i = first_in_both(identity, other);
  return i ? identity[*i] : "";
}

std::map<PlaceId, Identity> identities_in(const Inventory& inventory, const Places& places) {
  std::map<PlaceId, Identity> found;
  const auto add = [&](const auto& parts, const std::vector<PlaceId>& ids) {
    for (std::size_t i = 0; i < parts.size(); ++i) found[ids[i]] = identity_of(parts[i]);
  };
  add(inventory.nodes, places.nodes);
  add(inventory.ranks, places.ranks);
  add(inventory.nics, places.ports);
  return found;
}

bool is_from_soak(const Run& run, const Task& task) {
  const auto next = std::ranges::upper_bound(run.history, task.round, {}, &PastRun::first_round);
  return next == run.history.begin() ? run.suite == Suite::soak : std::prev(next)->suite == name_of(Suite::soak);
}

void adopt_fabric(const Inventory& from, Inventory& to) {
  if (!to.cables.empty() || from.cables.empty()) return;
  to.cables = from.cables;
  std::map<std::string_view, const Node*> nodes;
  for (const Node& node : from.nodes) nodes[node.name] = &node;
  for (Node& node : to.nodes) {
    const auto known = nodes.find(node.name);
    if (known == nodes.end()) continue;
    node.mapped = known->second->mapped;
    if (!known->second->leaf.empty()) node.leaf = known->second->leaf;
  }
  std::map<std::pair<std::string_view, std::string>, const Nic*> ports;
  for (const Nic& nic : from.nics) ports[{from.nodes[nic.node].name, nic.place()}] = &nic;
  for (Nic& nic : to.nics) {
    const auto known = ports.find({to.nodes[nic.node].name, nic.place()});
    if (known == ports.end()) continue;
    nic.leaf = known->second->leaf;
    nic.leaf_port = known->second->leaf_port;
  }
}

}  // namespace fabricvet::judge
