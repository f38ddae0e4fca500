#pragma once

#include <deque>
#include <map>
#include <vector>

#include "model/incident.hpp"

namespace fabricvet::mpi {

/// Finds outages in how late heartbeats reach rank 0. Times are on rank 0's clock, but for `sent_at_s`.
class Lags {
 public:
  /// A heartbeat leaves each rank every `period_s`, and none is later than `longest_s`.
  Lags(double period_s, double longest_s) : period_s_(period_s), longest_s_(longest_s) {}

  /// Rank 0 was not listening, as while it saves. What piled up may take the library many calls to deliver.
  void note_pause(double from_s, double until_s);

  void note_heartbeat(int rank, double sent_at_s, double now_s);

  /// The outages since the last call, as Executor::take_stalls has it.
  std::vector<Stall> take(double now_s);

 private:
  struct Sender {
    double least_lag_s = 0;  ///< Between the two ranks' clocks, with the quickest delivery so far.
    double delayed_until_s = 0;
  };
  struct Pause {
    double from_s;
    double until_s;
  };

  double period_s_;
  double longest_s_;
  std::map<int, Sender> senders_;
  std::deque<Pause> pauses_;
  std::vector<Stall> stalls_;
};

}  // namespace fabricvet::mpi
