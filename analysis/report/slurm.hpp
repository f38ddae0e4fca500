#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"

namespace fabricvet::report {

/// The options with which sbatch or srun gets these nodes of the run again, quoted for a shell.
std::string slurm_options_for(const Run& run, const std::vector<std::string>& nodes);

}  // namespace fabricvet::report
