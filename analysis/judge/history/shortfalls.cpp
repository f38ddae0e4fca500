#include "judge/history/shortfalls.hpp"

#include <map>

namespace fabricvet::judge {
namespace {

/// Whether its ratio is that of the row's figure to one that a mended part must reach again.
bool sets_a_bar(const Reading& reading, const RunIndex& index) {
  const Measurement& row = index.row(reading.row);
  if (reading.bound != nullptr)
    return reading.measured == figure_of(row) && reading.bound->is_minimum != is_latency(row.task.what);
  return reading.by >= Yardstick::peers && !reading.collides && reading.ratio > 0;
}

}  // namespace

std::vector<Shortfall> shortfalls_of(std::span<const Reading* const> readings, const RunIndex& index) {
  std::map<std::uint32_t, Shortfall> of_row;
  for (const Reading* reading : readings) {
    if (reading->by == Yardstick::stall) continue;
    Shortfall& shortfall = of_row.try_emplace(reading->row, Shortfall{reading->row}).first->second;
    if (reading->limit != nullptr) shortfall.limit = reading->limit->line;
    if (!sets_a_bar(*reading, index)) continue;
    const auto raise = [&](double& bar, double tolerated) {
      const double factor = std::min(tolerated, reading->scatter(1)) / reading->ratio;
      bar = is_latency(index.task(reading->row).what) ? std::fmin(bar, reading->measured / factor)
                                                      : std::fmax(bar, reading->measured * factor);
    };
    raise(shortfall.fails_past, reading->fail_below > 0 ? reading->fail_below : reading->warn_below);
    raise(shortfall.warns_past, reading->warn_below);
  }
  std::vector<Shortfall> shortfalls;
  shortfalls.reserve(of_row.size());
  for (const auto& [row, shortfall] : of_row) shortfalls.push_back(shortfall);
  return shortfalls;
}

}  // namespace fabricvet::judge
