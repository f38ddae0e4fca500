#include "probe/nvml.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "probe/nvlink.hpp"
#include "probe/nvml_domain.hpp"
#include "probe/nvml_library.hpp"
#include "probe/xid_watch.hpp"

namespace fabricvet::probe {
namespace {

// NVML_FI_DEV_C2C_*, by number because older headers lack them.
constexpr unsigned kC2cLinkCount = 170;
constexpr unsigned kC2cLinkStatus = 171;
constexpr unsigned kC2cLinkMbps = 172;
constexpr unsigned kC2cCrcErrors = 231;
constexpr unsigned kC2cReplays = 232;
constexpr unsigned kC2cRepeatedReplays = 233;

unsigned c2c_links_of(const NvmlLibrary& nvml, nvmlDevice_t device) {
  return static_cast<unsigned>(std::clamp<std::int64_t>(read_fields(nvml, device, {{kC2cLinkCount}}).front(), 0, 64));
}

/// The whole GPU with this UUID, or the one that holds the MIG instance with it.
std::optional<nvmlDevice_t> find_gpu(const NvmlLibrary* nvml, const std::string& uuid) {
  if (nvml == nullptr || !(uuid.starts_with("GPU-") || uuid.starts_with("MIG-"))) return std::nullopt;
  // CUDA gives a UUID as bare bytes, so the caller cannot know which prefix is right.
  const std::string digits = uuid.substr(4);
  nvmlDevice_t device{};
  if (!nvml->by_uuid(("GPU-" + digits).c_str(), &device) && !nvml->by_uuid(("MIG-" + digits).c_str(), &device)) {
    return std::nullopt;
  }
  nvmlDevice_t parent{};
  return nvml->mig_parent(device, &parent) ? parent : device;
}

/// A generation or a width, of which 0 means unknown.
std::int32_t link_figure(const NvmlFunction<nvmlDevice_t, unsigned*>& read, nvmlDevice_t device) {
  unsigned value = 0;
  return read(device, &value) && value >= 1 && value <= 32 ? static_cast<std::int32_t>(value) : -1;
}

/// Empty if the driver has none. Some boards give zeros or "N/A" instead.
std::string board_text(const NvmlFunction<nvmlDevice_t, char*, unsigned>& read, nvmlDevice_t device) {
  std::array<char, NVML_DEVICE_PART_NUMBER_BUFFER_SIZE + 1> buffer{};
  if (!read(device, buffer.data(), buffer.size() - 1)) return "";
  const std::string text = buffer.data();
  return text == "N/A" || text.find_first_not_of('0') == std::string::npos ? "" : text;
}

class NvmlGauge : public GpuGauge {
 public:
  NvmlGauge(std::shared_ptr<const NvmlLibrary> nvml, nvmlDevice_t device)
      : nvml_(std::move(nvml)), device_(device), nvlinks_(*nvml_, device), xids_(*nvml_, device) {
    unsigned value = 0;
    if (nvml_->max_clock(device_, NVML_CLOCK_SM, &value)) max_sm_mhz_ = static_cast<std::int32_t>(value);
  }

  Clocks clocks() override {
    xids_.glance();
    unsigned long long reasons = 0;
    const bool known = nvml_->clock_reasons(device_, &reasons);
    return {megahertz(NVML_CLOCK_SM), megahertz(NVML_CLOCK_MEM), known ? static_cast<std::int64_t>(reasons) : -1,
            max_sm_mhz_};
  }

  LinkMode link() override { return {link_figure(nvml_->pcie_gen, device_), link_figure(nvml_->pcie_width, device_)}; }

  Health health() override {
    Health health{.nvlinks = nvlinks_.up(), .pcie_replays = pcie_replays(), .nvlink_errors = nvlinks_.errors()};
    health.nvlink_recoveries = nvlinks_.recoveries();
    health.c2c_errors = c2c_errors_.read(
        *nvml_, device_,
        {for_each_link(c2c_links_of(*nvml_, device_), {kC2cCrcErrors, kC2cReplays, kC2cRepeatedReplays})});
    unsigned long long count = 0;
    if (nvml_->ecc_errors(device_, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC, &count)) {
      health.ecc_errors = static_cast<std::int64_t>(count);
    }
    health.xids = xids_.take();
    health.xids_watched = xids_.works();
    return health;
  }

 private:
  [[nodiscard]] std::int64_t pcie_replays() const {
    unsigned count = 0;
    if (nvml_->pcie_replays(device_, &count)) return count;
    return read_fields(*nvml_, device_, {{NVML_FI_DEV_PCIE_REPLAY_COUNTER}}).front();
  }

  [[nodiscard]] std::int32_t megahertz(nvmlClockType_t type) const {
    unsigned value = 0;
    return nvml_->clock(device_, type, &value) ? static_cast<std::int32_t>(value) : -1;
  }

  std::shared_ptr<const NvmlLibrary> nvml_;
  nvmlDevice_t device_;
  NvLinks nvlinks_;
  XidWatch xids_;
  FieldSum c2c_errors_;
  std::int32_t max_sm_mhz_ = -1;
};

}  // namespace

Nvml::Nvml(const std::string& library) : library_(std::make_shared<NvmlLibrary>(library)) {
  if (!library_->ready) library_.reset();
}

std::string Nvml::driver_version() const {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> text{};
  return library_ && library_->driver_version(text.data(), text.size()) ? text.data() : "";
}

std::vector<std::string> Nvml::uuids() const {
  unsigned count = 0;
  if (!library_ || !library_->count(&count)) return {};
  std::vector<std::string> found;
  for (unsigned index = 0; index < count; ++index) {
    nvmlDevice_t device{};
    const nvmlReturn_t status = library_->by_index.status(index, &device);
    if (status == NVML_ERROR_NO_PERMISSION) continue;
    // After any other error the list is unknown: a gap in it would be taken for isolation by the launcher.
    std::array<char, NVML_DEVICE_UUID_V2_BUFFER_SIZE> text{};
    if (status != NVML_SUCCESS || !library_->uuid(device, text.data(), text.size())) return {};
    found.emplace_back(text.data());
  }
  return found;
}

bool Nvml::is_mig(const std::string& uuid) const {
  const auto gpu = find_gpu(library_.get(), uuid);
  unsigned current = 0;
  unsigned pending = 0;
  return gpu && library_->mig_mode(*gpu, &current, &pending) && current == NVML_DEVICE_MIG_ENABLE;
}

std::vector<std::string> Nvml::describe(Rank& rank) const {
  const auto gpu = find_gpu(library_.get(), rank.uuid);
  if (!gpu) return {};
  std::array<char, NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE> text{};
  if (library_->vbios(*gpu, text.data(), text.size())) rank.vbios = text.data();
  rank.serial = board_text(library_->serial, *gpu);
  rank.part_number = board_text(library_->part_number, *gpu);
  if (unsigned id = 0; library_->module_id(*gpu, &id)) rank.module_id = static_cast<std::int32_t>(id);
  rank.pcie.device_gen = link_figure(library_->pcie_device_gen, *gpu);
  if (rank.pcie.device_gen < 0) rank.pcie.device_gen = link_figure(library_->pcie_max_gen, *gpu);
  rank.pcie.device_width = link_figure(library_->pcie_max_width, *gpu);
  const unsigned links = c2c_links_of(*library_, *gpu);
  const std::vector<std::int64_t> states = read_fields(*library_, *gpu, for_each_link(links, {kC2cLinkStatus}));
  const auto up = std::count_if(states.begin(), states.end(), [](std::int64_t state) { return state > 0; });
  // Only an active link proves that the host is reached this way.
  rank.c2c = up > 0;
  if (rank.c2c) {
    const std::vector<std::int64_t> speeds = read_fields(*library_, *gpu, for_each_link(links, {kC2cLinkMbps}));
    rank.c2c_links = static_cast<std::int32_t>(links);
    if (std::count(states.begin(), states.end(), -1) == 0) rank.c2c_links_up = static_cast<std::int32_t>(up);
    rank.c2c_link_mbps = static_cast<std::int32_t>(*std::max_element(speeds.begin(), speeds.end()));
  }
  describe_domain(*library_, *gpu, rank.domain);
  return NvLinks(*library_, *gpu).describe(rank);
}

std::unique_ptr<GpuGauge> Nvml::gauge(const std::string& uuid) const {
  const auto gpu = find_gpu(library_.get(), uuid);
  if (!gpu) return std::make_unique<GpuGauge>();
  return std::make_unique<NvmlGauge>(library_, *gpu);
}

}  // namespace fabricvet::probe
