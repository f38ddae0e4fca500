#pragma once

// What each row should read. Each yardstick gives a reading for every row that it can judge, good or bad.

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// The row's figure, not yet held against anything.
Reading reading_of(const RunIndex& index, std::size_t row, Yardstick by);

Readings against_peers(const RunIndex& index);
/// The plain case against the line rate of its links.
Readings against_floors(const RunIndex& index);
/// Loaded transfers and collectives against what the same links carried alone.
Readings against_links_alone(const RunIndex& index);
Readings against_baseline(const RunIndex& index);
/// Adds each limit that matches no row to `gaps`.
Readings against_criteria(const RunIndex& index, std::vector<std::string>& gaps);
/// The last quarter of each of a soak's series against its first.
Readings against_soak_start(const RunIndex& index);

/// For each rank, its index among the baseline's GPUs, or -1.
std::vector<int> match_baseline(const RunIndex& index);
/// Older drivers leave the maker's name out, and some logs the whole name.
bool is_other_model(std::string_view a, std::string_view b);

/// What the switches do to healthy flows, as learnt from the run.
class Fabric {
 public:
  Fabric(const RunIndex& index, const Readings& of_peers);

  /// Expects of each flow no more than its share of the uplinks, and of hashed ones no evenness.
  void allow_for(Readings& readings) const;
  /// Says so if the uplinks are oversubscribed, or flows collide.
  void report(std::vector<Finding>& findings) const;

 private:
  /// The share of a healthy rate that the flow's slower end has reached at best.
  [[nodiscard]] double ends_allow(const Reading& flow) const;
  void find_hashing(const std::vector<const Reading*>& flows);
  void find_limit(const std::vector<const Reading*>& flows);

  const RunIndex* index_;
  std::vector<std::array<double, 2>> ends_;                       ///< By end: its best ratio out, and in.
  double uplink_gbps_ = std::numeric_limits<double>::infinity();  ///< What one leaf's uplinks are to carry.
  double offered_gbps_ = kUnknown;  ///< What the busiest leaf's flows would carry if nothing held them back.
  double design_gbps_ = kUnknown;   ///< As much of that as the stated oversubscription lets through.
  double busiest_flows_ = 0;
  bool limited_ = false;        ///< Several leaves show that limit.
  bool maybe_design_ = false;   ///< There are two leaves, and what passes between them fits a usual ratio.
  double collision_noise_ = 0;  ///< 0 unless flows are hashed.
  double collision_loss_ = 0;
};

}  // namespace fabricvet::judge
