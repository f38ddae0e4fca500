// A soak against its own beginning.

#include <algorithm>
#include <numbers>

#include "judge/expect/norms.hpp"
#include "model/statistics.hpp"

namespace fabricvet::judge {

Readings against_soak_start(const RunIndex& index) {
  const auto rate = [&](std::size_t row) { return figure_of(index.row(row)); };
  Readings readings;
  for (const std::vector<std::size_t>& rows : index.series()) {
    const std::ptrdiff_t quarter = std::ssize(rows) / 4;
    if (quarter < 2 || index.at_mercy_of_scheduler(rows.front())) continue;
    const auto sorted = [&](auto first) {
      std::vector<std::size_t> some(first, first + quarter);
      std::sort(some.begin(), some.end(), [&](std::size_t a, std::size_t b) { return rate(a) < rate(b); });
      return some;
    };
    // Of two middle values the kinder one counts, so that no single bucket makes a sag.
    const std::size_t early = sorted(rows.begin())[(quarter - 1) / 2];
    const std::size_t late = sorted(rows.end() - quarter)[quarter / 2];
    // From neighbours' differences, which a trend or a step leaves as they are.
    std::vector<double> steps;
    for (std::size_t i = 1; i < rows.size(); ++i)
      steps.push_back(std::abs(std::log(rate(rows[i]) / rate(rows[i - 1]))));
    const Norm own{.spread = kMedianToDeviation * median(std::move(steps)) / std::numbers::sqrt2,
                   .parts = static_cast<int>(rows.size())};
    Reading& reading = readings.emplace_back(reading_of(index, late, Yardstick::soak_start));
    hold_to(reading, rate(early), own, index);
    // A part is its own peer here, so what makes parts differ needs no wider tolerance. A CPU's drift still does.
    if (index.run().source == Source::cpu) continue;
    reading.warn_below = 1 - index.criteria().warn;
    reading.fail_below = 1 - index.criteria().fail;
  }
  return readings;
}

}  // namespace fabricvet::judge
