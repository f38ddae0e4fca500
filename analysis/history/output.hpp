#pragma once

#include <iosfwd>
#include <string>

#include "history/diff.hpp"
#include "history/trend.hpp"
#include "report/verdict.hpp"

namespace fabricvet::history {

void write_difference(const Difference& difference, report::Detail detail, std::ostream& out);
void write_difference_json(const Difference& difference, std::ostream& out);
/// A row for each finding and each change.
void write_difference_csv(const Difference& difference, std::ostream& out);

/// "SINKING: 2 of 4096 speeds; 12 runs from 2025-03-01 08:00 to 2025-03-12 08:00 UTC".
std::string trend_line(const Trend& trend);
void write_trend(const Trend& trend, report::Detail detail, std::ostream& out);
void write_trend_json(const Trend& trend, std::ostream& out);
/// A row for each part in each run.
void write_trend_csv(const Trend& trend, std::ostream& out);

/// "2025-03-01 08:00", in UTC.
std::string minute_of(const PastRun& run);

}  // namespace fabricvet::history
