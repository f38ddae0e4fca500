#pragma once

#include <memory>

#include "ports/lane.hpp"

namespace fabricvet::measure {

/// The cpu engine: copies, and the pointer chase, on memory that this process has mapped. The leg has all its
/// addresses.
std::unique_ptr<Lane> make_host_lane(const Leg& leg);

}  // namespace fabricvet::measure
