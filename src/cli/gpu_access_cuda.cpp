#include "cli/gpu_access.hpp"
#include "cuda/backend.hpp"
#include "cuda/device.hpp"
#include "model/run.hpp"
#include "probe/gpu_choice.hpp"
#include "probe/node.hpp"

namespace fabricvet::cli {
namespace {

class CudaAccess : public GpuAccess {
 public:
  explicit CudaAccess(const nccl_log::Needs& needs) : process_(needs) {}

  void choose(int local_rank, Rank& rank, Node& node) override {
    process_.require_usable_settings();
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
    rank.memory_mhz = chosen.memory_mhz;
    rank.memory_bus_bits = chosen.memory_bus_bits;
    rank.domain.mnnvl = process_.mnnvl().possible();
    ordinal_ = chosen.ordinal;
  }

  [[nodiscard]] nccl_log::Settings users_settings() const override { return users_settings_; }

  std::unique_ptr<Backend> open(const Layout& layout, Comm& comm, Affinity& affinity, Rank& rank) override {
    rank.free_device_memory = cuda::open_device(ordinal_);
    rank.multicast = cuda::multicast_support();
    return cuda::make_backend(ordinal_, process_, layout, comm, affinity, rank.c2c ? rank.memory_numa : -1);
  }

 private:
  static nccl_log::Settings read_users_settings() {
    nccl_log::Settings settings{{"NCCL_IB_HCA", ""}, {"NCCL_MNNVL_ENABLE", ""}, {"NCCL_NVLS_ENABLE", ""}};
    for (const char* name : kLimitingNcclSettings) settings[name];
    for (auto& [name, value] : settings) value = nccl_log::users_setting(name.c_str());
    std::erase_if(settings, [](const auto& each) { return each.second.empty(); });
    return settings;
  }

  nccl_log::Settings users_settings_ = read_users_settings();  ///< Before process_ adds its own.
  cuda::Process process_;
  int ordinal_ = -1;
};

}  // namespace

std::string gpu_support() { return "cuda and cpu backends, CUDA " + cuda::toolkit_version(); }

std::unique_ptr<GpuAccess> make_gpu_access(const RunOptions& options, const probe::Environment& environment) {
  nccl_log::Needs needs{.nics = options.nics};
  if (options.request.share_gpu) needs.shared_on_node = probe::probe_node(environment).name;
  return std::make_unique<CudaAccess>(needs);
}

}  // namespace fabricvet::cli
