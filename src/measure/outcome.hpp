#pragma once

#include <cstdint>
#include <vector>

#include "model/measurement.hpp"

namespace fabricvet::measure {

/// What one rank saw of one task.
struct Outcome {
  std::int32_t index = 0;  ///< Of the task in its round.
  bool clean = true;       ///< See Pacer::clean.
  Measurement row;         ///< Only a task's first member sends samples.

  static void fields(auto& self, auto&& visit) {
    visit("index", self.index, "");
    visit("clean", self.clean, "");
    Measurement::fields(self.row, visit);
    visit("samples", self.row.samples_us, "us");
  }
};

/// Joins the outcomes of all ranks into one measurement for each of the round's tasks.
std::vector<Measurement> join(const Round& round, std::vector<Outcome> outcomes);

}  // namespace fabricvet::measure
