#pragma once

// A plan in the dump's words.

#include <string>
#include <vector>

#include "cabling/rules.hpp"

namespace fabricvet::cabling {

/// The plan's cables, with each device that the dump has named as it is there: found by GUID, else by name. A host's
/// GUID stays only if the dump has it. Where the dump numbers a switch's ports, panel labels become those numbers, and
/// a label that cannot is dropped. Each cable begins at its host or its lower switch.
std::vector<Cable> in_words_of_dump(Cables plan, Cables dump, const fabric::Switches& switches);

/// The same for two ends just if they are one device.
std::string device_of(const CableEnd& end);

/// Whether nothing that both ends tell sets them apart.
bool may_be_same(const CableEnd& a, const CableEnd& b);

}  // namespace fabricvet::cabling
