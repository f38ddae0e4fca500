#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cuda/driver.hpp"
#include "model/interface.hpp"

namespace fabricvet::cuda {

/// How an allocation gets from one process to another. Nothing else knows the kind of handle.
class Handles : public Interface {
 public:
  /// What another process needs for `import_from`. It holds while `keeper` lives.
  struct Export {
    std::string text;
    std::shared_ptr<void> keeper;
  };

  // Each throws Unsupported, with the cause, if the system is not set up for this kind.
  virtual CUmemGenericAllocationHandle create(std::size_t bytes, const CUmemAllocationProp& properties) = 0;
  virtual Export export_from(CUmemGenericAllocationHandle allocation) = 0;
  virtual CUmemGenericAllocationHandle import_from(const std::string& text) = 0;

  /// For CUmemAllocationProp::requestedHandleTypes.
  [[nodiscard]] virtual CUmemAllocationHandleType type() const = 0;
};

/// Fabric handles, which IMEX carries between the nodes of a rack.
std::unique_ptr<Handles> make_fabric_handles();

/// POSIX descriptors, for processes of one machine that pretend to be a rack.
std::unique_ptr<Handles> make_descriptor_handles();

/// IMEX has no error codes of its own, so all throw Unsupported with this cause, but those that tell of the GPU.
void check_imex(CUresult code, const char* call, std::string_view cause);

}  // namespace fabricvet::cuda
