// A current driver whose GPUs are named by their kind: GPU-hopper, GPU-blackwell, GPU-mesh, GPU-card and GPU-lost.
#include <nvml.h>

#include <array>
#include <cstdio>
#include <optional>
#include <string_view>

struct nvmlDevice_st {
  std::string_view uuid;
  unsigned links = 0;
};

namespace {

constexpr std::array<nvmlDevice_st, 5> kGpus{
    {{"GPU-hopper", 18}, {"GPU-blackwell", 18}, {"GPU-mesh", 6}, {"GPU-card", 0}, {"GPU-lost", 18}}};

template <typename Value>
nvmlReturn_t give(Value* out, Value value) {
  *out = value;
  return NVML_SUCCESS;
}

/// Hopper's last link is down, and all of Blackwell's sleep. One of its five C2C links is down.
std::optional<unsigned> field_of(const nvmlDevice_st& gpu, unsigned id, unsigned link) {
  if (gpu.uuid == "GPU-hopper") {
    if (id == 91) return gpu.links;
    if (id == 165) return link < 17 ? 1 : 0;
    if (id >= 161 && id <= 163) return link == 4 ? 2 : 0;
  } else if (gpu.uuid == "GPU-blackwell") {
    if (id == 91 || id == 147) return gpu.links;
    if (id == 165) return 2;
    if (id == 170) return 5;
    if (id == 171) return link < 4 ? 1 : 0;
    if (id == 172) return 44712;
    if (id == 208 || id == 231) return 1;
    if (id == 94) return 5;
  } else if (gpu.uuid == "GPU-mesh" && id == 52) {
    return 9;
  }
  return std::nullopt;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  for (const nvmlDevice_st& gpu : kGpus) {
    if (gpu.uuid == uuid) return give(device, const_cast<nvmlDevice_t>(&gpu));
  }
  return NVML_ERROR_NOT_FOUND;
}

#ifdef nvmlGpuFabricInfo_v3
/// Blackwell is in a rack. Hopper is on a board, under a driver that has only version 2. GPU-lost never finishes.
nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t* info) {
  if (device->links != 18) return NVML_ERROR_NOT_SUPPORTED;
  if (info->version != (device->uuid == "GPU-hopper" ? nvmlGpuFabricInfo_v2 : nvmlGpuFabricInfo_v3))
    return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  info->state = device->uuid == "GPU-lost" ? NVML_GPU_FABRIC_STATE_IN_PROGRESS : NVML_GPU_FABRIC_STATE_COMPLETED;
  info->healthMask = 0xaa;
  if (device->uuid == "GPU-hopper") return NVML_SUCCESS;
  for (unsigned char i = 0; i < NVML_GPU_FABRIC_UUID_LEN; ++i) info->clusterUuid[i] = 0xf0 | i;
  info->cliqueId = 4'000'000'000;
  info->healthSummary = NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPlatformInfo(nvmlDevice_t device, nvmlPlatformInfo_t* info) {
  if (device->uuid != "GPU-blackwell" || info->version != nvmlPlatformInfo_v2) return NVML_ERROR_NOT_SUPPORTED;
  std::snprintf(reinterpret_cast<char*>(info->chassisSerialNumber), sizeof info->chassisSerialNumber, "1821025191021");
  info->slotNumber = 19;
  info->trayIndex = 9;
  return NVML_SUCCESS;
}
#endif

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t /*device*/, char* text, unsigned size) {
  std::snprintf(text, size, "96.00.74");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* gen) { return give(gen, 4U); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* lanes) { return give(lanes, 8U); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* gen) { return give(gen, 4U); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* lanes) { return give(lanes, 16U); }

nvmlReturn_t nvmlDeviceGetGpuMaxPcieLinkGeneration(nvmlDevice_t device, unsigned* gen) {
  return device->uuid == "GPU-hopper" ? give(gen, 5U) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* count) {
  return device->uuid == "GPU-hopper" ? give(count, 3U) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t /*since*/, unsigned long long* count) {
  if (device->uuid != "GPU-hopper") return NVML_ERROR_NOT_SUPPORTED;
  return give(count, type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED ? 1ULL : 100ULL);
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t* values) {
  for (nvmlFieldValue_t* field = values; field != values + count; ++field) {
    const std::optional<unsigned> value = field_of(*device, field->fieldId, field->scopeId);
    field->nvmlReturn = value ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
    field->value.ullVal = value.value_or(0);  // NOLINT(cppcoreguidelines-pro-type-union-access)
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t* state) {
  if (device->uuid == "GPU-lost") return NVML_ERROR_GPU_IS_LOST;
  if (device->links == 0) return NVML_ERROR_NOT_SUPPORTED;
  return link < device->links ? give(state, NVML_FEATURE_ENABLED) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned /*link*/,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  return device->uuid == "GPU-hopper" ? give(type, NVML_NVLINK_DEVICE_TYPE_SWITCH) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t /*device*/, unsigned link, nvmlPciInfo_t* info) {
  std::snprintf(info->busId, sizeof info->busId, "00000000:%uB:00.0", link / 2);
  return NVML_SUCCESS;
}
