#include "mpi/lags.hpp"

#include <algorithm>
#include <utility>

namespace fabricvet::mpi {

void Lags::note_pause(double from_s, double until_s) {
  pauses_.push_back({from_s, until_s});
  while (pauses_.front().until_s < from_s - longest_s_) pauses_.pop_front();
}

void Lags::note_heartbeat(int rank, double sent_at_s, double now_s) {
  const double lag_s = now_s - sent_at_s;
  Sender& sender = senders_.try_emplace(rank, Sender{lag_s}).first->second;
  // The two clocks drift apart, by far less than this for each heartbeat.
  sender.least_lag_s = std::min(sender.least_lag_s + 1e-3 * period_s_, lag_s);
  const double due_s = sent_at_s + sender.least_lag_s;
  double delay_s = now_s - due_s;
  for (auto pause = pauses_.rbegin(); pause != pauses_.rend() && pause->until_s > due_s; ++pause)
    delay_s -= pause->until_s - std::max(pause->from_s, due_s);
  if (delay_s < kShortestStallSeconds || due_s < sender.delayed_until_s) return;
  sender.delayed_until_s = now_s;
  stalls_.push_back({Test::net, rank, 0, true, due_s, delay_s});
}

std::vector<Stall> Lags::take(double now_s) {
  for (Stall& stall : stalls_) stall.at_s -= now_s;
  return std::exchange(stalls_, {});
}

}  // namespace fabricvet::mpi
