#pragma once

#include <memory>

#include "model/inventory.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cpu {

/// The backend on host memory. A rank's "device" is a segment that all ranks of its node have mapped.
std::unique_ptr<Backend> make_backend(int rank, const Layout& layout, Affinity& affinity);

}  // namespace fabricvet::cpu
