#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cuda/handles.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {
namespace {

// CU_MEM_HANDLE_TYPE_FABRIC and CUmemFabricHandle, which headers before CUDA 12.3 lack.
constexpr auto kFabricType = static_cast<CUmemAllocationHandleType>(0x8);
using FabricHandle = std::array<char, 64>;

class FabricHandles : public Handles {
 public:
  CUmemGenericAllocationHandle create(std::size_t bytes, const CUmemAllocationProp& properties) override {
    CUmemGenericAllocationHandle allocation = 0;
    const CUresult code = FABRICVET_DRIVER(cuMemCreate, &allocation, bytes, &properties, 0ULL);
    check_imex(code, "cuMemCreate",
               code == CUDA_ERROR_NOT_PERMITTED ? "the job has no IMEX channel"
                                                : "the driver has no fabric memory, which IMEX needs");
    return allocation;
  }

  Export export_from(CUmemGenericAllocationHandle allocation) override {
    alignas(8) FabricHandle handle{};
    check_imex(FABRICVET_DRIVER(cuMemExportToShareableHandle, handle.data(), allocation, kFabricType, 0ULL),
               "cuMemExportToShareableHandle", "the IMEX daemon is not running or not ready");
    return {{handle.data(), handle.size()}};
  }

  CUmemGenericAllocationHandle import_from(const std::string& text) override {
    alignas(8) FabricHandle handle{};
    text.copy(handle.data(), handle.size());
    CUmemGenericAllocationHandle allocation = 0;
    const CUresult code = FABRICVET_DRIVER(cuMemImportFromShareableHandle, &allocation, handle.data(), kFabricType);
    check_imex(code, "cuMemImportFromShareableHandle",
               code == CUDA_ERROR_NOT_PERMITTED ? "the two ends have different IMEX channels"
                                                : "the IMEX daemons of the two ends do not reach each other");
    return allocation;
  }

  [[nodiscard]] CUmemAllocationHandleType type() const override { return kFabricType; }
};

}  // namespace

void check_imex(CUresult code, const char* call, std::string_view cause) {
  constexpr int kContained = 226;  // A bad access over NVLink. Older headers lack CUDA_ERROR_CONTAINED.
  constexpr std::array kOfGpu{CUDA_SUCCESS,
                              CUDA_ERROR_OUT_OF_MEMORY,
                              CUDA_ERROR_ECC_UNCORRECTABLE,
                              CUDA_ERROR_NVLINK_UNCORRECTABLE,
                              CUDA_ERROR_ILLEGAL_ADDRESS,
                              CUDA_ERROR_HARDWARE_STACK_ERROR,
                              CUDA_ERROR_LAUNCH_TIMEOUT,
                              CUDA_ERROR_LAUNCH_FAILED};
  if (std::ranges::count(kOfGpu, code) > 0 || static_cast<int>(code) == kContained)
    return check_driver(code, call, __FILE__, __LINE__);
  throw Unsupported(fmt::format("{} ({}: {})", cause, call, driver_message(code)));
}

std::unique_ptr<Handles> make_fabric_handles() { return std::make_unique<FabricHandles>(); }

}  // namespace fabricvet::cuda
