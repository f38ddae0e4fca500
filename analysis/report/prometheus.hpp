#pragma once

#include <cstdint>
#include <iosfwd>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

enum class Metrics : std::uint8_t { by_measurement, by_part };

/// The verdict and the figures as gauges in Prometheus's text format, in base units, each series once.
void write_prometheus(const Run& run, const Verdict& verdict, Metrics metrics, std::ostream& out);

}  // namespace fabricvet::report
