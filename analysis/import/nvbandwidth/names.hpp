#pragma once

// What the names and titles of nvbandwidth's tests mean.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/case.hpp"

namespace fabricvet::import {

struct NvbandwidthKind {
  /// `each`: a cell for each GPU. `pairs`: the row's GPU works. `fan`: a column's total over its peers. `bisect`: a
  /// row for each pair.
  enum class Layout : std::uint8_t { each, pairs, fan, bisect };
  Layout layout = Layout::each;
  Case what;
  bool multinode = false;  ///< Its numbers are ranks.
};

/// Nothing for a test that our axes cannot hold.
std::optional<NvbandwidthKind> nvbandwidth_kind(std::string_view name);

/// Which of a bidirectional pair test's three matrices a table is.
enum class NvbandwidthHalf : std::uint8_t { only, first, second, total };

/// Takes the part's suffix off the key of a SUM line.
NvbandwidthHalf strip_nvbandwidth_half(std::string_view& key);

bool is_nvbandwidth_title(std::string_view text);
NvbandwidthHalf nvbandwidth_half_in(std::string_view title);
/// The plainest test that prints this title; empty if the title leaves the direction open.
std::string nvbandwidth_name_for(std::string_view title);

/// 100 x major + minor of a version such as "v0.10.0"; 0 if it is none.
int nvbandwidth_release(std::string_view version);

}  // namespace fabricvet::import
