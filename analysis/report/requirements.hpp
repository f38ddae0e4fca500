#pragma once

// The criteria's terms and waivers, as the verdict's formats show them.

#include <iosfwd>
#include <string>

#include "model/verdict.hpp"
#include "report/verdict.hpp"

namespace fabricvet::report {

/// "line 7, group old: {test: host, min_gbps: 48}".
std::string name_of_term(const Requirement& requirement);

/// "Required at least 48 GB/s; worst 44.1 GB/s at node03 GPU 5; unmet in 2 of 64 rows."
std::string outcome_of(const Requirement& requirement);

/// "Waiver at line 12, slow-nic at node07, covers 1 finding: the cable is on order."
std::string waiver_line(const WaiverUse& waiver);

/// Nothing without criteria. On one screen a long list loses its last rows, and those that are met come last.
void write_requirements(const Verdict& verdict, Detail detail, std::ostream& out);

}  // namespace fabricvet::report
