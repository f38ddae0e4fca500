// The rows against the criteria's limits. A retest supersedes an earlier attempt.

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "judge/expect/expect.hpp"

namespace fabricvet::judge {

Readings against_criteria(const RunIndex& index, std::vector<std::string>& gaps) {
  Readings readings;
  if (index.run().share_gpu) {
    if (!index.criteria().limits.empty())
      gaps.emplace_back("the criteria's limits cannot be held against a shared GPU");
    return readings;
  }
  // Each bound makes its own case of every case that it selects.
  std::map<std::pair<const Bound*, int>, int> cases;
  for (const Limit& limit : index.criteria().limits) {
    const std::vector<std::size_t> rows = selected_rows(index.run(), limit);
    for (const Bound& bound : limit.bounds) {
      const std::size_t before = readings.size();
      for (const std::size_t row : rows) {
        const double measured = index.row(row).*bound.figure;
        if (!index.is_current(row) || std::isnan(measured)) continue;
        const double ratio = bound.is_minimum ? measured / bound.value : bound.value / measured;
        Reading& reading = readings.emplace_back(reading_of(index, row, Yardstick::criteria));
        reading.case_id = cases.try_emplace({&bound, reading.case_id}, std::ssize(cases)).first->second;
        reading.measured = measured;
        reading.expected = bound.value;
        reading.ratio = std::isnan(ratio) ? 1 : ratio;
        reading.warn_below = reading.fail_below = 1;
        reading.limit = &limit;
        reading.bound = &bound;
      }
      if (readings.size() > before) continue;
      Limit sizeless = limit;
      sizeless.min_bytes = sizeless.max_bytes = -1;
      const bool for_size = limit.min_bytes >= 0 && !selected_rows(index.run(), sizeless).empty();
      gaps.push_back(fmt::format("the limit at line {} of the criteria matches no figure: {}{}", limit.line, limit.text,
                                 for_size ? ". These logs do not tell their size: leave it out of the limit" : ""));
      break;
    }
  }
  return readings;
}

}  // namespace fabricvet::judge
