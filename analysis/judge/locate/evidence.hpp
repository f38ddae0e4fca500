#pragma once

// What the readings say of each part by itself, before any is chosen.

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "judge/reading.hpp"
#include "topology/machine.hpp"

namespace fabricvet::judge {

using topology::PartId;

/// The best that a part did in one case and direction. A slow part cannot have a fast figure, so the figures below that
/// are other parts' doing.
struct Level {
  const Reading* typical = nullptr;  ///< The middle one of the figures near its best.
  topology::Hop hop;                 ///< That reading's, through the part.
  Severity severity = Severity::info;
  bool unconfirmed = false;  ///< It would fail if a retest agreed.
  bool repeated = false;
  bool exposed = false;  ///< All its figures shared uplinks with other flows, which may be what slowed them.
  bool cleared = false;  ///< In another case it has carried more, so this is no lack of capacity.
  bool recovers = true;  ///< In some case it has carried what a healthy part does in this one.
  double keeps = 0;      ///< The share of its speed.
  int figures = 0;       ///< How many agree.

  /// Whether a part at this level accounts for a shortfall. `through` is null if the row only may have crossed it.
  [[nodiscard]] bool accounts_for(const Reading& shortfall, const topology::Hop* through) const;
};

bool is_more_telling(const Level& a, const Level& b);

using NodeGroups = std::set<std::set<int>>;

/// That a part is at fault.
struct Hypothesis {
  PartId part = topology::kNoPart;
  std::vector<Level> levels;    ///< Those that fall short, the most telling first.
  std::vector<PartId> members;  ///< Of a group, those that fall short.
  std::vector<int> explains;    ///< Indices of readings, in order.
  int slow_moments = 0;         ///< Both are 0 unless it is at fault only at times.
  int moments = 0;
  NodeGroups groups;  ///< Of a split, whose members are the routes across it.
  int fewest = 1;     ///< It stands only if so many shortfalls have no other culprit.

  [[nodiscard]] bool cleared() const;
  /// The logarithm of the chance of its good and bad moments.
  [[nodiscard]] double likelihood() const;
};

/// Some readings, sorted by the parts that they cross.
class Evidence {
 public:
  /// `carried` has the most GB/s that each part has carried each way. `explained` is by reading, and may change.
  Evidence(const topology::Machine& machine, std::span<const Reading* const> readings,
           const std::vector<std::array<float, 2>>& carried, const std::vector<bool>& explained);

  /// The parts that fall short whenever they are tried in some case, and the groups of which nearly all do.
  [[nodiscard]] std::vector<Hypothesis> steady() const;
  /// Those that fall far short at more moments than chance would have it. For failures, any moment is enough.
  [[nodiscard]] std::vector<Hypothesis> at_times(bool failures) const;
  /// Those that fall short with most of their partners, though a good figure has cleared them: a link that loses
  /// packets is lucky now and then.
  [[nodiscard]] std::vector<Hypothesis> mostly_slow() const;
  /// The bundles that the readings cross, if all of those are witnesses.
  [[nodiscard]] std::vector<Hypothesis> witnessed() const;
  /// That unknown switches part the nodes into groups that are fast inside and slow across.
  [[nodiscard]] std::optional<Hypothesis> split() const;
  /// Whether a node is accused only by whole jobs, of which so many others fail that these may have by chance.
  [[nodiscard]] bool is_coincidence(const Hypothesis& hypothesis) const;
  /// Whether a shortfall on a route is one even beside what the parts at its ends give on their other routes.
  [[nodiscard]] bool stands_out(const Reading& shortfall, const std::map<PartId, std::size_t>& culprits) const;

 private:
  struct Crossing {
    int reading;
    const topology::Hop* hop;
  };

  /// What counts as a slow round, how many of all open readings are such, and how many accuse a part.
  struct SlowRounds {
    bool (Reading::*is_one)() const;
    int fewest = 0;
    int slow = 0;
    int all = 0;
  };

  class Timeline;

  [[nodiscard]] std::span<const Crossing> crossings_of(PartId part) const;
  [[nodiscard]] const Reading& reading(const Crossing& crossing) const { return *readings_[crossing.reading]; }
  [[nodiscard]] bool is_open(const Crossing& each) const {
    return !(*explained_)[each.reading] && reading(each).falls_short();
  }
  [[nodiscard]] std::vector<PartId> suspect_parts() const;
  [[nodiscard]] const std::map<PartId, int>& job_outcomes() const;
  [[nodiscard]] bool is_exposed(const std::vector<Crossing>& crossings) const;
  [[nodiscard]] Level level_among(std::vector<Crossing> crossings) const;
  [[nodiscard]] bool may_share_a_fault(const std::vector<PartId>& members) const;
  void drop_rounds_with_room(std::vector<Crossing>& crossings) const;
  [[nodiscard]] std::optional<Level> level_under_collisions(std::vector<Crossing> crossings) const;
  [[nodiscard]] const std::vector<Level>& levels_of(PartId part) const;
  void find_levels_of(const std::vector<PartId>& parts) const;
  [[nodiscard]] std::optional<Hypothesis> steady_group(PartId group) const;
  void drop_needless_bundles(std::vector<Hypothesis>& hypotheses) const;
  void complete(Hypothesis& hypothesis) const;

  const topology::Machine* machine_;
  std::span<const Reading* const> readings_;
  const std::vector<std::array<float, 2>>* carried_;
  const std::vector<bool>* explained_;
  std::vector<std::size_t> starts_;  ///< Of each part's crossings.
  std::vector<Crossing> crossings_;
  mutable std::vector<std::optional<std::vector<Level>>> levels_;  ///< By part.
  mutable std::map<PartId, int> jobs_;
  mutable bool has_jobs_ = false;  ///< They have been looked for. A live run has none.
};

}  // namespace fabricvet::judge
