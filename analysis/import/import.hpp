#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

#include "import/common/parser.hpp"
#include "model/run.hpp"
#include "model/units.hpp"

namespace fabricvet::import {

struct Limits {
  std::int64_t bytes = kGiB;          ///< In one log.
  std::int64_t figures = 10'000'000;  ///< In all logs.
  std::int64_t runs = 100'000;
};

/// The runs of other tools that one log holds, in the order in which they begin.
struct LogFile {
  std::string name;  ///< Its path, or "stdin".
  std::vector<Transcript> runs;
};

/// Reads the logs of one import. Both ways throw UsageError for a log that cannot be read, is not text, holds no run,
/// or is past a limit.
class Reader {
 public:
  /// With a tool for `only`, the output of the others is passed over.
  explicit Reader(Options options = {}, Limits limits = {}, Tool only = Tool::none)
      : options_(options), limits_(limits), only_(only) {}

  LogFile read(std::istream& in, const std::string& name);
  LogFile read_file(const std::string& path);

  /// What the logs so far have used of the limits.
  struct Tally {
    std::int64_t figures = 0;
    std::int64_t runs = 0;
  };

 private:
  Options options_;
  Limits limits_;
  Tool only_;
  Tally tally_;
};

/// A run whose measurements are made when they are asked for, since they are four times the size of the figures.
struct Results {
  Run run;
  Batches measurements;
  std::vector<std::int64_t> figures;  ///< How many each of Run::logs has.
};

/// The results that the logs make together. `node`, unless empty, is the name for runs that name no host. Throws
/// UsageError for logs that cannot share a results file.
Results results_of(std::vector<LogFile> files, const std::string& node = {});
/// The same with the measurements in the run.
Run assemble(std::vector<LogFile> files, const std::string& node = {});

}  // namespace fabricvet::import
