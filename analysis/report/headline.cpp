#include <fmt/format.h>

#include <cmath>

#include "model/units.hpp"
#include "report/summary.hpp"
#include "report/tally.hpp"
#include "report/text.hpp"

namespace fabricvet::report {
namespace {

Tally tally_of(const Run& run) {
  Tally tally;
  for (const Measurement& row : run.measurements) tally.add(row);
  return tally;
}

std::string outcome_line(const Run& run) {
  const Tally tally = tally_of(run);
  std::string line = run.complete ? "COMPLETE" : "INCOMPLETE";
  if (tally.failed() > 0) line = run.complete ? "FAILED" : "FAILED and incomplete";
  if (tally.corrupt > 0) {
    line += fmt::format(": WRONG DATA in {} of {}", tally.corrupt, counted(tally.rows, "measurement"));
  } else if (tally.verified > 0) {
    line += fmt::format(": data correct in {}", counted(tally.verified, "verified measurement"));
  } else {
    line += ": no data was verified";
  }
  if (tally.timeouts > 0) line += fmt::format(", {}", counted(tally.timeouts, "timeout"));
  if (tally.errors > 0) line += fmt::format(", {}", counted(tally.errors, "error"));
  if (tally.skipped > 0) line += fmt::format(", {} skipped", tally.skipped);
  if (tally.unverified > 0) line += fmt::format(", {} without a data check", tally.unverified);
  if (const auto left = std::ssize(run.plan) - tally.rows; left > 0) line += fmt::format(", {} not run", left);
  return line + (run.share_gpu ? ". A functional check: ranks shared a GPU." : ". Speeds are not judged.");
}

std::string setting_line(const Run& run) {
  std::string line = fmt::format("{} backend", name_of(run.source));
  if (const auto note = run.provenance.find("backend_note"); note != run.provenance.end() && !note->second.empty()) {
    line += fmt::format(" ({})", note->second);
  }
  line += fmt::format(", {} on {}", counted(std::ssize(run.inventory.ranks), "rank"),
                      counted(std::ssize(run.inventory.nodes), "node"));
  if (std::isfinite(run.duration_s)) line += fmt::format(", {}", format_seconds(run.duration_s));
  return line;
}

}  // namespace

std::string headline(const Run& run) {
  std::string text = paragraph(outcome_line(run)) + paragraph(setting_line(run));
  text.pop_back();
  return text;
}

int exit_code(const Run& run) {
  if (tally_of(run).failed() > 0) return 3;
  return run.complete ? 0 : 4;
}

}  // namespace fabricvet::report
