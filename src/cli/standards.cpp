#include "cli/standards.hpp"

#include <fmt/format.h>

#include "input/file.hpp"
#include "judge/judge.hpp"
#include "model/error.hpp"
#include "store/store.hpp"

namespace fabricvet::cli {

std::vector<Option> with_standards(std::vector<Option> options) {
  options.push_back({"criteria", "F.yaml", "Expected counts, tolerances and limits; see jobs/criteria-*.yaml"});
  options.push_back({"baseline", "F.h5", "An earlier run to compare each part with"});
  return options;
}

StandardFiles standard_files(const Arguments& arguments) {
  return {arguments.text("criteria"), arguments.text("baseline")};
}

Standards::Standards(const StandardFiles& files) {
  if (!files.criteria.empty()) {
    criteria_ = input::read_small_file(files.criteria);
    // What a failed copy leaves must not pass for a contract that asks nothing.
    if (trim(*criteria_).empty()) {
      throw UsageError(
          fmt::format("{} is empty. To ask for nothing on purpose, write {{}} in it.", files.criteria.string()));
    }
    judge::parse_criteria(*criteria_, files.criteria.string());  // So that a mistake is told with the file's name.
  }
  if (files.baseline.empty()) return;
  const std::string name = files.baseline.string();
  const Run earlier = store::read(files.baseline);
  if (earlier.share_gpu) {
    throw UsageError(
        fmt::format("{} cannot be a baseline: it ran with --share-gpu, so its speeds do not reflect any link.", name));
  }
  baseline_ = judge::baseline_of(earlier, name);
  baseline_source_ = earlier.source;
  if (baseline_.figures.empty()) throw UsageError(fmt::format("{} cannot be a baseline: it holds no figures.", name));
}

judge::Criteria Standards::apply_to(Run& run) const {
  if (!baseline_.name.empty()) {
    if (run.share_gpu) throw UsageError("speeds are not judged with --share-gpu. Leave out --baseline.");
    if (run.source != baseline_source_) {
      throw UsageError(
          fmt::format("the baseline {} holds {} figures, and this run {} ones. Use a baseline of the same kind.",
                      baseline_.name, name_of(baseline_source_), name_of(run.source)));
    }
    run.baseline = baseline_;
  }
  if (criteria_) run.criteria = *criteria_;
  return judge::parse_criteria(run.criteria, "the criteria in the results file");
}

}  // namespace fabricvet::cli
