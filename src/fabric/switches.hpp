#pragma once

// The switches that a list of cables joins, and their tiers.

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/cable.hpp"

namespace fabricvet::fabric {

/// A cable between two switches, as one of them sees it.
struct SwitchLink {
  std::size_t cable = 0;  ///< An index into the cables.
  int peer = 0;           ///< An index into Switches::all.
  const CableEnd* here = nullptr;
  const CableEnd* there = nullptr;
};

struct Switch {
  const CableEnd* end = nullptr;  ///< Any of its ports, for its name and model.
  int tier = -1;                  ///< 0 for a leaf, 1 for a spine, 2 for a core; -1 if no leaf can be reached from it.
  int island = 0;                 ///< The same for switches that cables join.
  std::vector<std::size_t> host_cables;
  std::vector<SwitchLink> links;  ///< To other switches.

  [[nodiscard]] const std::string& name() const { return end->device; }
};

/// A switch with hosts is a leaf, unless it joins leaves that have many more: then it is a spine with a few hosts on
/// it. It points into the cables, which must outlive it.
class Switches {
 public:
  explicit Switches(std::span<const Cable> cables);

  [[nodiscard]] const std::vector<Switch>& all() const { return switches_; }
  /// Null if there is none of that name, which is as Nic::leaf and Node::leaf have it.
  [[nodiscard]] const Switch* find(std::string_view name) const;
  /// Its links to the tier above. One without a port at either end stands for any number of cables.
  [[nodiscard]] std::vector<SwitchLink> uplinks(const Switch& from) const;

 private:
  int index_of(const CableEnd& end);
  void find_leaves();
  void climb();
  void find_empty_leaves();
  /// For each switch, a number that is the same for those that are joined at or below the tier.
  [[nodiscard]] std::vector<int> groups(int highest_tier) const;

  std::vector<Switch> switches_;
  std::map<std::string_view, int> indices_;
};

}  // namespace fabricvet::fabric
