#pragma once

#include <iosfwd>

#include "model/run.hpp"

namespace fabricvet::report {

/// The run as one JSON object, written row by row. What is unknown or does not apply is null.
void write_run_json(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
