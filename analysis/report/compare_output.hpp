#pragma once

#include <iosfwd>

#include "compare/compare.hpp"

namespace fabricvet::report {

/// Medians and the worst, so that its length does not grow with the cluster.
void write_comparison(const Run& run, const compare::Comparison& comparison, std::ostream& out);

void write_comparison_json(const Run& run, const compare::Comparison& comparison, std::ostream& out);

}  // namespace fabricvet::report
