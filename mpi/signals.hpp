#pragma once

#include <chrono>

namespace fabricvet::mpi {

/// From now on SIGTERM, SIGINT and SIGUSR1 are only noted, though a second SIGINT ends the process. Every rank must
/// catch them: if one dies of a launcher's SIGTERM, mpirun kills the rest at once, and rank 0 has no time to save.
void catch_stop_signals();

/// The last of them to arrive, or 0.
int caught_signal();

/// Sleeps for `longest`, or until one of them arrives or `end_signal_wait` is called. It is for one thread at a time.
void wait_for_signal(std::chrono::milliseconds longest);

/// Ends the wait that is under way, or else the next.
void end_signal_wait();

}  // namespace fabricvet::mpi
