#pragma once

// The named hosts, and which of them are neighbours.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cabling/rules.hpp"

namespace fabricvet::cabling {

/// For each port, by fabric::port_key, the cable that shows where it goes on most of some hosts.
using Pattern = std::map<std::string, const Cable*>;

struct Host {
  std::string name;
  std::vector<const Cable*> cables;
  /// Of the hosts of its kind that are on the same leaves, where two thirds of them agree.
  std::shared_ptr<const Pattern> neighbours;
  std::size_t group_size = 0;  ///< How many those are.
};

/// The hosts of each kind: those whose names differ only in digits. The first kind is the names of no such family.
std::vector<std::vector<Host>> hosts_by_kind(Cables cables);

/// The ports that two thirds of the hosts have, and, if `on_one_leaf`, have on the same leaf.
Pattern pattern_of(const std::vector<const Host*>& hosts, bool on_one_leaf);

std::string port_of(const Cable& cable);

}  // namespace fabricvet::cabling
