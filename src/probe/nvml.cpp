#include "probe/nvml.hpp"

#include <array>
#include <optional>
#include <utility>

#include "probe/nvml_library.hpp"
#include "probe/pci.hpp"

namespace fabricvet::probe {
namespace {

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

class NvmlTelemetry : public Telemetry {
 public:
  NvmlTelemetry(std::shared_ptr<const NvmlLibrary> nvml, nvmlDevice_t device)
      : nvml_(std::move(nvml)), device_(device) {
    unsigned value = 0;
    if (nvml_->max_clock(device_, NVML_CLOCK_SM, &value)) max_sm_mhz_ = static_cast<std::int32_t>(value);
  }

  Clocks clocks() override {
    unsigned long long reasons = 0;
    const bool known = nvml_->clock_reasons(device_, &reasons);
    return {megahertz(NVML_CLOCK_SM), megahertz(NVML_CLOCK_MEM), known ? static_cast<std::int64_t>(reasons) : -1,
            max_sm_mhz_};
  }

 private:
  [[nodiscard]] std::int32_t megahertz(nvmlClockType_t type) const {
    unsigned value = 0;
    return nvml_->clock(device_, type, &value) ? static_cast<std::int32_t>(value) : -1;
  }

  std::shared_ptr<const NvmlLibrary> nvml_;
  nvmlDevice_t device_;
  std::int32_t max_sm_mhz_ = -1;
};

}  // namespace

Nvml::Nvml(const std::string& library) : library_(std::make_shared<NvmlLibrary>(library)) {
  if (!library_->ready) library_.reset();
}

bool Nvml::available() const { return library_ != nullptr; }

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

std::string Nvml::pci_of(const std::string& uuid) const {
  const auto gpu = find_gpu(library_.get(), uuid);
  nvmlPciInfo_t info{};
  return gpu && library_->pci(*gpu, &info) ? normal_pci(info.busId) : "";
}

std::unique_ptr<Telemetry> Nvml::telemetry(const std::string& uuid) const {
  const auto gpu = find_gpu(library_.get(), uuid);
  if (!gpu) return no_telemetry();
  return std::make_unique<NvmlTelemetry>(library_, *gpu);
}

}  // namespace fabricvet::probe
