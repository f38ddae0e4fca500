#pragma once

#include <array>
#include <string>
#include <vector>

#include "import/import.hpp"

namespace fabricvet::import {

/// What a file's name says of the ends of its runs.
struct NamedEnds {
  std::vector<std::string> hosts;  ///< Two, one or none.
  std::vector<std::string> ports;  ///< In the order of the name.
  std::string rest;                ///< The name without the words for tools and tests; never empty.
};

/// For each file. Names such as alpha-beta are pairs only if the other files show that.
std::vector<NamedEnds> ends_in_names(const std::vector<LogFile>& files);

}  // namespace fabricvet::import
