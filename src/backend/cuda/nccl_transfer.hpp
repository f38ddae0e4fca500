#pragma once

#include <memory>

#include "cuda/communicator.hpp"
#include "cuda/gpu.hpp"
#include "model/inventory.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// A collective, or all of a rank's sends and receives in a round.
std::unique_ptr<Transfer> make_nccl_transfer(Gpu& gpu, const Assignment& assignment, const Layout& layout,
                                             Communicators& communicators, nccl_log::Log& log);

}  // namespace fabricvet::cuda
