#pragma once

#include <filesystem>
#include <string>

#include "probe/cpu_set.hpp"
#include "probe/environment.hpp"

namespace fabricvet::probe {

/// The variables that Slurm set on this very node; empty if there are none. mpirun may hand every rank those of the
/// node where it was started.
Environment local_slurm_environment(const Environment& environment, const std::string& host,
                                    const std::filesystem::path& root);

/// The lowest switch or block in Slurm's topology address. Empty if it has none.
std::string leaf_of(const Environment& environment);

/// The CPUs that Slurm gave this job here, where no cgroup holds the job to them. Empty if the job may use all that
/// its cgroup allows (`allowed`), or nothing is known.
CpuSet unenforced_job_cpus(const Environment& environment, const CpuSet& allowed, const std::filesystem::path& root);

}  // namespace fabricvet::probe
