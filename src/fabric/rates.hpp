#pragma once

#include <string>
#include <string_view>

#include "model/cable.hpp"

namespace fabricvet::fabric {

/// Sets the cable's width, speed and rate from its lanes and a lane's speed: "NDR", or "106.25" or "100" Gb/s. Returns
/// false, and sets nothing, if either is none of InfiniBand's.
bool set_rate(Cable& cable, int width, std::string_view lane);

/// What is left for data, in Gb/s; not positive if the rate is unknown. QDR and FDR10 differ only in this.
double data_rate(const Cable& cable);

/// "4xNDR (400 Gb/s)", or "400 Gb/s" if the lanes are unknown.
std::string name_of_rate(const Cable& cable);

}  // namespace fabricvet::fabric
