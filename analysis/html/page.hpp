#pragma once

// Pages that need no other file.

#include <filesystem>
#include <string>
#include <vector>

#include "cabling/audit.hpp"
#include "judge/criteria.hpp"
#include "model/run.hpp"

namespace fabricvet::html {

/// A file that the verdict rests on. The page gives its checksum, and takes its title from the first.
struct SourceFile {
  std::string role;            ///< "Results", "Criteria".
  std::filesystem::path path;  ///< Empty if none was given.
};

/// Judges the run and returns its report.
std::string page_of(const Run& run, const judge::Criteria& criteria, const std::vector<SourceFile>& files);

/// The view of the fabric alone.
std::string page_of(const fabric::Description& dump, const cabling::Audit& audit, const std::vector<SourceFile>& files);

}  // namespace fabricvet::html
