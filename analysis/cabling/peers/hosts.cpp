#include "cabling/peers/hosts.hpp"

#include <algorithm>
#include <set>

#include "fabric/identity.hpp"

namespace fabricvet::cabling {
namespace {

using Leaves = std::set<std::string_view>;

/// A group is the hosts on one set of leaves. A host that has a set to itself joins the group with most of its ports.
void find_neighbours(std::vector<Host>& hosts) {
  std::map<Leaves, int> sizes;
  using Group = const decltype(sizes)::value_type*;
  std::vector<Group> own;
  for (const Host& host : hosts) {
    Leaves leaves;
    for (const Cable* cable : host.cables) leaves.insert(cable->b.device);
    const auto entry = sizes.try_emplace(std::move(leaves)).first;
    ++entry->second;
    own.push_back(&*entry);
  }
  std::map<std::string_view, Group> largest_on;
  for (const auto& group : sizes) {
    for (const std::string_view leaf : group.first) {
      Group& largest = largest_on[leaf];
      if (largest == nullptr || group.second > largest->second) largest = &group;
    }
  }
  std::map<Group, std::vector<Host*>> members;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    std::map<Group, std::size_t> votes;
    for (const Cable* cable : hosts[i].cables) ++votes[largest_on.at(cable->b.device)];
    Group home = own[i];
    // With its ports shared evenly between two groups, it belongs to the smaller, which has a gap for it.
    const auto weight = [&](Group group) {
      return std::tuple(group->second > 1, votes.at(group), -group->second, *group->first.begin(),
                        *group->first.rbegin());
    };
    if (home->second == 1 || !votes.contains(home)) {
      home = std::max_element(votes.begin(), votes.end(), [&](const auto& a, const auto& b) {
               return weight(a.first) < weight(b.first);
             })->first;
    }
    members[home].push_back(&hosts[i]);
  }
  for (const auto& [group, alike] : members) {
    const auto pattern = std::make_shared<const Pattern>(pattern_of({alike.begin(), alike.end()}, true));
    for (Host* host : alike) {
      host->neighbours = pattern;
      host->group_size = alike.size();
    }
  }
}

}  // namespace

std::string port_of(const Cable& cable) { return fabric::port_key(cable.a.port, DeviceKind::host); }

Pattern pattern_of(const std::vector<const Host*>& hosts, bool on_one_leaf) {
  std::map<std::pair<std::string, std::string_view>, std::size_t> votes;
  Pattern pattern;
  for (const Host* host : hosts) {
    for (const Cable* cable : host->cables) {
      if (cable->a.port.empty()) continue;
      const std::size_t agreeing = ++votes[{port_of(*cable), on_one_leaf ? std::string_view(cable->b.device) : ""}];
      if (3 * agreeing >= 2 * hosts.size()) pattern.emplace(port_of(*cable), cable);
    }
  }
  return pattern;
}

std::vector<std::vector<Host>> hosts_by_kind(Cables cables) {
  std::map<std::string_view, Host> hosts;
  std::set<std::string_view> uncounted;
  for (const Cable& cable : cables) {
    if (cable.a.is_switch() || cable.a.device.empty() || !cable.b.is_switch()) continue;
    // In a map, such a line stands for any number of ports.
    if (cable.a.port.empty() && cable.source == CableSource::plan) uncounted.insert(cable.a.device);
    hosts.try_emplace(cable.a.device, Host{.name = cable.a.device}).first->second.cables.push_back(&cable);
  }
  std::map<std::string, std::vector<Host>> families;
  for (auto& [name, host] : hosts) {
    if (!uncounted.contains(name)) families[fabric::family_of(name)].push_back(std::move(host));
  }
  std::vector<std::vector<Host>> kinds(1);
  for (auto& [family, alike] : families) {
    if (alike.size() == 1) kinds.front().push_back(std::move(alike.front()));
    if (alike.size() > 1) kinds.push_back(std::move(alike));
  }
  for (std::vector<Host>& kind : kinds) find_neighbours(kind);
  return kinds;
}

}  // namespace fabricvet::cabling
