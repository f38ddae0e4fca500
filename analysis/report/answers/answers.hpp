#pragma once

#include <iosfwd>
#include <vector>

#include "report/figures.hpp"

// Questions that the summary answers in words. Each writes nothing unless the run has the rows that it is about.

namespace fabricvet::report {

void answer_latency(const std::vector<Series>& all, const Run& run, std::ostream& out);
void answer_staging(const std::vector<Series>& all, const Run& run, std::ostream& out);
void answer_staged_pairs(const std::vector<Series>& all, const Run& run, std::ostream& out);
void answer_clocks(const Run& run, std::ostream& out);
void answer_sharing(const std::vector<Series>& all, const Run& run, std::ostream& out);

/// All that a shared GPU can tell about the staged route: that its data arrived.
void answer_staged_route_verified(const Run& run, std::ostream& out);

}  // namespace fabricvet::report
