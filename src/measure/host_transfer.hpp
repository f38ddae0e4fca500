#pragma once

#include <memory>

#include "ports/transfer.hpp"

namespace fabricvet::measure {

/// The cpu engine: copies, and the pointer chase, on memory that this process has mapped. The leg has all its
/// addresses. The transfer holds on to `memory`, since one that was given up may outlive its backend.
std::unique_ptr<Transfer> make_host_transfer(const Leg& leg, std::shared_ptr<const void> memory = {});

}  // namespace fabricvet::measure
