// An old driver with three GPUs: GPU-a, one that a device cgroup hides, and GPU-c, which holds the instance MIG-m.
#include <nvml.h>

#include <cstdio>
#include <string_view>

struct nvmlDevice_st {
  const char* uuid;
};

struct nvmlEventSet_st {
  unsigned long long types = 0;
  int queued = 2;
};

namespace {

constexpr nvmlDevice_st kPlain{"GPU-a"};
constexpr nvmlDevice_st kDivided{"GPU-c"};
constexpr nvmlDevice_st kInstance{"MIG-m"};

template <typename Value>
nvmlReturn_t answer(Value* out, Value value) {
  *out = value;
  return NVML_SUCCESS;
}

nvmlReturn_t answer(nvmlDevice_t* out, const nvmlDevice_st& device) {
  return answer(out, const_cast<nvmlDevice_t>(&device));
}

nvmlReturn_t answer(char* out, unsigned size, const char* text) {
  std::snprintf(out, size, "%s", text);
  return NVML_SUCCESS;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned size) { return answer(text, size, "525.60"); }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, 3U); }

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  return index == 1 ? NVML_ERROR_NO_PERMISSION : answer(device, index == 0 ? kPlain : kDivided);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  for (const nvmlDevice_st* known : {&kPlain, &kDivided, &kInstance}) {
    if (std::string_view(uuid) == known->uuid) return answer(device, *known);
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* text, unsigned size) {
  return answer(text, size, device->uuid);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char* text, unsigned size) {
  return answer(text, size, device == &kPlain ? "1654123012345" : "0000000000000");
}

nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t device, char* text, unsigned size) {
  return device == &kPlain ? answer(text, size, "692-2G520-0200-000") : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetModuleId(nvmlDevice_t device, unsigned* id) {
  return device == &kPlain ? answer(id, 6U) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) { return answer(set, new nvmlEventSet_st); }

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  delete set;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
  return device == &kPlain ? answer(&set->types, types) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t* event, unsigned /*timeout*/) {
  if (set->queued == 0) return NVML_ERROR_TIMEOUT;
  event->eventType = set->types;
  return answer(&event->eventData, set->queued-- == 2 ? 48ULL : 63ULL);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* /*pending*/) {
  return device == &kDivided ? answer(current, unsigned{NVML_DEVICE_MIG_ENABLE}) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t device, nvmlDevice_t* parent) {
  return device == &kInstance ? answer(parent, kDivided) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*device*/, nvmlClockType_t type, unsigned* megahertz) {
  return type == NVML_CLOCK_SM ? answer(megahertz, 1980U) : NVML_ERROR_NOT_SUPPORTED;
}

extern "C" nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t /*device*/,
                                                                  unsigned long long* reasons) {
  return answer(reasons, 4ULL);
}
