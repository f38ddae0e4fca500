#pragma once

#include <map>
#include <memory>
#include <vector>

#include "mpi/polled_transfer.hpp"

namespace fabricvet::mpi {

/// The communicators made so far, by their members. MPI_Finalize ends them: to free one is collective, and would block
/// on a collective that was given up.
using Groups = std::map<std::vector<int>, MPI_Comm>;

std::unique_ptr<Transfer> make_collective_transfer(const Assignment& assignment, int rank, Groups& groups);

}  // namespace fabricvet::mpi
