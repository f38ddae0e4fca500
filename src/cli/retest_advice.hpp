#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>

#include "model/run.hpp"
#include "model/verdict.hpp"

namespace fabricvet::cli {

/// The commands that come next for the run in that file: the jobs that would clear what stands against it, and the
/// merge of a retest. Nothing for a run that passes by itself. `options` are those by which it was judged, if the
/// file does not hold them: shell words, each after a space.
void write_next_jobs(const Run& run, const Verdict& verdict, const std::filesystem::path& file, std::ostream& out,
                     const std::string& options = {});

}  // namespace fabricvet::cli
