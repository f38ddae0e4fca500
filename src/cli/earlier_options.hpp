#pragma once

#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace fabricvet::cli {

/// The words of `run` once those of the run that it resumes or retests are taken in.
struct SettledWords {
  std::vector<std::string> words;
  std::string note;  ///< Tells which of those given were set aside; empty if none.
};

/// `defaults` are the options that a job script has added, each with its value; to set them aside needs no note. Words
/// that name no earlier file, or one that this process cannot read, stay as they are. Throws UsageError or HelpWanted.
SettledWords settle_words(Words given, const std::string& defaults);

}  // namespace fabricvet::cli
