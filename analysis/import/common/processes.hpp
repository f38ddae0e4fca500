#pragma once

#include <vector>

#include "import/common/transcript.hpp"

namespace fabricvet::import {

/// Makes a run for each process of one in which several printed their tables into one stream.
std::vector<Transcript> part_processes(Transcript mixed);

}  // namespace fabricvet::import
