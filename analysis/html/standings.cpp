#include "html/standings.hpp"

#include <map>

#include "judge/checks/checks.hpp"
#include "judge/contract/contract.hpp"
#include "judge/expect/fabric.hpp"
#include "judge/expect/norms.hpp"
#include "judge/expect/racks.hpp"

namespace fabricvet::html {
namespace {

using judge::Reading;
using judge::Readings;

void weigh(Standing& standing, const Reading& reading, double expected) {
  // Other flows decide the speed of one that collides, so it says nothing of a part.
  const Severity level = reading.collides ? Severity::info : reading.level();
  if (standing.by && level <= standing.level) return;
  standing.by = reading.by;
  standing.level = level;
  standing.expected = expected;
}

/// The judge holds these against one row of a series, and the page may show another.
void weigh_series(const judge::RunIndex& indexed, const Readings& readings, std::vector<Standing>& standings) {
  std::unordered_multimap<int, const Reading*> by_series;
  for (const Reading& reading : readings) by_series.emplace(indexed.series_id(reading.row), &reading);
  for (const std::size_t row : indexed.figures()) {
    const bool latency = is_latency(indexed.task(row).what);
    const auto [first, end] = by_series.equal_range(indexed.series_id(row));
    for (auto each = first; each != end; ++each) {
      const Reading& reading = *each->second;
      // A limit may be on another column, or on a node's total.
      const double figure = figure_of(indexed.row(reading.row));
      const bool own = reading.bound == nullptr || (reading.measured == figure && reading.bound->is_minimum != latency);
      const double scaled = latency ? figure * reading.ratio : figure / reading.ratio;
      Standing& standing = standings[row];
      weigh(standing, reading, own ? reading.expected : scaled);
      if (own && reading.bound != nullptr)
        standing.limit =
            latency ? std::fmin(standing.limit, reading.expected) : std::fmax(standing.limit, reading.expected);
    }
  }
}

/// The judge takes a few rows for a whole rack.
void weigh_racks(const judge::RunIndex& indexed, const Readings& readings, std::vector<Standing>& standings) {
  std::map<std::pair<int, int>, const Reading*> of_rack;
  for (const Reading& reading : readings)
    of_rack[{reading.case_id, judge::rack_of_peers(indexed, reading.row)}] = &reading;
  if (of_rack.empty()) return;
  for (const std::size_t row : indexed.figures()) {
    const auto found = of_rack.find({indexed.case_id(row), judge::rack_of_peers(indexed, row)});
    if (found != of_rack.end()) weigh(standings[row], *found->second, found->second->expected);
  }
}

}  // namespace

std::vector<Standing> standings_of(const judge::RunIndex& indexed) {
  Readings of_peers = judge::against_peers(indexed);
  Readings of_baseline = judge::against_baseline(indexed);
  Readings of_links = judge::against_links_alone(indexed);
  Readings of_floors = judge::against_floors(indexed);
  std::vector<Standing> standings(indexed.run().measurements.size());
  for (const Reading& reading : of_peers) standings[reading.row].peers = reading.expected;
  for (const Reading& reading : of_baseline) standings[reading.row].before = reading.expected;
  for (const Reading& reading : of_floors) {
    standings[reading.row].floor_warn = reading.expected;
    standings[reading.row].floor_fail = reading.expected * reading.fail_below / reading.warn_below;
  }

  const std::array yardsticks{&of_peers, &of_baseline, &of_links, &of_floors};
  const judge::FabricNorms fabric(indexed, of_peers);
  for (Readings* readings : yardsticks) fabric.allow_for(*readings);
  std::vector<const Reading*> lapses;
  for (Readings* readings : {&of_peers, &of_baseline}) judge::weigh_single_timings(indexed, *readings, lapses);
  std::vector<Finding> told_already;
  judge::put_down_to_clocks(indexed, {&of_peers, &of_baseline}, told_already);
  const auto weigh_rows = [&](const Readings& readings) {
    for (const Reading& reading : readings) weigh(standings[reading.row], reading, reading.expected);
  };
  for (const Readings* readings : yardsticks) weigh_rows(*readings);
  const judge::Racks racks(indexed, of_peers);
  weigh_racks(indexed, racks.against_other_racks(), standings);
  weigh_racks(indexed, racks.against_published(), standings);
  weigh_series(indexed, judge::hold_limits(indexed).readings, standings);
  weigh_series(indexed, judge::against_soak_start(indexed), standings);
  return standings;
}

}  // namespace fabricvet::html
