#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "cuda/backend.hpp"
#include "cuda/communicator.hpp"
#include "cuda/gpu.hpp"
#include "model/error.hpp"

namespace fabricvet::cuda {

namespace {

/// The library that is loaded may be older or newer than the header.
int loaded_nccl_version() {
  int version = 0;
  FABRICVET_NCCL(ncclGetVersion(&version));
  return version;
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): the caller has one thread.
Process::Process(const nccl_log::Needs& needs)
    : shared_gpu_(!needs.shared_on_node.empty()), mnnvl_(loaded_nccl_version()) {
  const int version = loaded_nccl_version();
  nccl_log::Settings settings =
      nccl_log::needed_settings(std::min(version, NCCL_VERSION_CODE), nccl_log::users_setting);
  if (!needs.nics.empty()) settings["NCCL_IB_HCA"] = needs.nics;
  if (shared_gpu_) {
    const std::string process = fmt::format("{}-{}", getpid(), std::random_device()());
    settings.merge(nccl_log::shared_gpu_settings(version, needs.shared_on_node, process, nccl_log::users_setting));
  }
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
  // With it, all communicators would meet at one address, and many are made at once.
  unsetenv("NCCL_COMM_ID");
  fixed_id_ = !nccl_log::users_setting("NCCL_COMM_ID").empty();
  // Sites that train models often set this to 1. Streams that share a hardware queue run in turn, so transfers that are
  // meant to compete would each be timed alone.
  const char* queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS");
  if (queues != nullptr && std::strtol(queues, nullptr, 10) < kHardwareQueues) unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
}
// NOLINTEND(concurrency-mt-unsafe)

void Process::require_usable_settings() const {
  if (!fixed_id_) return;
  throw UsageError(
      "an nccl.conf sets NCCL_COMM_ID, with which NCCL can make only one communicator at a time. Take it out of "
      "~/.nccl.conf, $NCCL_CONF_FILE and /etc/nccl.conf.");
}

}  // namespace fabricvet::cuda
