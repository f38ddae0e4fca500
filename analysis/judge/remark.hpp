#pragma once

// A finding's first line of evidence is the figure that shows it best, and one screen has room for only a few more.
// So a remark that the reader must not miss goes second.

#include <string>
#include <utility>

#include "model/verdict.hpp"

namespace fabricvet::judge {

inline void add_remark(Finding& finding, std::string remark) {
  finding.evidence.insert(finding.evidence.begin() + (finding.evidence.empty() ? 0 : 1), std::move(remark));
}

/// The one that was added last, of a finding that has any.
inline const std::string& last_remark(const Finding& finding) {
  return finding.evidence.at(finding.evidence.size() > 1 ? 1 : 0);
}

}  // namespace fabricvet::judge
