#pragma once

#include <iosfwd>

#include "model/run.hpp"

namespace fabricvet::report {

/// A header and one row per measurement, as RFC 4180 has it. A cell that does not apply is empty.
void write_csv(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
