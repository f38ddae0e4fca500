#pragma once

// All that differs between a build with the cuda backend and one without.

#include <memory>
#include <string>

#include "model/inventory.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cli {

/// How the program was built, in a few words.
std::string gpu_support();

/// Call it before MPI starts any thread.
void prepare_gpu_environment(bool share_gpu);

/// Picks this rank's GPU without opening it, describes it and the libraries, and returns its ordinal.
int choose_gpu(int local_rank, Rank& rank, Node& node);

/// Opens the GPU, and notes its free memory.
std::unique_ptr<Backend> open_gpu(int ordinal, bool share_gpu, const Layout& layout, Comm& comm, Affinity& affinity,
                                  Rank& rank);

}  // namespace fabricvet::cli
