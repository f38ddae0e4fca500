#pragma once

#include <string>

#include "cuda/runtime.hpp"

namespace fabricvet::cuda {

/// A handle with which another process of the node can import the allocation; empty if this system has no CUDA IPC.
std::string export_memory(const DeviceMemory& memory, int ordinal);

/// Maps another rank's allocation into this rank's context, enabling peer access if need be. Null if the two GPUs have
/// no peer access. Throws Unsupported if this GPU has all the peers it can have, and UsageError if IPC is blocked.
Import import_memory(const std::string& handle, int ordinal);

}  // namespace fabricvet::cuda
