#pragma once

#include <cstddef>

#include "cuda/communicator.hpp"

namespace fabricvet::cuda {

/// Runs `calls` as one NCCL group, which is closed even if one of them throws.
void in_group(const std::function<void()>& calls);

/// Starts one collective, rooted at the communicator's first member. `position` is this rank's among them.
void start_collective(const Case& what, const std::byte* from, std::byte* to, const Communicator& communicator,
                      int position, cudaStream_t stream);

}  // namespace fabricvet::cuda
