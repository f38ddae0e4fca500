#include <algorithm>
#include <iostream>
#include <span>

#include "cli/commands.hpp"
#include "cli/standards.hpp"
#include "judge/judge.hpp"
#include "report/compare_output.hpp"
#include "report/wording.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {
namespace {

/// The ratios of a failed run may all be usual, and must not be taken for a pass.
void write_failures(const Verdict& verdict, bool simulated, std::ostream& out) {
  constexpr std::ptrdiff_t kMostFailures = 3;
  const std::ptrdiff_t failures = std::ranges::count(verdict.findings, Severity::fail, &Finding::severity);
  if (failures == 0) return;
  out << "The run failed" << (simulated ? " (SIMULATED)" : "")
      << ". A slow link slows both sides, so a normal ratio does not rule one out.\n";
  out << report::titles_and_actions(std::span(verdict.findings).first(std::min(failures, kMostFailures)), 2);
  if (failures > kMostFailures) out << "  and " << failures - kMostFailures << " more, which 'fabricvet check' shows\n";
  out << '\n';
}

}  // namespace

int compare_command(Words words) {
  const Arguments arguments({"compare",
                             "Compare NCCL with raw copies (on the cpu backend, MPI with memcpy), and explain the gap.",
                             {{"format", "F", "text (the default) or json"}},
                             "FILE.h5"},
                            words);
  const bool json = arguments.choice("format", {"text", "json"}, "format") == "json";
  Run run = store::read(arguments.operand());
  const compare::Comparison comparison = compare::compare(run);
  if (!json)
    write_failures(judge::judge(run, Standards().apply_to(run)).verdict, run.source == Source::simulated, std::cout);
  (json ? report::write_comparison_json : report::write_comparison)(run, comparison, std::cout);
  return 0;
}

}  // namespace fabricvet::cli
