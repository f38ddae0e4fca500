#pragma once

#include <memory>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// The cpu engine: copies, and the pointer chase, on memory that this process has mapped. The leg has all its
/// addresses.
std::unique_ptr<Transfer> make_host_transfer(const Leg& leg);

}  // namespace fabricvet::measure
