#pragma once

#include <memory>

#include "cuda/gpu.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// A one-sided copy at its initiator. Both addresses of the first leg are set; `peer` holds the mapping of a remote
/// one.
std::unique_ptr<Transfer> make_copy_transfer(Gpu& gpu, const Assignment& assignment, Import peer);

}  // namespace fabricvet::cuda
