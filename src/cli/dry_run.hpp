#pragma once

#include <iosfwd>

#include "campaign/sizing.hpp"

namespace fabricvet::cli {

/// Prints the rounds, the memory and the estimated time.
void write_dry_run(const Inventory& inventory, const campaign::Sizing& sizing, std::ostream& out);

}  // namespace fabricvet::cli
