#pragma once

#include "model/nvlink_domain.hpp"
#include "probe/nvml_library.hpp"

namespace fabricvet::probe {

/// Sets what NVML knows of the GPU's NVLink fabric and of its place in a rack.
void describe_domain(const NvmlLibrary& nvml, nvmlDevice_t device, NvlinkDomain& domain);

}  // namespace fabricvet::probe
