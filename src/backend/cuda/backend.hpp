#pragma once

#include <memory>
#include <string>

#include "model/inventory.hpp"
#include "nccl_log/log.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cuda {

/// Sets the environment that CUDA and NCCL read once, and owns NCCL's log. Make it before any of their functions, while
/// there is one thread.
class Process {
 public:
  /// `shared_gpu` makes NCCL accept several ranks on one GPU, by having it take each for a host of its own.
  explicit Process(bool shared_gpu);

  [[nodiscard]] bool shared_gpu() const { return shared_gpu_; }
  nccl_log::Log& nccl_log() { return log_; }

 private:
  bool shared_gpu_;
  nccl_log::Log log_;
};

/// The backend on the GPU that `open_device` has opened.
std::unique_ptr<Backend> make_backend(int ordinal, Process& process, const Layout& layout, Comm& comm,
                                      Affinity& affinity);

}  // namespace fabricvet::cuda
