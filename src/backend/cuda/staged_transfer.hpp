#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// Either end of a copy between two GPUs through a ring of chunks in pinned shared host memory. The source's GPU fills
/// chunks while the destination's empties them, so both legs run at once, and the time covers both.
std::unique_ptr<Transfer> make_staged_transfer(Gpu& gpu, const Assignment& assignment);

}  // namespace fabricvet::cuda
