#pragma once

#include <map>
#include <optional>
#include <vector>

#include "measure/stopwatch.hpp"
#include "model/incident.hpp"
#include "mpi/lags.hpp"
#include "mpi/mailbox.hpp"

namespace fabricvet::mpi {

struct HeartbeatTimes {
  double silence_s = 120;  ///< After this long without a heartbeat, rank 0 gives a rank up.
  double period_s = 15;    ///< Between a rank's heartbeats to rank 0.
};

/// Signs of life between rank 0 and every other rank.
///
/// Each wait for a transfer has its own deadline, after which the rank moves on. So a wait for another rank's message
/// needs no fixed limit, however many timeouts that rank has to sit through: it lasts while the heartbeats come.
///
/// The last rank is rank 0's deputy, being the least likely to share its node. It waits longer than rank 0 does, and
/// the others longer still, so that exactly one rank reports a loss.
class Heartbeat {
 public:
  Heartbeat(Mailbox& mailbox, int rank, int size, const HeartbeatTimes& times);

  /// Sends a heartbeat if one is due, and throws RankLost for ranks that have fallen silent. It is cheap, and every
  /// polling loop must call it.
  void beat();

  /// Tells that this rank has caught a signal. It is the one member that another thread may call, so that a rank in a
  /// long call is not taken for the dead one that made the launcher send the signal.
  void announce_signal() const;

  /// Whether this rank, or at rank 0 any rank, has caught a signal.
  [[nodiscard]] bool signalled() const;

  /// At rank 0: the heartbeats that were held up on their way since the last call, as Executor::take_stalls has it.
  std::vector<Stall> take_delays();

  /// Tells that this rank has reported a loss and is about to end the job. Its partners then wait for the end, instead
  /// of reporting this rank as the one that is gone.
  void announce_end();

  /// Sends the last heartbeat.
  void close();

  /// Whether every partner has sent its last, so that no message will be left unreceived.
  [[nodiscard]] bool all_closed() const { return partners_.empty(); }

 private:
  enum class Word : std::uint8_t { alive, roll_call, signalled, ending, last };
  struct Message;
  struct Partner {
    double heard_at_s = 0;
    bool signalled = false;
  };

  void send_to_partners(Word word);
  void listen();
  void check_silence() const;
  void check_roll_call();

  Mailbox* mailbox_;
  int rank_;
  int size_;
  HeartbeatTimes times_;
  measure::Stopwatch clock_;
  double listened_at_s_ = 0;
  double sent_at_s_ = 0;
  std::optional<double> roll_called_at_s_;
  bool closed_ = false;
  bool others_signalled_ = false;
  std::map<int, Partner> partners_;  ///< Those that have not closed.
  Lags lags_;
};

}  // namespace fabricvet::mpi
