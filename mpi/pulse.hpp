#pragma once

#include <map>

#include "measure/stopwatch.hpp"
#include "mpi/mailbox.hpp"

namespace fabricvet::mpi {

/// Signs of life between rank 0 and every other rank.
///
/// Each wait for a transfer has its own deadline, after which the rank moves on. So a wait for another rank's message
/// needs no fixed limit, however many timeouts that rank has to sit through: it lasts while the pulses come.
class Pulse {
 public:
  Pulse(Mailbox& mailbox, int rank, int size, double timeout_s);

  /// Sends a pulse if one is due, and throws RankLost for a rank that has been silent for two timeouts.
  /// It is cheap, and every polling loop must call it.
  void beat();

  /// Sends the last pulse.
  void close();

  /// Whether every partner has sent its last, so that no message will be left unreceived.
  [[nodiscard]] bool all_closed() const { return heard_at_.empty(); }

 private:
  void listen();

  Mailbox* mailbox_;
  int rank_;
  int size_;
  double timeout_s_;
  measure::Stopwatch clock_;
  double listened_at_ = 0;
  double sent_at_ = 0;
  bool closed_ = false;
  std::map<int, double> heard_at_;  ///< For each partner that has not closed.
};

}  // namespace fabricvet::mpi
