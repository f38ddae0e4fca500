#pragma once

#include "model/inventory.hpp"
#include "mpi/job.hpp"

namespace fabricvet::mpi {

/// The program's one job. Every rank runs every test, so an assertion must not return before a later collective call.
Job& world();

/// Pretends that the ranks were dealt in turns to at most that many nodes, and tells the job so.
Layout spread_over(int nodes);

}  // namespace fabricvet::mpi
