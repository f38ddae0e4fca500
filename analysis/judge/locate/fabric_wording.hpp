#pragma once

// What a finding says of the switches, beyond what it says of any part.

#include "judge/locate/locate.hpp"

namespace fabricvet::judge {

/// For a leaf's uplinks or a spine: what else it could be, and what to do.
void advise_on_fabric(Finding& finding, const Culprit& culprit, const RunIndex& index);

/// Why collisions are not the cause, and which cables there are.
void remark_on_fabric(Finding& finding, const Culprit& culprit, const RunIndex& index);

/// "leaf01 to leaf02, flow label 7", with which its path can be taken again.
std::string way_through_fabric(const Task& task, const topology::Machine& machine);

}  // namespace fabricvet::judge
