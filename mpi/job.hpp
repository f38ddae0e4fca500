#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/incident.hpp"
#include "model/inventory.hpp"
#include "mpi/wire.hpp"
#include "ports/comm.hpp"

namespace fabricvet::mpi {

/// This process as a rank of an MPI job. There can be one, once.
///
/// Control traffic uses no MPI collective, because those route through arbitrary pairs of ranks and cannot be given up.
/// It needs only the paths inside each node and those to rank 0. Every wait throws RankLost if a rank falls silent.
class Job : public Comm {
 public:
  /// Call it first in a process that is its job's only rank, while that has one thread. Open MPI then does without a
  /// daemon, which takes time to start, and fails to where there is no ssh.
  static void prepare_to_run_alone();

  /// Starts MPI. `timeout_s` is how long anything may make no progress.
  /// `watch_outages` sends heartbeats often enough to show a short outage between a node and rank 0.
  /// From here on, stop signals are only noted, and a watchdog ends this process if it is stuck in a call.
  explicit Job(double timeout_s, bool watch_outages = false);
  /// Does not end MPI, which is collective: see `finish`.
  ~Job() override;

  [[nodiscard]] int rank() const override;
  [[nodiscard]] int size() const;
  [[nodiscard]] static std::string library_version();

  /// Must precede the first `agree`.
  void set_layout(const Layout& layout);

  std::vector<Ballot> agree(BarrierGroup barrier_group, std::vector<Ballot> ballots) override;
  bool wait_until(const std::function<bool()>& done, Polling polling) override;
  void renew_wait() override;
  [[nodiscard]] double timeout_s() const override;

  /// Between rank 0 and another rank. Sending does not wait.
  template <class T>
  void send(int to, const T& value) {
    send_bytes({to}, encode(value));
  }
  template <class T>
  T receive(int from) {
    return decode<T>(receive_bytes(from));
  }

  /// Every rank's value at rank 0; nothing elsewhere.
  template <class T>
  std::vector<T> gather(const T& value) {
    if (rank() != 0) {
      send(0, value);
      return {};
    }
    std::vector<T> values{value};
    for (int from = 1; from < size(); ++from) values.push_back(receive<T>(from));
    return values;
  }

  /// Rank 0's value everywhere.
  template <class T>
  T broadcast(const T& value) {
    if (rank() != 0) return receive<T>(0);
    send_bytes(others(), encode(value));
    return value;
  }

  /// The round that is under way, for messages; -1 during set-up.
  void set_round(int round);
  [[nodiscard]] int round() const;

  /// At rank 0: whether any rank has caught a stop signal. `action` runs inside the first wait after that.
  bool stop_requested();
  void on_first_signal(std::function<void()> action);

  /// See Heartbeat::take_delays.
  std::vector<Stall> take_delays();

  /// Ends the messages between the ranks, and their watch over each other. Collective.
  void leave();

  /// Leaves, if need be, and ends MPI. Collective. If that or the process's own end hangs, it exits with `exit_code`.
  void finish(int exit_code = 0);

  /// Ends every rank of the job, once a loss has been reported.
  [[noreturn]] void abort_after_loss(int exit_code);

  /// Ends every rank of the job.
  [[noreturn]] static void abort(int exit_code);

 private:
  struct State;

  [[nodiscard]] std::vector<int> others() const;
  void send_bytes(const std::vector<int>& to, std::string bytes);
  std::string receive_bytes(int from);

  std::unique_ptr<State> state_;
};

}  // namespace fabricvet::mpi
