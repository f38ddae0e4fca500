#include "cli/gpu_access.hpp"
#include "cuda/backend.hpp"
#include "cuda/device.hpp"
#include "probe/gpu_choice.hpp"

namespace fabricvet::cli {
namespace {

class CudaAccess : public GpuAccess {
 public:
  explicit CudaAccess(bool share_gpu) : process_(share_gpu) {}

  void choose(int local_rank, Rank& rank, Node& node) override {
    cuda::describe_libraries(node);
    const std::vector<cuda::VisibleDevice> devices = cuda::visible_devices();
    std::vector<std::string> addresses;
    addresses.reserve(devices.size());
    for (const cuda::VisibleDevice& device : devices) addresses.push_back(device.pci);
    const cuda::VisibleDevice& chosen = devices.at(probe::choose_device(addresses, local_rank));
    rank.model = chosen.model;
    rank.uuid = chosen.uuid;
    rank.pci = chosen.pci;
    rank.compute_capability = chosen.compute_capability;
    ordinal_ = chosen.ordinal;
  }

  std::unique_ptr<Backend> open(const Layout& layout, Comm& comm, Affinity& affinity, Rank& rank) override {
    rank.free_device_memory = cuda::open_device(ordinal_);
    return cuda::make_backend(ordinal_, process_, layout, comm, affinity);
  }

 private:
  cuda::Process process_;
  int ordinal_ = -1;
};

}  // namespace

std::string gpu_support() { return "cuda and cpu backends, CUDA " + cuda::toolkit_version(); }

std::unique_ptr<GpuAccess> make_gpu_access(bool share_gpu) { return std::make_unique<CudaAccess>(share_gpu); }

}  // namespace fabricvet::cli
