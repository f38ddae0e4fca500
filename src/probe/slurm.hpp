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

/// The lowest level of Slurm's topology address, if it is of this kind: "switch" or "block". Else empty. Slurm joins
/// the names with dots, so where they have dots themselves, all the levels together are given.
std::string lowest_level(const Environment& environment, std::string_view kind);

/// The CPUs that Slurm gave this job here, where no cgroup holds the job to them. Empty if the job may use all that
/// its cgroup allows (`allowed`), or nothing is known.
CpuSet unenforced_job_cpus(const Environment& environment, const CpuSet& allowed, const std::filesystem::path& root);

}  // namespace fabricvet::probe
