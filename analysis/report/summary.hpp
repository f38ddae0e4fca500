#pragma once

#include <iosfwd>
#include <string>

#include "model/run.hpp"

namespace fabricvet::report {

/// What is known without judging a speed: whether the run is complete and its data correct, and what it ran on.
/// A few lines, with no newline after the last.
std::string headline(const Run& run);

/// 3 if any row is corrupt, timed out or an error, else 4 if the run is not complete, else 0.
int exit_code(const Run& run);

/// The figures for a person, in at most 100 columns, and the rows that are not ok. Without the headline.
void write_summary(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
