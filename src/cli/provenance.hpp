#pragma once

#include <map>
#include <string>

#include "cli/arguments.hpp"

namespace fabricvet::cli {

/// "fabricvet 0.1.0 (cuda backend built with CUDA 13.0)".
std::string version_text();

/// "2026-01-31T12:00:00.000000Z".
std::string precise_time();

/// The version, the time, and the command line.
std::map<std::string, std::string> own_provenance(std::string_view command, Words words);

/// "fabricvet-20260131-120000-4711.h5", where the last part is the tag, if any: a Slurm job, or "imported".
std::string default_output_name(const std::string& tag);

}  // namespace fabricvet::cli
