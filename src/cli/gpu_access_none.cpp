#include "cli/gpu_access.hpp"

namespace fabricvet::cli {

std::string gpu_support() { return "cpu backend only: built without CUDA"; }

std::unique_ptr<GpuAccess> make_gpu_access(const RunOptions& /*options*/, const probe::Environment& /*environment*/) {
  return nullptr;
}

}  // namespace fabricvet::cli
