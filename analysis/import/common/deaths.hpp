#pragma once

// What shells, MPI launchers and Slurm print when a program ends badly, whichever tool it is.

#include <string_view>

namespace fabricvet::import {

/// Whether the line says that the program ended by a signal. It is enough to call a run dead.
bool tells_of_crash(std::string_view text);

/// The words with which the line complains, or none. Launchers also complain of runs that go on to finish, so this
/// needs a parser that can tell whether its run did.
std::string_view complaint_in(std::string_view text);

}  // namespace fabricvet::import
