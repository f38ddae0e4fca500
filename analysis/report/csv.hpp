#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "model/run.hpp"

namespace fabricvet::report {

/// The text as a cell that no spreadsheet takes for a formula.
std::string csv_text(std::string_view text);

/// A header and one row per measurement, as RFC 4180 has it. A cell that does not apply is empty.
void write_csv(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
