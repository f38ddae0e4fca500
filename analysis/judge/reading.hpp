#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "judge/criteria.hpp"
#include "judge/thresholds.hpp"
#include "model/verdict.hpp"
#include "topology/part.hpp"

namespace fabricvet::judge {

/// What a reading holds its row against.
enum class Yardstick : std::uint8_t {
  outcome,
  stall,
  soak_start,
  peers,
  other_racks,
  published,
  floor,
  links_alone,
  baseline,
  criteria
};

/// One row held against one yardstick. A hang or wrong data has the ratio 0.
struct Reading {
  const topology::Path* path = nullptr;
  std::uint32_t row = 0;  ///< An index into Run::measurements, or for a stall into Run::stalls.
  std::int32_t case_id = 0;
  std::int32_t series = 0;
  std::int32_t moment = 0;
  double measured = kUnknown;
  double expected = kUnknown;
  double ratio = 1;       ///< To what a healthy part gives, the way round that makes less worse.
  double warn_below = 0;  ///< The tolerances, as ratios.
  double fail_below = 0;
  float spread = 0;        ///< How far below 1 a healthy part may lie, as a logarithm.
  float noise = 0;         ///< How much further one of its figures may.
  float uplink_share = 1;  ///< What `expected` has been lowered to, because uplinks were shared.
  std::int32_t peers = 0;
  Yardstick by = Yardstick::peers;
  bool may_fail = true;       ///< False where the design could be the cause.
  bool needs_retest = false;  ///< It only warns until a retest agrees.
  bool repeated = false;      ///< It is a retest, or one of a soak's series.
  bool confirmed = false;  ///< All the large figures of its log are as slow, which for a node is as good as a retest.
  bool sampled = true;
  bool plain = false;
  bool shares_uplinks = false;
  bool on_every_path = false;    ///< It is spread over all paths of the fabric, and tells of the uplinks alone.
  bool collides = false;         ///< It shares a fabric that hashes its flows, so other flows decide its speed.
  bool witness = false;          ///< Neither a collision nor its ends can have slowed it, so a bundle did.
  const Limit* limit = nullptr;  ///< For the criteria: what was asked, and of which figure.
  const Bound* bound = nullptr;

  /// The ratio down to which scatter explains the middle one of so many figures of a part.
  [[nodiscard]] double scatter(double figures) const {
    return std::exp(-std::hypot(spread, noise / std::sqrt(figures)));
  }

  [[nodiscard]] Severity level(double figures = 1) const {
    if (ratio >= warn_below || ratio >= scatter(figures)) return Severity::info;
    return may_fail && ratio < fail_below ? Severity::fail : Severity::warn;
  }

  /// Whether it is a shortfall: enough figures like it would be a finding.
  [[nodiscard]] bool falls_short() const {
    return ratio < warn_below && (ratio < fail_below || ratio < std::exp(-spread));
  }
  /// Whether it is beyond doubt, by itself, past the tolerance for a failure or twice that for a warning.
  [[nodiscard]] bool is_lapse() const {
    return ratio < std::max(fail_below, warn_below * warn_below) && !collides &&
           (level() != Severity::info || (plain && ratio < thresholds::kLapseInAnyCase * std::exp(-spread)));
  }
  /// Whether it is beyond doubt, by itself, past the tolerance for a warning.
  [[nodiscard]] bool is_dip() const { return is_lapse() || (!collides && level() != Severity::info); }
};

using Readings = std::vector<Reading>;

}  // namespace fabricvet::judge
