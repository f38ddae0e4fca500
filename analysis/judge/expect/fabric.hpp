#pragma once

#include <array>
#include <limits>
#include <set>
#include <vector>

#include "judge/expect/expect.hpp"

namespace fabricvet::judge {

inline constexpr const char* kSpineAction =
    "Compare the spine switches' port rates, counters and firmware. Drain no node.";

/// What the switches do to healthy flows, as learnt from the run.
class FabricNorms {
 public:
  /// The readings must outlive it.
  FabricNorms(const RunIndex& index, const Readings& of_peers);

  /// Expects of each flow no more than its share of the uplinks, and of hashed ones no evenness.
  void allow_for(Readings& readings) const;
  /// Gives the uplinks' rates, and says so if all of them are short of their design, or flows collide.
  void report(Verdict& verdict) const;

  /// Whether the uplinks of several leaves carry less than they are to.
  [[nodiscard]] bool is_short() const;
  /// Collisions and one bad cable can together hold back the flows of all leaves.
  [[nodiscard]] bool is_surely_short() const { return is_short() && (!hashed_ || every_path_); }
  /// Whether that is not so on all paths, as it would be by design.
  [[nodiscard]] bool has_slow_spine() const;
  /// The large transfers between nodes whose paths are known.
  [[nodiscard]] const std::vector<const Reading*>& flows() const { return flows_; }
  /// How many flows a leaf's uplinks carry at full rate, by the stated ratio or else as the best have. NaN if unknown.
  [[nodiscard]] double flows_per_leaf() const { return flows_per_leaf_; }
  /// The share of a healthy rate that the flow's slower end has reached at best.
  [[nodiscard]] double ends_allow(const Reading& flow) const;

 private:
  [[nodiscard]] bool are_slow_beyond_one_port(const std::vector<const Reading*>& flows) const;
  void find_hashing(const std::vector<const Reading*>& flows);
  /// The flows that show best what uplinks can carry: those over every path, else those of verbs, else all.
  [[nodiscard]] std::vector<const Reading*> telling_flows() const;
  [[nodiscard]] double free_flow_gbps(Engine engine) const;
  void find_limit(const std::vector<const Reading*>& flows);
  void find_rates(const std::vector<const Reading*>& flows, double free_gbps);
  void hold_to_the_design(Readings& of_peers) const;
  [[nodiscard]] double bad_luck_of(const Reading& flow) const;
  [[nodiscard]] Finding shortage() const;

  const RunIndex* index_;
  std::vector<const Reading*> flows_;
  std::vector<std::array<double, 2>> ends_;                       ///< By end: its best ratio out, and in.
  double uplink_gbps_ = std::numeric_limits<double>::infinity();  ///< What one leaf's uplinks are to carry.
  double leaf_gbps_ = kUnknown;    ///< What those of a full leaf carry at the stated ratio.
  double design_gbps_ = kUnknown;  ///< What the busiest leaf's flows offer, as far as the stated ratio lets it through.
  double full_share_ = 1;          ///< Of that, the least that healthy uplinks carry.
  double busiest_flows_ = 0;
  double flows_per_leaf_ = kUnknown;
  bool roce_ = false;        ///< RDMA over Ethernet joins the leaves.
  bool hashed_ = false;      ///< Flows may collide.
  bool every_path_ = false;  ///< The telling flows took every path.
  bool limited_ = false;     ///< Several leaves show one limit.
  /// Uplinks that carry this much are as good as any other has been, at a usual ratio that the criteria do not state.
  double maybe_design_gbps_ = std::numeric_limits<double>::infinity();
  double collision_noise_ = 0;  ///< 0 unless collisions were seen.
  double collision_loss_ = 0;
  std::set<std::pair<int, topology::PartId>> beside_wrong_data_;  ///< Moments, and the parts crossed at them.
  std::vector<UplinkRate> rates_;
  UplinkRate bisection_;
};

}  // namespace fabricvet::judge
