#pragma once

namespace fabricvet::mpi {

/// From now on SIGTERM, SIGINT and SIGUSR1 are only noted, though a second SIGINT ends the process. Every rank must
/// catch them: if one dies of a launcher's SIGTERM, mpirun kills the rest at once, and rank 0 has no time to save.
void catch_stop_signals();

/// The last of them to arrive, or 0.
int caught_signal();

}  // namespace fabricvet::mpi
