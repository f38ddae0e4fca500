#pragma once

#include <cmath>
#include <string>
#include <tuple>
#include <utility>

#include "judge/criteria.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// Makes a requirement of all that is held against one term.
class TermTally {
 public:
  TermTally(const Criteria& criteria, const Term& term, std::string required, std::string unit = "")
      : requirement_{.text = term.text,
                     .line = term.line,
                     .group = term.group < 0 ? "" : criteria.groups[term.group].name,
                     .required = std::move(required),
                     .unit = std::move(unit)} {}

  /// The lower the `margin`, the worse. `describe` gives what was found and where, and is called only for the worst so
  /// far.
  void add(bool met, double margin, double value, const auto& describe) {
    requirement_.unmet_rows += met ? 0 : 1;
    if (requirement_.rows++ > 0 && std::pair(met, margin) >= worst_) return;
    worst_ = {met, margin};
    requirement_.worst = value;
    std::tie(requirement_.found, requirement_.where) = describe();
  }

  /// Something that the term holds for cannot be held against it. The first reason is kept.
  void lack(std::string why) {
    if (requirement_.note.empty()) requirement_.note = std::move(why);
  }

  [[nodiscard]] bool is_idle() const { return requirement_.rows == 0 && requirement_.note.empty(); }

  /// Of the bounds of one limit, that with the least is the one to show.
  [[nodiscard]] auto standing() const {
    return std::tuple(requirement_.unmet_rows == 0, requirement_.note.empty(), worst_.second);
  }

  [[nodiscard]] Requirement requirement() const {
    Requirement result = requirement_;
    result.status = result.unmet_rows > 0                    ? Compliance::unmet
                    : result.rows > 0 && result.note.empty() ? Compliance::met
                                                             : Compliance::unmeasured;
    return result;
  }

 private:
  Requirement requirement_;
  std::pair<bool, double> worst_{true, HUGE_VAL};
};

/// Whether the node is one of the term's group, if it has one.
inline bool is_in_group(const Criteria& criteria, const Term& term, const Node& node) {
  return term.group < 0 || criteria.groups[term.group].nodes.contains(node.name);
}

}  // namespace fabricvet::judge
