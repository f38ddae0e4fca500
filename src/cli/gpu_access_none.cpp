#include "cli/gpu_access.hpp"
#include "model/error.hpp"

namespace fabricvet::cli {
namespace {

constexpr const char* kNoCuda =
    "this fabricvet was built without the cuda backend. Build it where nvcc and NCCL are found, or use --backend cpu.";

}  // namespace

std::string gpu_support() { return "cpu backend only: built without CUDA"; }

void prepare_gpu_environment(bool /*share_gpu*/) {}

int choose_gpu(int /*local_rank*/, Rank& /*rank*/, Node& /*node*/) { throw UsageError(kNoCuda); }

std::unique_ptr<Backend> open_gpu(int /*ordinal*/, bool /*share_gpu*/, const Layout& /*layout*/, Comm& /*comm*/,
                                  Affinity& /*affinity*/, Rank& /*rank*/) {
  throw UsageError(kNoCuda);
}

}  // namespace fabricvet::cli
