#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "judge/criteria.hpp"
#include "model/run.hpp"

namespace fabricvet::cli {

/// The options followed by --criteria and --baseline.
std::vector<Option> with_standards(std::vector<Option> options);

/// The values of those two options; empty where not given.
struct StandardFiles {
  std::filesystem::path criteria;
  std::filesystem::path baseline;
};

StandardFiles standard_files(const Arguments& arguments);

/// What the user wants a run held against. Everything here throws UsageError.
class Standards {
 public:
  Standards() = default;
  /// Reads and checks the files.
  explicit Standards(const StandardFiles& files);

  /// Puts them in the run, in place of any that it had, and returns the criteria that then hold. The run's source and
  /// share_gpu must be set.
  judge::Criteria apply_to(Run& run) const;

 private:
  std::optional<std::string> criteria_;
  Baseline baseline_;
  Source baseline_source_ = Source::cuda;
};

}  // namespace fabricvet::cli
