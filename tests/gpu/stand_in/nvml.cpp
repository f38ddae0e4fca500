// The stand-in's NVML: healthy GPUs at steady clocks. What it leaves out, the program takes for unknown.

#include <nvml.h>

#include <cstdio>
#include <vector>

#include "gpu/stand_in/machine.hpp"

using fabricvet::stand_in::Machine;
using fabricvet::stand_in::Wiring;

struct nvmlDevice_st {
  int slot = 0;
};

namespace {

const Machine& machine() {
  static const Machine kMachine = Machine::of_this_process();
  return kMachine;
}

std::vector<nvmlDevice_st>& devices() {
  static std::vector<nvmlDevice_st> all = [] {
    std::vector<nvmlDevice_st> openable;
    for (const int slot : machine().openable()) openable.push_back({slot});
    return openable;
  }();
  return all;
}

template <typename Value>
nvmlReturn_t give(Value* out, Value value) {
  *out = value;
  return NVML_SUCCESS;
}

nvmlReturn_t give_text(char* out, unsigned size, const std::string& text) {
  std::snprintf(out, size, "%s", text.c_str());
  return text.size() < size ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t give_address(nvmlPciInfo_t* info, int slot) {
  std::snprintf(info->busId, sizeof info->busId, "%08X:%02X:00.0", Machine::kPciDomain, Machine::pci_bus(slot));
  return NVML_SUCCESS;
}

nvmlReturn_t check_link(unsigned link) {
  if (machine().nvlinks() == 0) return NVML_ERROR_NOT_SUPPORTED;
  return link < machine().nvlinks() ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

}  // namespace

nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }
nvmlReturn_t nvmlShutdown() { return NVML_SUCCESS; }
nvmlReturn_t nvmlSystemGetDriverVersion(char* text, unsigned size) { return give_text(text, size, "stand-in"); }
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) { return give(count, static_cast<unsigned>(devices().size())); }

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  return index < devices().size() ? give(device, &devices()[index]) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char* uuid, nvmlDevice_t* device) {
  for (nvmlDevice_st& each : devices()) {
    if (machine().uuid(each.slot) == uuid) return give(device, &each);
  }
  return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* text, unsigned size) {
  return give_text(text, size, machine().uuid(device->slot));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t* info) {
  return give_address(info, device->slot);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t /*device*/, nvmlClockType_t /*type*/, unsigned* megahertz) {
  return give(megahertz, 1980U);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned* megahertz) {
  return nvmlDeviceGetClockInfo(device, type, megahertz);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* gen) { return give(gen, 5U); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t /*device*/, unsigned* gen) { return give(gen, 5U); }
nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* lanes) { return give(lanes, 16U); }
nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t /*device*/, unsigned* lanes) { return give(lanes, 16U); }

/// With STAND_IN_RACK set, the GPUs of all nodes are one clique. Every header has this oldest form of the call.
nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t /*device*/, nvmlGpuFabricInfo_t* info) {
  if (!fabricvet::stand_in::process_settings().contains("RACK")) return NVML_ERROR_NOT_SUPPORTED;
  *info = {.status = NVML_SUCCESS, .state = NVML_GPU_FABRIC_STATE_COMPLETED};
  info->clusterUuid[0] = 1;
  return NVML_SUCCESS;
}

/// It differs from GPU to GPU and never rises, so the results show whose counter a rank has read.
nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned* count) {
  return give(count, 100U + device->slot);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t /*device*/, unsigned link, nvmlEnableState_t* state) {
  *state = NVML_FEATURE_ENABLED;
  return check_link(link);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t /*device*/, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t* type) {
  *type = machine().wiring() == Wiring::nvswitch ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
  return check_link(link);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t* info) {
  if (machine().wiring() != Wiring::bridges) return NVML_ERROR_NOT_SUPPORTED;
  give_address(info, device->slot ^ 1);
  return check_link(link);
}
