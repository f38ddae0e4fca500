#include "model/measurement.hpp"

#include "model/collective.hpp"
#include "model/statistics.hpp"

namespace fabricvet {

void derive_figures(Measurement& row) {
  if (row.samples_us.empty()) return;
  const Case& what = row.task.what;
  const std::vector<double> samples(row.samples_us.begin(), row.samples_us.end());
  row.time_us = median(samples);
  row.settled = is_settled(samples);
  if (is_latency(what) || row.time_us <= 0) return;
  row.gbps = static_cast<double>(what.bytes) / row.time_us / 1e3;
  if (what.test == Test::collective) row.busbw_gbps = row.gbps * busbw_factor(what.op, row.ranks);
}

double figure_of(const Measurement& row) {
  if (is_latency(row.task.what)) return row.time_us;
  // Another tool rounds a dead link's rate to zero, which could be compared with nothing.
  constexpr double kUnderAnyLastDigit = 1e-6;
  if (row.task.what.test == Test::net && row.gbps == 0 && row.task.what.bytes >= 4096) return kUnderAnyLastDigit;
  return row.task.what.test == Test::collective && row.ranks != 1 ? row.busbw_gbps : row.gbps;
}

}  // namespace fabricvet
