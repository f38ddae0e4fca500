#include "cuda/rack_memory.hpp"

#include <algorithm>
#include <stdexcept>

namespace fabricvet::cuda {
namespace {

// The GPU that is refused may well be the healthy end.
constexpr std::string_view kRefused = "this GPU is refused access to the shared memory";

CUmemLocation this_gpu() {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = current_device();
  return location;
}

}  // namespace

MappedMemory::MappedMemory(CUmemGenericAllocationHandle allocation, std::size_t bytes)
    : allocation_(allocation), bytes_(bytes) {
  try {
    FABRICVET_CU(cuMemAddressReserve, &address_, bytes, std::size_t{0}, CUdeviceptr{0}, 0ULL);
    check_imex(FABRICVET_DRIVER(cuMemMap, address_, bytes, std::size_t{0}, allocation, 0ULL), "cuMemMap", kRefused);
    mapped_ = true;
    const CUmemAccessDesc access{this_gpu(), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_imex(FABRICVET_DRIVER(cuMemSetAccess, address_, bytes, &access, std::size_t{1}), "cuMemSetAccess", kRefused);
  } catch (const std::runtime_error&) {
    release();
    throw;
  }
}

/// An error here is dropped: it is either sticky, and the next call reports it, or harmless.
void MappedMemory::release() const {
  if (mapped_) FABRICVET_DRIVER(cuMemUnmap, address_, bytes_);
  if (address_ != 0) FABRICVET_DRIVER(cuMemAddressFree, address_, bytes_);
  FABRICVET_DRIVER(cuMemRelease, allocation_);
}

std::shared_ptr<MappedMemory> RackMemory::allocate(std::uint64_t bytes) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = this_gpu();
  // Asked without the kind of handle, so that only the call that makes the memory can refuse that.
  std::size_t unit = 0;
  FABRICVET_CU(cuMemGetAllocationGranularity, &unit, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  properties.requestedHandleTypes = handles_->type();
  std::size_t for_kind = 0;
  if (FABRICVET_DRIVER(cuMemGetAllocationGranularity, &for_kind, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED) ==
      CUDA_SUCCESS)
    unit = for_kind;
  const std::size_t size = (std::max<std::uint64_t>(bytes, 1) + unit - 1) / unit * unit;
  for (const Own& each : own_) {
    if (each.memory.use_count() == 1 && each.memory->size() == size) return each.memory;
  }
  free_unused();
  return own_.emplace_back(Own{std::make_shared<MappedMemory>(handles_->create(size, properties), size)}).memory;
}

void RackMemory::free_unused() {
  std::erase_if(own_, [](const Own& each) { return each.memory.use_count() == 1; });
}

/// An import must be mapped whole, so its size travels before its handle.
std::string RackMemory::export_of(const std::byte* data) {
  Own& own = *std::ranges::find_if(own_, [&](const Own& each) { return each.memory->data() == data; });
  if (own.exported.text.empty()) own.exported = handles_->export_from(own.memory->allocation());
  return std::to_string(own.memory->size()) + ' ' + own.exported.text;
}

std::unique_ptr<MappedMemory> RackMemory::import_from(const std::string& text) {
  std::size_t digits = 0;
  const std::size_t size = std::stoull(text, &digits);
  return std::make_unique<MappedMemory>(handles_->import_from(text.substr(digits + 1)), size);
}

}  // namespace fabricvet::cuda
