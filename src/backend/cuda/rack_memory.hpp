#pragma once

// GPU memory from CUDA's virtual memory API, which the GPUs of other nodes can map.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cuda/handles.hpp"

namespace fabricvet::cuda {

/// An allocation of any GPU, mapped for this one to read and write.
class MappedMemory {
 public:
  /// Takes over the handle, also if it throws.
  MappedMemory(CUmemGenericAllocationHandle allocation, std::size_t bytes);
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory() { release(); }

  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
  [[nodiscard]] std::byte* data() const { return reinterpret_cast<std::byte*>(address_); }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] CUmemGenericAllocationHandle allocation() const { return allocation_; }

 private:
  void release() const;

  CUmemGenericAllocationHandle allocation_;
  std::size_t bytes_;
  CUdeviceptr address_ = 0;
  bool mapped_ = false;
};

/// This rank's allocations for the rack test. One that a round has finished with is kept until a later round begins,
/// since only then have the others closed their imports of it.
class RackMemory {
 public:
  explicit RackMemory(std::unique_ptr<Handles> handles) : handles_(std::move(handles)) {}

  /// These three throw Unsupported if memory cannot be shared.
  std::shared_ptr<MappedMemory> allocate(std::uint64_t bytes);
  /// For `import_from` on another node. `data` is the start of an allocation.
  std::string export_of(const std::byte* data);
  std::unique_ptr<MappedMemory> import_from(const std::string& text);

  /// Frees those that nothing holds.
  void free_unused();

 private:
  struct Own {
    std::shared_ptr<MappedMemory> memory;
    Handles::Export exported;
  };

  std::unique_ptr<Handles> handles_;
  std::vector<Own> own_;
};

}  // namespace fabricvet::cuda
