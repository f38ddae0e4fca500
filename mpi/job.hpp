#pragma once

#include <memory>
#include <string>
#include <vector>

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
  /// Call it first in a process that no launcher started, while that has one thread. Open MPI then does without a
  /// daemon, which takes time to start, and fails to where there is no ssh.
  static void prepare_to_run_alone();

  /// Starts MPI. `timeout_s` is how long anything may make no progress.
  explicit Job(double timeout_s);
  /// Does not end MPI, which is collective: see `finish`.
  ~Job() override;

  [[nodiscard]] int rank() const override;
  [[nodiscard]] int size() const;
  [[nodiscard]] static std::string library_version();

  /// Must precede the first `agree`.
  void set_layout(const Layout& layout);

  std::vector<Ballot> agree(Crew crew, std::vector<Ballot> ballots) override;
  bool wait_until(const std::function<bool()>& done, Polling polling) override;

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

  /// Ends MPI. Collective.
  void finish();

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
