#pragma once

// All that differs between a build with the cuda backend and one without.

#include <map>
#include <memory>
#include <string>

#include "cli/run_options.hpp"
#include "model/inventory.hpp"
#include "ports/affinity.hpp"
#include "ports/backend.hpp"
#include "probe/environment.hpp"

namespace fabricvet::cli {

/// How the program was built, in a few words.
std::string gpu_support();

/// This process's way to its GPU.
class GpuAccess : public Interface {
 public:
  /// Picks this rank's GPU without opening it, and describes it and the libraries.
  virtual void choose(int local_rank, Rank& rank, Node& node) = 0;

  /// NCCL_IB_HCA, the switches for MNNVL and NVLS, and kLimitingNcclSettings, as far as the environment or an nccl.conf
  /// sets them.
  [[nodiscard]] virtual std::map<std::string, std::string> users_settings() const = 0;

  /// Opens the chosen GPU, and notes its free memory. The backend must end before this object.
  virtual std::unique_ptr<Backend> open(const Layout& layout, Comm& comm, Affinity& affinity, Rank& rank) = 0;
};

/// Null in a build without CUDA. It sets environment variables, so call it before MPI starts any thread.
std::unique_ptr<GpuAccess> make_gpu_access(const RunOptions& options, const probe::Environment& environment);

}  // namespace fabricvet::cli
