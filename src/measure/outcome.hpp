#pragma once

#include <cstdint>
#include <vector>

#include "model/incident.hpp"
#include "model/measurement.hpp"
#include "model/time_spent.hpp"

namespace fabricvet::measure {

/// What one rank saw of one task.
struct Outcome {
  std::int32_t index = 0;  ///< Of the task in its round.
  bool clean = true;       ///< See Pacer::clean.
  Measurement row;         ///< Only a task's first member sends samples.
  std::int32_t rank = 0;
  double stall_s = 0;      ///< The longest that a burst overran its usual time.
  double stall_ago_s = 0;  ///< When that burst began, before this report.
  RoundTime time;          ///< Of the whole round.

  static void fields(auto& self, auto&& visit) {
    visit("index", self.index, "");
    visit("clean", self.clean, "");
    visit("rank", self.rank, "");
    visit("stall_s", self.stall_s, "s");
    visit("stall_ago_s", self.stall_ago_s, "s");
    RoundTime::fields(self.time, visit);
    Measurement::fields(self.row, visit);
    visit("samples", self.row.samples_us, "us");
  }
};

/// The transfers that stood still for a while, with `at_s` counted from now.
std::vector<Stall> stalls_in(const Round& round, const std::vector<Outcome>& outcomes);

/// Nodes that are not in one barrier group go at their own pace, and the round waits for the slowest.
RoundTime time_of(const std::vector<Outcome>& outcomes);

/// Joins the outcomes of all ranks into one measurement for each of the round's tasks.
std::vector<Measurement> join(const Round& round, std::vector<Outcome> outcomes);

}  // namespace fabricvet::measure
