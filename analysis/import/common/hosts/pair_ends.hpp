#pragma once

#include <string>
#include <vector>

#include "import/import.hpp"

namespace fabricvet::import {

/// Gives both ends of each run of perftest or OSU a host, and those of perftest a port. Where both sides of one run
/// were saved, only the client's keeps its figures. `node`, unless empty, is for the side that printed the log.
void name_pair_ends(std::vector<LogFile>& files, const std::string& node);

}  // namespace fabricvet::import
