#include "cuda/device.hpp"

#include <fmt/format.h>
#include <nccl.h>

#include "cuda/driver.hpp"
#include "cuda/runtime.hpp"

namespace fabricvet::cuda {
namespace {

std::string cuda_version(int code) { return fmt::format("{}.{}", code / 1000, code % 1000 / 10); }

}  // namespace

std::vector<VisibleDevice> visible_devices() {
  int count = 0;
  FABRICVET_CUDA(cudaGetDeviceCount(&count));
  std::vector<VisibleDevice> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp properties{};
    FABRICVET_CUDA(cudaGetDeviceProperties(&properties, ordinal));
    std::string uuid = "GPU";
    for (int i = 0; i < 16; ++i) {
      const bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
      uuid += fmt::format("{}{:02x}", dash ? "-" : "", static_cast<unsigned char>(properties.uuid.bytes[i]));
    }
    int memory_khz = 0;  // CUDA 13 has dropped it from the properties.
    if (cudaDeviceGetAttribute(&memory_khz, cudaDevAttrMemoryClockRate, ordinal) != cudaSuccess) cudaGetLastError();
    devices.push_back(
        {ordinal, properties.name, uuid,
         fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID, properties.pciDeviceID),
         properties.major * 10 + properties.minor, memory_khz > 0 ? memory_khz / 1000 : -1, properties.memoryBusWidth});
  }
  return devices;
}

std::int64_t open_device(int ordinal) {
  FABRICVET_CUDA(cudaSetDevice(ordinal));
  std::size_t free = 0;
  std::size_t total = 0;
  FABRICVET_CUDA(cudaMemGetInfo(&free, &total));
  return static_cast<std::int64_t>(free);
}

int multicast_support() {
  // CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, which headers before CUDA 12.1 lack.
  constexpr auto kMulticast = static_cast<CUdevice_attribute>(132);
  CUdevice device = 0;
  int supported = 0;
  const bool told = FABRICVET_DRIVER(cuCtxGetDevice, &device) == CUDA_SUCCESS &&
                    FABRICVET_DRIVER(cuDeviceGetAttribute, &supported, kMulticast, device) == CUDA_SUCCESS;
  return told ? supported : -1;
}

void describe_libraries(Node& node) {
  int code = 0;
  if (cudaDriverGetVersion(&code) == cudaSuccess && code > 0) node.cuda = cuda_version(code);
  if (ncclGetVersion(&code) == ncclSuccess) {
    node.nccl = fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
  }
}

std::string toolkit_version() { return cuda_version(CUDART_VERSION); }

}  // namespace fabricvet::cuda
