#pragma once

// The run against the criteria: a requirement for each term, and what the criteria make of the findings.

#include <string_view>
#include <vector>

#include "judge/reading.hpp"
#include "judge/run_index.hpp"
#include "model/verdict.hpp"

namespace fabricvet::judge {

/// How the run stands to one limit.
struct LimitOutcome {
  Requirement requirement;
  std::vector<std::size_t> unmet_rows;  ///< Indices into Run::measurements.
};

struct HeldLimits {
  Readings readings;  ///< For the locator, which puts the broken limits on parts.
  std::vector<LimitOutcome> outcomes;
  std::vector<std::string> gaps;
};

/// A retest supersedes an earlier attempt.
HeldLimits hold_limits(const RunIndex& index);

/// "at least 45.0 GB/s (90% of line rate)", for a reading of a limit.
std::string what_is_asked(const Reading& reading, const RunIndex& index);

/// What the links of a transfer carry by design, in GB/s one way. NaN if that is unknown, as for a collective.
double line_rate_of(const topology::Machine& machine, const Measurement& row);

/// Adds the requirements of `expect`, with their findings and gaps. It comes after the other rules, since it tells
/// what they found of the uplinks.
void hold_expectations(const RunIndex& index, Verdict& verdict);

/// Negative if `version` is earlier than `wanted`, and 0 if it begins with all of that one's parts.
int compare_versions(std::string_view version, std::string_view wanted);

/// The last step before the decision. It makes failures of warnings, applies the waivers, and adds the limits'
/// requirements. No limit is then unmet without a failure or a waiver.
void settle_contract(const RunIndex& index, std::vector<LimitOutcome> limits, Verdict& verdict);

}  // namespace fabricvet::judge
