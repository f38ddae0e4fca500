#include "cli/gpu_access.hpp"

namespace fabricvet::cli {

std::string gpu_support() { return "cpu backend only: built without CUDA"; }

std::unique_ptr<GpuAccess> make_gpu_access(bool /*share_gpu*/) { return nullptr; }

}  // namespace fabricvet::cli
