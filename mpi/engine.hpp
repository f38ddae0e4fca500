#pragma once

#include <memory>

#include "ports/backend.hpp"

namespace fabricvet::mpi {

/// The mpi engine: transfers between two ranks, and MPI's own collectives.
std::unique_ptr<TransferFactory> make_engine(int rank);

}  // namespace fabricvet::mpi
