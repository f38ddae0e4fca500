#pragma once

#include <string>
#include <vector>

#include "history/speeds.hpp"
#include "history/timeline.hpp"

namespace fabricvet::history {

struct Point {
  std::int32_t run = 0;  ///< An index into Trend::runs.
  float gbps = 0;
};

/// One part's speed in one case, from run to run.
struct Course {
  Gauge gauge;
  std::string what;  ///< The case, in words.
  std::vector<Point> points;
  std::vector<std::int32_t> replaced;  ///< The runs in which it was another part than before.
  /// Since it was last replaced: its speed in the first runs, and in the last.
  double early_gbps = kUnknown;
  double late_gbps = kUnknown;
  bool sinking = false;

  [[nodiscard]] double change() const { return late_gbps / early_gbps - 1; }
};

/// The courses of one kind of part in one case.
struct Fleet {
  std::string title;  ///< "pcie h2d: host h2d ce alone, 256 MiB".
  std::vector<std::size_t> courses;
  std::vector<Point> median;
};

struct Trend {
  Source source = Source::cuda;
  std::vector<PastRun> runs;    ///< Oldest first.
  std::vector<Course> courses;  ///< Those that are sinking first, the furthest first.
  std::vector<Fleet> fleets;
};

/// It holds one run at a time. Throws UsageError if the inputs do not belong together or cannot be read.
Trend trend_of(const std::vector<Input>& inputs);

}  // namespace fabricvet::history
