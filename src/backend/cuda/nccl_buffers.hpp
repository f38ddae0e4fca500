#pragma once

// NCCL's registered and symmetric buffers. The library that is loaded may be too old for them, so their calls are
// looked up, and throw Unsupported if it is.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "cuda/communicator.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

/// Memory that NCCL can map into other ranks and into the switches.
std::shared_ptr<std::byte> allocate_for_nccl(std::uint64_t bytes);

/// A collective's buffers while NCCL knows of them.
class RegisteredBuffers {
 public:
  RegisteredBuffers() = default;
  RegisteredBuffers(const RegisteredBuffers&) = delete;  // NCCL fills in the handles later, from a thread of its own.
  RegisteredBuffers& operator=(const RegisteredBuffers&) = delete;

  /// For symmetric buffers all members must call it, and it has finished only when the communicator is idle again.
  void begin(const Leg& leg, const Communicator& communicator);
  /// No work may still use them. It is not needed after an abort.
  void end(const Communicator& communicator);

 private:
  bool symmetric_ = false;
  std::array<void*, 2> handles_{};
};

}  // namespace fabricvet::cuda
