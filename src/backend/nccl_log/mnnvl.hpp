#pragma once

#include "model/nvlink_domain.hpp"

namespace fabricvet::nccl_log {

/// The first version that has NCCL_NO_CACHE. Older ones read each setting once, and ignore a change.
inline constexpr int kNoCacheSince = 22907;

/// Owns NCCL_MNNVL_ENABLE, which NCCL reads while it makes a communicator. Multi-node NVLink is what a rack's
/// collectives are to use, but it would also carry the traffic that is meant to test the NICs.
class MnnvlSwitch {
 public:
  /// Make one per process, while there is one thread: it changes the environment. `version` is the library's.
  explicit MnnvlSwitch(int version);

  /// The most that this library and the user's setting allow.
  [[nodiscard]] Mnnvl possible() const { return possible_; }
  /// No more than is possible, and the same at all ranks of a rack. Before the first communicator.
  void use(Mnnvl use) { use_ = use; }
  /// Before each communicator. Those that are made at the same time must be of one kind.
  void prepare(bool tests_nics) const;

 private:
  Mnnvl possible_;
  Mnnvl use_ = Mnnvl::none;
  char when_on_;  ///< The user's '1', or NCCL's default.
};

}  // namespace fabricvet::nccl_log
