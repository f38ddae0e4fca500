#pragma once

#include <iosfwd>

#include "model/run.hpp"

namespace fabricvet::report {

/// One line for each case of a soak: how its links began, ran and ended, and the lowest figure with its place and time.
void write_soak(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
