#include "cuda/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/error.hpp"
#include "nccl_log/settings.hpp"
#include "ports/transfer.hpp"

namespace fabricvet::cuda {

void check_nccl(ncclResult_t code, const char* call, const char* file, int line) {
  if (code == ncclSuccess || code == ncclInProgress) return;
  const std::string_view summary = ncclGetErrorString(code);
  const std::string_view detail = trim(ncclGetLastError(nullptr));
  // The message is the last of this process, and so may be an older call's. Only these two codes go with it.
  if ((code == ncclInvalidUsage || code == ncclInternalError) && nccl_log::is_ruled_out_by_settings(detail))
    throw Unsupported(fmt::format("{}NCCL_ALGO or NCCL_PROTO leaves NCCL no way to run it", kNotTested));
  const std::string cause = fmt::format("{}{}{}", trim(summary.substr(0, summary.find('('))),
                                        detail.empty() ? "" : ": ", detail.substr(0, 300));
  throw std::runtime_error(failed_call(call, cause, file, line));
}

std::string Communicator::make_id() {
  ncclUniqueId id{};
  FABRICVET_NCCL(ncclGetUniqueId(&id));
  return {id.internal, sizeof id.internal};
}

Communicator::Communicator(const std::string& id, std::vector<int> members, int rank,
                           [[maybe_unused]] bool network_pair, nccl_log::Log& log)
    : members_(std::move(members)), connections_(log.begin_communicator()) {
  ncclUniqueId unique{};
  std::memcpy(unique.internal, id.data(), std::min(id.size(), sizeof unique.internal));
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
  // One channel carries about 14 GB/s. NCCL lowers this to the channels that the communicator has, and
  // NCCL_NCHANNELS_PER_NET_PEER overrides it. An older library reads only the fields that it knows: see
  // needed_settings.
  if (network_pair) config.nChannelsPerNetPeer = 8;
#endif
  ncclComm_t handle = nullptr;
  const ncclResult_t code =
      ncclCommInitRankConfig(&handle, static_cast<int>(members_.size()), unique, position_of(rank), &config);
  handle_.reset(handle);
  check_nccl(code, "ncclCommInitRankConfig", __FILE__, __LINE__);
}

int Communicator::position_of(int rank) const {
  return static_cast<int>(std::find(members_.begin(), members_.end(), rank) - members_.begin());
}

bool Communicator::idle() const {
  ncclResult_t state = ncclSuccess;
  FABRICVET_NCCL(ncclCommGetAsyncError(get(), &state));
  check_nccl(state, "NCCL", __FILE__, __LINE__);
  return state == ncclSuccess;
}

}  // namespace fabricvet::cuda
