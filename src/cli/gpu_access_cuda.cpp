#include "cli/gpu_access.hpp"
#include "cuda/backend.hpp"
#include "cuda/device.hpp"
#include "probe/gpu_choice.hpp"

namespace fabricvet::cli {

std::string gpu_support() { return "cuda and cpu backends, CUDA " + cuda::toolkit_version(); }

void prepare_gpu_environment(bool share_gpu) { cuda::prepare_environment(share_gpu); }

int choose_gpu(int local_rank, Rank& rank, Node& node) {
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
  return chosen.ordinal;
}

std::unique_ptr<Backend> open_gpu(int ordinal, bool share_gpu, const Layout& layout, Comm& comm, Affinity& affinity,
                                  Rank& rank) {
  rank.free_device_memory = cuda::open_device(ordinal);
  return cuda::make_backend(ordinal, share_gpu, layout, comm, affinity);
}

}  // namespace fabricvet::cli
