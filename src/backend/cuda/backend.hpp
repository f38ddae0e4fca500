#pragma once

#include <memory>
#include <string>

#include "model/inventory.hpp"
#include "nccl_log/log.hpp"
#include "nccl_log/mnnvl.hpp"
#include "nccl_log/settings.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"

namespace fabricvet::cuda {

/// Sets the environment that CUDA and NCCL read once, and owns NCCL's log. Make it before any of their functions, while
/// there is one thread.
class Process {
 public:
  explicit Process(const nccl_log::Needs& needs);

  /// Throws UsageError if NCCL has a setting that no run could work with, and that the environment cannot undo.
  void require_usable_settings() const;
  [[nodiscard]] bool shared_gpu() const { return shared_gpu_; }
  nccl_log::Log& nccl_log() { return log_; }
  nccl_log::MnnvlSwitch& mnnvl() { return mnnvl_; }

 private:
  bool shared_gpu_;
  bool fixed_id_ = false;
  nccl_log::Log log_;
  nccl_log::MnnvlSwitch mnnvl_;
};

/// The backend on the GPU that `open_device` has opened. Pinned memory is held on the NUMA node `home`, unless that is
/// -1.
std::unique_ptr<Backend> make_backend(int ordinal, Process& process, const Layout& layout, Comm& comm,
                                      Affinity& affinity, int home);

}  // namespace fabricvet::cuda
