#pragma once

#include <filesystem>

#include "model/run.hpp"
#include "model/verdict.hpp"
#include "plan/request.hpp"

namespace fabricvet::cli {

/// Writes the results file. If that fails, it says why on stderr and returns false.
bool save_results(const Run& run, const std::filesystem::path& path);

/// The end of `run` and `simulate`: saves the run, prints the verdict and figures, and returns the exit code. A run
/// that could not be saved is at best incomplete.
int conclude(const Run& run, const plan::Request& request, Verdict verdict, const std::filesystem::path& path);

}  // namespace fabricvet::cli
