#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace fabricvet::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

bool ProgressLine::on_terminal() { return isatty(STDERR_FILENO) == 1; }

void ProgressLine::show(const campaign::Progress& progress) {
  const bool same_stage = progress.retest ? shown_retest_ : shown_test_ == progress.next.test;
  if (same_stage && since_shown_.seconds() < (terminal_ ? 0.1 : 10)) return;
  shown_test_ = progress.next.test;
  shown_retest_ = progress.retest;
  since_shown_.lap();
  const std::string line = fmt::format("{} {} of {}, about {} left: {}, {}", progress.retest ? "retest" : "round",
                                       progress.done + 1, progress.total, format_seconds(progress.seconds_left),
                                       describe(progress.next), format_size(progress.next.bytes));
  // A line that wraps could not be erased.
  std::cerr << (terminal_ ? kEraseLine + line.substr(0, 79) : line + "\n");
}

void ProgressLine::clear() const {
  if (terminal_) std::cerr << kEraseLine;
}

}  // namespace fabricvet::cli
