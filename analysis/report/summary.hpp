#pragma once

#include <iosfwd>

#include "model/run.hpp"

namespace fabricvet::report {

/// The figures for a person, in at most 100 columns, and the rows that are not ok.
void write_summary(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
