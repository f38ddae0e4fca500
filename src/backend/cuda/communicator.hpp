#pragma once

#include <nccl.h>

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/inventory.hpp"
#include "nccl_log/log.hpp"
#include "nccl_log/mnnvl.hpp"
#include "ports/comm.hpp"

namespace fabricvet::cuda {

/// Throws with the call, its place and NCCL's message, unless `code` is success or "in progress".
void check_nccl(ncclResult_t code, const char* call, const char* file, int line);

#define FABRICVET_NCCL(call) ::fabricvet::cuda::check_nccl((call), #call, __FILE__, __LINE__)

/// A non-blocking NCCL communicator, so that any wait on it can be given up.
class Communicator {
 public:
  /// What the first member hands to all, itself included.
  static std::string make_id();

  /// Starts to connect. `members` are MPI ranks. A pair across nodes gets enough channels to fill its NIC.
  Communicator(const std::string& id, std::vector<int> members, int rank, bool network_pair, nccl_log::Log& log);

  [[nodiscard]] ncclComm_t get() const { return handle_.get(); }
  [[nodiscard]] const std::vector<int>& members() const { return members_; }
  [[nodiscard]] const std::shared_ptr<nccl_log::Connections>& connections() const { return connections_; }
  /// NCCL's rank for an MPI rank.
  [[nodiscard]] int position_of(int rank) const;

  /// Whether the last call has finished on the host. Throws if NCCL has met an error, also in work on the GPU.
  [[nodiscard]] bool idle() const;

 private:
  /// Aborting needs no other node, and also ends kernels that wait for one; finalizing would do neither. It may wait
  /// for the members on this node that send through this rank's NIC, so those must abort at the same time.
  struct Abort {
    void operator()(ncclComm_t handle) const { ncclCommAbort(handle); }
  };

  std::vector<int> members_;
  std::shared_ptr<nccl_log::Connections> connections_;
  std::unique_ptr<ncclComm, Abort> handle_;
};

struct Communicators {
  nccl_log::MnnvlSwitch* mnnvl = nullptr;
  std::map<CommunicatorKind, Communicator> open;
  std::set<CommunicatorKind>
      invited;  ///< In this round. Of the teams that share a communicator, only the first makes it.
};

}  // namespace fabricvet::cuda
