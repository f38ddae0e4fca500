#pragma once

// From shortfalls to parts. It knows no type of part: all that it has of the machine is which parts each row crossed.

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "judge/locate/evidence.hpp"
#include "judge/run_index.hpp"

namespace fabricvet::judge {

/// A part that is at fault, and the shortfalls that it explains.
struct Culprit {
  PartId part = topology::kNoPart;
  std::vector<PartId> members;       ///< Of a group, those that fall short.
  std::vector<PartId> alternatives;  ///< Parts that no row tells from it.
  /// The most telling first. None for a part that only its state accuses, and that has explained nothing.
  std::vector<Level> levels;
  std::vector<const Reading*> readings;
  NodeGroups groups;     ///< Of a split in the fabric, whose members are then the routes across it, in order.
  int slow_moments = 0;  ///< Both are 0 unless it is at fault only at times.
  int moments = 0;
  bool presumed = false;

  [[nodiscard]] const Level& telling() const { return levels.front(); }
  /// Whether it is a bundle with a bad link, which may have slowed any row that crossed it.
  [[nodiscard]] bool is_witnessed() const { return !readings.empty() && readings.front()->witness; }
  /// The gravest comes first; of two as grave, the earlier.
  void add(const Level& level);
};

/// A part on a route between nodes that may be slow, but has not been seen with two partners that are not.
struct Doubt {
  const Reading* reading = nullptr;
  topology::Way way = topology::Way::out;
};

/// Explains shortfalls by the fewest parts. A row at full rate clears every part that it crossed.
class Locator {
 public:
  /// `failures`: the readings are of hangs, errors and wrong data, which no good row clears. `carried` is as Evidence
  /// has it.
  Locator(const topology::Machine& machine, bool failures, std::vector<std::array<float, 2>> carried = {});

  /// A part that is known to be bad explains whatever it may have slowed.
  void presume(PartId part);

  /// A part that is faulty in another way is named before any route or bundle that no row tells from it.
  void distrust(PartId part) { distrusted_.insert(part); }

  /// Explains the witnesses against bundles. Call it before the next.
  void hear(std::span<const Reading* const> witnesses);

  /// Call it first for the readings that depend on the fewest parts. The parts found so far explain what they can. The
  /// readings must outlive the locator.
  void explain(std::span<const Reading* const> readings);

  /// After the last readings, weighs the bundles at fault against the other culprits and each other.
  void conclude();

  [[nodiscard]] const std::vector<Culprit>& culprits() const { return culprits_; }
  [[nodiscard]] bool is_faulty(PartId part) const;
  [[nodiscard]] const std::vector<Doubt>& doubts() const { return doubts_; }
  /// Rows that fell far short, while no part did so again.
  [[nodiscard]] const std::vector<const Reading*>& lapses() const { return lapses_; }

 private:
  /// Shortfalls, by the place of the culprit that accounts for them and by yardstick.
  using Taken = std::map<std::pair<std::size_t, Yardstick>, std::vector<const Reading*>>;

  void sweep(bool generously);
  void add_levels(Taken& taken);
  [[nodiscard]] bool may_slow(const Culprit& culprit, const topology::Path& path) const;
  void explain_beside(const Hypothesis& split);
  void cover(const std::vector<Hypothesis>& hypotheses, const Evidence* for_routes);
  [[nodiscard]] std::vector<const Hypothesis*> twins_of(const Hypothesis& hypothesis,
                                                        const std::map<PartId, const Hypothesis*>& all) const;
  [[nodiscard]] bool rests_on_one_partner(const Hypothesis& hypothesis, const std::vector<int>& covers) const;
  void convict(const std::vector<const Hypothesis*>& twins, const std::vector<Level>& levels);
  void note_doubts(const std::vector<Hypothesis>& hypotheses);
  void join_bundles();
  Culprit& culprit_for(PartId part);
  Culprit& add(Culprit culprit);
  void remove(const std::set<PartId>& parts);

  const topology::Machine* machine_;
  bool failures_;
  std::vector<std::array<float, 2>> carried_;
  std::vector<Culprit> culprits_;
  std::map<PartId, std::size_t> places_;
  std::map<int, std::vector<std::size_t>> in_node_;  ///< The culprits that touch each node; under -1, the wide ones.
  std::set<PartId> distrusted_;
  std::vector<Doubt> doubts_;
  std::vector<const Reading*> lapses_;
  std::span<const Reading* const> readings_;  ///< Those being explained, as is the next.
  std::vector<bool> explained_;
};

/// The culprits as findings. Those that differ only in a route's ports are one.
std::vector<Finding> findings_for(const std::vector<Culprit>& culprits, const topology::Machine& machine,
                                  const RunIndex& index);

/// Makes one finding of those that tell the same of many jobs in an import's logs. They come worst first.
void join_common_causes(const Run& run, std::vector<Finding>& findings);

/// Says that some figures were slow once, if any were.
void note_lapses(const std::vector<const Reading*>& lapses, const RunIndex& index, std::vector<Finding>& findings);

/// The retests that would confirm the culprits, tell them from their alternatives, and show whether a lapse recurs. A
/// part that has `failed` outright needs none.
void add_suspects(const Locator& locator, const RunIndex& index, std::vector<Suspect>& suspects,
                  const std::vector<PartId>& failed = {});

struct Failures {
  std::vector<PartId> parts;
  std::vector<Finding> findings;
  std::vector<Suspect> suspects;
};

/// Wrong data, errors and hangs, whatever came after. A part that is `slow` is the likelier cause of one on its route.
Failures locate_failures(const RunIndex& index, const std::vector<Culprit>& slow);

/// Links that stood still and went on.
void locate_stalls(const RunIndex& index, std::vector<Finding>& findings);

}  // namespace fabricvet::judge
