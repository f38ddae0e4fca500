#pragma once

#include <iosfwd>

#include "campaign/sizing.hpp"
#include "model/time_spent.hpp"

namespace fabricvet::cli {

/// Prints the rounds, the memory and the estimated time. `launch` is what starting this job took; empty if
/// there is none.
void write_dry_run(const Inventory& inventory, const campaign::Sizing& sizing, const std::vector<TimeSpent>& launch,
                   std::ostream& out);

}  // namespace fabricvet::cli
