#pragma once

#include "campaign/campaign.hpp"
#include "measure/stopwatch.hpp"

namespace fabricvet::cli {

/// Shows progress on stderr: one line that is rewritten on a terminal, else a plain line now and then.
class ProgressLine {
 public:
  void show(const campaign::Progress& progress);
  /// Removes the line from a terminal.
  void clear() const;

 private:
  static bool on_terminal();

  bool terminal_ = on_terminal();
  measure::Stopwatch since_shown_;
  std::optional<Test> shown_test_;
  bool shown_retest_ = false;
};

}  // namespace fabricvet::cli
