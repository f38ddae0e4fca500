#pragma once

// Finding and opening a GPU. This header and backend.hpp are all that the rest of the program sees of CUDA.

#include <string>
#include <vector>

#include "model/inventory.hpp"

namespace fabricvet::cuda {

struct VisibleDevice {
  int ordinal = 0;
  std::string model;
  std::string uuid;  ///< "GPU-...", as NVML writes it.
  std::string pci;   ///< As sysfs writes it.
  int compute_capability = -1;
  int memory_mhz = -1;
  int memory_bus_bits = -1;
};

/// The GPUs that this process sees. It opens a context on none. Throws if there is no driver or no GPU.
std::vector<VisibleDevice> visible_devices();

/// Opens the context, and returns the GPU's free memory in bytes.
std::int64_t open_device(int ordinal);

/// As Rank::multicast, for the GPU that is open; -1 if the driver does not tell.
int multicast_support();

/// Sets the node's CUDA and NCCL versions, as far as they can be known.
void describe_libraries(Node& node);

/// The toolkit that the program was built with, such as "13.0".
std::string toolkit_version();

}  // namespace fabricvet::cuda
