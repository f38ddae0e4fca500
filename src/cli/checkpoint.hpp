#pragma once

#include <filesystem>
#include <utility>

#include "measure/stopwatch.hpp"
#include "model/run.hpp"

namespace fabricvet::cli {

/// Keeps a run's file up to date as the run goes.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path path) : path_(std::move(path)) {}

  /// False if it failed. Only the first failure is reported: the run goes on, and the last good file stays.
  bool save(Run& run);

  /// Saves unless that would bring the time spent on saving above 4% of the run's.
  void save_if_due(Run& run);

 private:
  std::filesystem::path path_;
  measure::Stopwatch since_saved_;
  double last_took_s_ = 0;
  bool has_failed_ = false;
};

}  // namespace fabricvet::cli
