#pragma once

#include <memory>
#include <string>

#include "model/inventory.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cuda {

/// Sets the environment that CUDA and NCCL read once. Call it before any of their functions, while this is the only
/// thread. `shared_gpu` makes NCCL accept several ranks on one GPU, by having it take each for a host of its own.
void prepare_environment(bool shared_gpu);

/// The backend on the GPU that `open_device` has opened.
std::unique_ptr<Backend> make_backend(int ordinal, bool shared_gpu, const Layout& layout, Comm& comm,
                                      Affinity& affinity);

}  // namespace fabricvet::cuda
