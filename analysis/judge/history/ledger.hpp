#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "judge/criteria.hpp"
#include "judge/history/debts.hpp"

namespace fabricvet::judge {

/// A finding, or something that was left uncovered, with what would clear it.
struct Entry {
  std::optional<Finding> finding;
  std::string gap;  ///< Where there is no finding: a phrase to follow the list of its nodes.
  PastRun origin;
  Debts debts;
  double soak_s = kUnknown;  ///< How long a soak has to last to pay any.
  /// Of wrong data: the parts, and what is owed in place of a soak once all of them have left the cluster.
  std::map<PlaceId, Identity> suspects;
  Debts debts_of_new_parts;
  std::string described_switch;   ///< Of a fault in a fabric dump: a switch that a later dump has to have.
  std::optional<Trial> shown_by;  ///< The finding's `row`.
  std::vector<Trial> fell_short;  ///< Its `shortfalls`.
  std::string attempt;            ///< How a later run fell short, as a sentence.
};

/// A failure that a later run has cleared.
struct Repair {
  Finding finding;
  std::string found_in;  ///< The runs' files.
  std::string cleared_in;
};

/// What stands against a cluster after a series of runs. Nothing leaves it because a later run does not mention it:
/// only because that run has measured the same cases on the same parts, and has reached what the earlier one expected.
class Ledger {
 public:
  /// A soak clears wrong data only if it is as long as the criteria ask of any.
  void require_soaks_of(const Criteria& criteria);

  /// Pays what the run can, and removes the entries that owe nothing more. `its` are the run's own findings, and `end`
  /// is the cluster after all runs. Without `when`, the run is taken to follow those of all entries.
  void settle(const Run& run, const std::vector<Finding>& its, const Inventory& end, const PastRun* when);

  void enter_findings(const Run& run, const PastRun& when, std::vector<Finding> findings);
  /// What the run did not get to, and the `unconfirmed` rows of suspects that it did not retest.
  void enter_gaps(const Run& run, const PastRun& when, const std::vector<std::size_t>& unconfirmed);
  /// The parts that are new since the runs before owe what their places have been through. Call it for each run in
  /// turn.
  void enter_new_parts(const Run& run, const PastRun& when);
  /// After that: all nodes owe the tests that the node `model` has been through, and those of `every_case` its cases.
  void enter_untested(const Run& cluster, const std::string& model, const std::set<std::string>& every_case);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  /// Oldest first, each by the first run that found it.
  [[nodiscard]] const std::vector<Repair>& repairs() const { return repairs_; }
  [[nodiscard]] Register& names() { return names_; }
  [[nodiscard]] const Register& names() const { return names_; }

 private:
  /// For each case, whether a place has been its source and its destination.
  using Record = std::vector<bool>;

  void add_gap(const DebtFinder& run, Entry entry);
  void allow_for_replacements(const std::map<PlaceId, Identity>& now, const std::map<PlaceId, Identity>& end,
                              Entry& entry) const;
  void owe_for_moved_parts(const std::map<PlaceId, Identity>& now, const PastRun& when);
  void record(const DebtFinder& run);
  /// The trials at `place` of what `model` has been through.
  [[nodiscard]] std::vector<Debt> debts_like(PlaceId model, PlaceId place) const;

  Register names_;
  double least_soak_s_ = kUnknown;
  std::vector<Entry> entries_;
  std::vector<Repair> repairs_;
  std::map<PlaceId, Identity> parts_;  ///< The last that was seen in each place.
  std::map<PlaceId, Record> records_;
};

/// A slow part is the same fault whether its peers or a limit showed it. Each unmet term is one of its own.
bool is_same_symptom(const Finding& a, const Finding& b);
/// Whether the later finding tells all that the earlier does: the same of the same part, or of more of its node.
bool covers(const Finding& later, const Finding& earlier);
/// Whether both are about some part, whatever they say of it.
bool share_a_part(const Finding& a, const Finding& b);

/// Whether it is about the nodes' settings, or about the cluster as the criteria or a baseline would have it. The
/// latest inventory decides those, with no measurement.
bool is_of_inventory(const Finding& finding);

}  // namespace fabricvet::judge
