#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// The ways to get ordinary memory to and from the GPU: through the driver, by registering it for each copy, or through
/// pinned chunks. Their calls block, so they are never gated, and the host's clock times them.
std::unique_ptr<Transfer> make_pageable_transfer(Gpu& gpu, const Assignment& assignment);

}  // namespace fabricvet::cuda
