#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

#include "cuda/backend.hpp"

namespace fabricvet::cuda {

// NOLINTBEGIN(concurrency-mt-unsafe): the caller has one thread.
Process::Process(bool shared_gpu) : shared_gpu_(shared_gpu) {
  // It would override the communicators' own setting, and no wait on NCCL could be given up.
  unsetenv("NCCL_COMM_BLOCKING");
  // Multi-node NVLink would carry the traffic that is meant to test the NICs.
  setenv("NCCL_MNNVL_ENABLE", "0", 0);
  if (!shared_gpu) return;
  setenv("NCCL_HOSTID", fmt::format("fabricvet-{}-{}", getpid(), std::random_device()()).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  setenv("NCCL_IB_DISABLE", "1", 0);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace fabricvet::cuda
