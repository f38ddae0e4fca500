#pragma once

#include <memory>
#include <string>
#include <vector>

#include "probe/gpu_gauge.hpp"

namespace fabricvet::probe {

class NvmlLibrary;

/// NVIDIA's management library, loaded at run time. Without it every answer is unknown: empty, false or -1.
/// GPUs are named by UUID ("GPU-..."), because NVML and CUDA number them differently.
class Nvml {
 public:
  explicit Nvml(const std::string& library = "libnvidia-ml.so.1");

  [[nodiscard]] std::string driver_version() const;
  /// The GPUs that this process may open. A device cgroup shortens the list; CUDA_VISIBLE_DEVICES does not.
  [[nodiscard]] std::vector<std::string> uuids() const;
  /// True for a MIG instance, whichever prefix its UUID is given with, and for a GPU in MIG mode.
  [[nodiscard]] bool is_mig(const std::string& uuid) const;
  /// Sets what the driver knows of the GPU with `rank.uuid`: identity, VBIOS, C2C, NVLinks, and the most that its PCIe
  /// link can do. Returns the NVLinks' far ends, as count_nvlinks takes them.
  std::vector<std::string> describe(Rank& rank) const;
  /// Never null. It may outlive this object.
  [[nodiscard]] std::unique_ptr<GpuGauge> gauge(const std::string& uuid) const;

 private:
  std::shared_ptr<const NvmlLibrary> library_;
};

}  // namespace fabricvet::probe
