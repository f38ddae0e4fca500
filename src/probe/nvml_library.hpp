#pragma once

#include <dlfcn.h>
#include <nvml.h>

#include <initializer_list>
#include <memory>
#include <string>

#include "model/interface.hpp"

namespace fabricvet::probe {

/// One of NVML's functions, under the first of its names that the installed driver has.
template <typename... Arguments>
class NvmlFunction {
 public:
  NvmlFunction(void* library, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (library != nullptr && function_ == nullptr) function_ = reinterpret_cast<Pointer>(dlsym(library, name));
    }
  }

  [[nodiscard]] nvmlReturn_t status(Arguments... arguments) const {
    return function_ != nullptr ? function_(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
  }
  /// True on success.
  bool operator()(Arguments... arguments) const { return status(arguments...) == NVML_SUCCESS; }

 private:
  using Pointer = nvmlReturn_t (*)(Arguments...);
  Pointer function_ = nullptr;
};

/// Owns the loaded library and one initialization of it.
class NvmlLibrary : public Interface {
  struct Close {
    void operator()(void* library) const { dlclose(library); }
  };
  std::unique_ptr<void, Close> so_;

 public:
  // Never unmapped: the driver's threads and exit handlers may outlive nvmlShutdown.
  explicit NvmlLibrary(const std::string& file) : so_(dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE)) {}
  ~NvmlLibrary() override {
    if (ready) NvmlFunction<>(so_.get(), {"nvmlShutdown"})();
  }

  const bool ready = NvmlFunction<>(so_.get(), {"nvmlInit_v2"})();
  const NvmlFunction<char*, unsigned> driver_version{so_.get(), {"nvmlSystemGetDriverVersion"}};
  const NvmlFunction<unsigned*> count{so_.get(), {"nvmlDeviceGetCount_v2"}};
  const NvmlFunction<unsigned, nvmlDevice_t*> by_index{so_.get(), {"nvmlDeviceGetHandleByIndex_v2"}};
  const NvmlFunction<const char*, nvmlDevice_t*> by_uuid{so_.get(), {"nvmlDeviceGetHandleByUUID"}};
  const NvmlFunction<nvmlDevice_t, char*, unsigned> uuid{so_.get(), {"nvmlDeviceGetUUID"}};
  const NvmlFunction<nvmlDevice_t, unsigned*, unsigned*> mig_mode{so_.get(), {"nvmlDeviceGetMigMode"}};
  const NvmlFunction<nvmlDevice_t, nvmlDevice_t*> mig_parent{so_.get(),
                                                             {"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"}};
  const NvmlFunction<nvmlDevice_t, nvmlClockType_t, unsigned*> clock{so_.get(), {"nvmlDeviceGetClockInfo"}};
  const NvmlFunction<nvmlDevice_t, nvmlClockType_t, unsigned*> max_clock{so_.get(), {"nvmlDeviceGetMaxClockInfo"}};
  const NvmlFunction<nvmlDevice_t, unsigned long long*> clock_reasons{
      so_.get(), {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}};
  const NvmlFunction<nvmlDevice_t, char*, unsigned> vbios{so_.get(), {"nvmlDeviceGetVbiosVersion"}};
  const NvmlFunction<nvmlDevice_t, char*, unsigned> serial{so_.get(), {"nvmlDeviceGetSerial"}};
  const NvmlFunction<nvmlDevice_t, char*, unsigned> part_number{so_.get(), {"nvmlDeviceGetBoardPartNumber"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> module_id{so_.get(), {"nvmlDeviceGetModuleId"}};
  const NvmlFunction<nvmlEventSet_t*> create_events{so_.get(), {"nvmlEventSetCreate"}};
  const NvmlFunction<nvmlDevice_t, unsigned long long, nvmlEventSet_t> register_events{so_.get(),
                                                                                       {"nvmlDeviceRegisterEvents"}};
  const NvmlFunction<nvmlEventSet_t, nvmlEventData_t*, unsigned> next_event{so_.get(), {"nvmlEventSetWait_v2"}};
  const NvmlFunction<nvmlEventSet_t> free_events{so_.get(), {"nvmlEventSetFree"}};
  /// These three take structures that nvml_domain.cpp spells out.
  const NvmlFunction<nvmlDevice_t, void*> fabric_info{so_.get(), {"nvmlDeviceGetGpuFabricInfoV"}};
  const NvmlFunction<nvmlDevice_t, void*> first_fabric_info{so_.get(), {"nvmlDeviceGetGpuFabricInfo"}};
  const NvmlFunction<nvmlDevice_t, void*> platform{so_.get(), {"nvmlDeviceGetPlatformInfo"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_gen{so_.get(), {"nvmlDeviceGetCurrPcieLinkGeneration"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_width{so_.get(), {"nvmlDeviceGetCurrPcieLinkWidth"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_device_gen{so_.get(), {"nvmlDeviceGetGpuMaxPcieLinkGeneration"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_max_gen{so_.get(), {"nvmlDeviceGetMaxPcieLinkGeneration"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_max_width{so_.get(), {"nvmlDeviceGetMaxPcieLinkWidth"}};
  const NvmlFunction<nvmlDevice_t, unsigned*> pcie_replays{so_.get(), {"nvmlDeviceGetPcieReplayCounter"}};
  const NvmlFunction<nvmlDevice_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, unsigned long long*> ecc_errors{
      so_.get(), {"nvmlDeviceGetTotalEccErrors"}};
  const NvmlFunction<nvmlDevice_t, int, nvmlFieldValue_t*> fields{so_.get(), {"nvmlDeviceGetFieldValues"}};
  const NvmlFunction<nvmlDevice_t, unsigned, nvmlEnableState_t*> nvlink_state{so_.get(), {"nvmlDeviceGetNvLinkState"}};
  const NvmlFunction<nvmlDevice_t, unsigned, nvmlIntNvLinkDeviceType_t*> nvlink_far_type{
      so_.get(), {"nvmlDeviceGetNvLinkRemoteDeviceType"}};
  const NvmlFunction<nvmlDevice_t, unsigned, nvmlPciInfo_t*> nvlink_far_pci{so_.get(),
                                                                            {"nvmlDeviceGetNvLinkRemotePciInfo_v2"}};
};

}  // namespace fabricvet::probe
