#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "nccl_log/parse.hpp"

namespace fabricvet::nccl_log {

/// NICs by network and number. NCCL lists most of them once, for all the communicators of a process.
using NicNames = std::map<std::pair<std::string, int>, std::string>;

struct Connections {
  struct Entry {
    Connection link;
    std::set<std::string> nics;
  };

  std::vector<Entry> entries;
  Tuning tuning;  ///< Of the latest collective. Only NCCL rank 0 logs it.
  int ranks = -1;

  /// True if the message tells of a connection or of a stage of set-up.
  bool take(std::string_view message, NicNames& names);
  /// Another operation begins.
  void restart();
};

}  // namespace fabricvet::nccl_log
