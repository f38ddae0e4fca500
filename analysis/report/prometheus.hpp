#pragma once

#include <iosfwd>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

/// The verdict and the figures as gauges in Prometheus's text format, in base units, each series once.
void write_prometheus(const Run& run, const Verdict& verdict, std::ostream& out);

}  // namespace fabricvet::report
