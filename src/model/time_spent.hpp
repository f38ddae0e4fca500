#pragma once

// Where a run's time went.

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "model/names.hpp"

namespace fabricvet {

enum class Activity : std::uint8_t { starting, connecting, warming, sampling, verifying, saving };
template <>
inline constexpr auto kNames<Activity> = words("starting", "connecting", "warming", "sampling", "verifying", "saving");

struct TimeSpent {
  Activity activity = Activity::starting;
  std::string step;        ///< Of starting: "mpi", "probe", "gpu" or "memory". In rounds, the test and the engine.
  std::int32_t count = 1;  ///< The rounds, saves or launches. For connecting, only rounds that made a connection.
  double seconds = 0;

  static void fields(auto& self, auto&& visit) {
    visit("activity", self.activity, "");
    visit("step", self.step, "");
    visit("count", self.count, "");
    visit("seconds", self.seconds, "s");
  }
};

/// Keeps one row for each activity and step.
inline void add_time(std::vector<TimeSpent>& account, const TimeSpent& more) {
  const auto row = std::ranges::find_if(
      account, [&](const TimeSpent& each) { return each.activity == more.activity && each.step == more.step; });
  if (row == account.end()) return account.push_back(more);
  row->count += more.count;
  row->seconds += more.seconds;
}

/// One round, as the rank saw it that took longest. Each activity includes the wait for the other ranks.
struct RoundTime {
  bool connected = false;   ///< A communicator or a queue pair had to be made.
  double connecting_s = 0;  ///< Also allocating, and a library's first operation, in which it connects.
  double warming_s = 0;     ///< The bursts that were not kept.
  double sampling_s = 0;
  double verifying_s = 0;  ///< Also filling and poisoning.

  [[nodiscard]] double total_s() const { return connecting_s + warming_s + sampling_s + verifying_s; }

  static void fields(auto& self, auto&& visit) {
    visit("connected", self.connected, "");
    visit("connecting_s", self.connecting_s, "s");
    visit("warming_s", self.warming_s, "s");
    visit("sampling_s", self.sampling_s, "s");
    visit("verifying_s", self.verifying_s, "s");
  }
};

}  // namespace fabricvet
