#pragma once

// The sentences that the verdict's formats share.

#include <span>
#include <string>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::report {

/// "FAIL: 2 failures, 1 warning; 4 nodes, 32 GPUs, cuda backend; 12 of 900 measurements unjudged".
std::string verdict_line(const Run& run, const Verdict& verdict);

/// "PASS".
std::string_view word_of(Decision decision);

/// "FAIL [slow-nic] " and the summary.
std::string title_of(const Finding& finding);

/// The findings' titles as wrapped lines, indented so far. Failures with the same next action are listed together,
/// above that action.
std::string titles_and_actions(std::span<const Finding> findings, std::size_t indent = 0);

/// "imported from nccl-tests, nvbandwidth".
std::string origin_of(const Run& run);

/// "2 failures, 1 warning, 3 notes"; empty for none.
std::string count_by_severity(std::span<const Finding> findings);

/// "Measured 24.1 GB/s, expected 48.9 GB/s (basis: peers).", and the reason of any waiver.
std::string comparison_of(const Finding& finding);

std::string coverage_line(const Run& run, const Coverage& coverage);

/// "This run would have failed a PCIe link 12% slow or a NIC 13% slow."
std::string resolution_line(const Run& run, const Verdict& verdict);

}  // namespace fabricvet::report
