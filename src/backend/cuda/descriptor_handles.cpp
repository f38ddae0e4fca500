#include <climits>
#include <cstdint>
#include <system_error>

#include "cuda/handles.hpp"
#include "measure/handover.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {
namespace {

constexpr CUmemAllocationHandleType kDescriptorType = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

measure::Descriptor fetch_descriptor(const std::string& name) {
  try {
    return measure::Handover::fetch(name);
  } catch (const std::system_error&) {
    throw Unsupported("to pretend a rack, its nodes must share a user and a network namespace");
  }
}

class DescriptorHandles : public Handles {
 public:
  CUmemGenericAllocationHandle create(std::size_t bytes, const CUmemAllocationProp& properties) override {
    CUmemGenericAllocationHandle allocation = 0;
    FABRICVET_CU(cuMemCreate, &allocation, bytes, &properties, 0ULL);
    return allocation;
  }

  Export export_from(CUmemGenericAllocationHandle allocation) override {
    int number = -1;
    FABRICVET_CU(cuMemExportToShareableHandle, &number, allocation, kDescriptorType, 0ULL);
    const auto handover =
        std::make_shared<measure::Handover>(measure::Descriptor(number, "cannot export GPU memory"), INT_MAX);
    return {handover->name(), handover};
  }

  CUmemGenericAllocationHandle import_from(const std::string& text) override {
    const measure::Descriptor descriptor = fetch_descriptor(text);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the number in place of a pointer.
    void* as_pointer = reinterpret_cast<void*>(static_cast<std::uintptr_t>(descriptor.get()));
    CUmemGenericAllocationHandle allocation = 0;
    FABRICVET_CU(cuMemImportFromShareableHandle, &allocation, as_pointer, kDescriptorType);
    return allocation;
  }

  [[nodiscard]] CUmemAllocationHandleType type() const override { return kDescriptorType; }
};

}  // namespace

std::unique_ptr<Handles> make_descriptor_handles() { return std::make_unique<DescriptorHandles>(); }

}  // namespace fabricvet::cuda
