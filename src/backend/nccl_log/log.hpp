// What NCCL really used (transport, NIC, algorithm, protocol), read from its own log.
#pragma once

#include <cstdint>
#include <memory>

#include "model/measurement.hpp"

namespace fabricvet::nccl_log {

/// What the log has said about one communicator.
struct Connections;

/// Make one per process, before any NCCL call and while there is one thread: it changes the
/// environment. What the user asked for with NCCL_DEBUG is passed on to them.
class Log {
 public:
  Log();
  Log(Log&&) noexcept;
  Log& operator=(Log&&) noexcept;
  ~Log();

  /// Takes in the lines that NCCL has written since the last call.
  void read();
  /// Reads, and tells how many connections and stages of set-up the log has shown so far.
  std::uint64_t steps();
  /// Call before initializing a communicator: later lines belong to it.
  std::shared_ptr<Connections> begin_communicator();
  /// Later lines belong to this communicator. Forgets its last algorithm and protocol.
  void use(const std::shared_ptr<Connections>& connections);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Both need a Log::read() after the operation. `from`, `to` and `own` are NCCL ranks.
void annotate_transfer(const Connections& connections, int from, int to, int own, Measurement& row);
void annotate_collective(const Connections& connections, Measurement& row);

}  // namespace fabricvet::nccl_log
