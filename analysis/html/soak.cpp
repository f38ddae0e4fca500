#include <fmt/format.h>

#include <algorithm>

#include "html/sections.hpp"
#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"
#include "report/tally.hpp"

namespace fabricvet::html {
namespace {

constexpr double kIntervals = 120;
constexpr std::size_t kMostEvents = 1000;

using Intervals = std::map<int, std::vector<const Measurement*>>;

/// For each interval: the time, the median, the lowest figure and whose that is.
Json course_of(const Run& run, const Intervals& intervals) {
  Json points = Json::array();
  for (const auto& [interval, rows] : intervals) {
    std::vector<double> rates;
    for (const Measurement* row : rows) rates.push_back(row->gbps);
    const Measurement& lowest = *rows[std::min_element(rates.begin(), rates.end()) - rates.begin()];
    points.push_back({{"at", rounded(lowest.elapsed_s)},
                      {"median", rounded(median(rates))},
                      {"lowest", rounded(lowest.gbps)},
                      {"part", report::part_name(run, lowest.task)}});
  }
  return points;
}

Json courses_of(const Run& run) {
  double end_s = 1;
  for (const Measurement& row : run.measurements) end_s = std::fmax(end_s, row.elapsed_s);
  std::map<Case, Intervals> cases;
  for (const Measurement& row : run.measurements) {
    if (report::status_of(row) == Status::ok && row.gbps > 0 && row.elapsed_s >= 0 && std::isfinite(end_s))
      cases[row.task.what][static_cast<int>(row.elapsed_s / end_s * kIntervals)].push_back(&row);
  }
  Json courses = Json::array();
  for (const auto& [what, intervals] : cases) {
    courses.push_back({{"name", fmt::format("{}, {}", describe(what), format_size(what.bytes))},
                       {"points", course_of(run, intervals)}});
  }
  return courses;
}

Json stalls_of(const Run& run) {
  std::vector<Stall> stalls = run.stalls;
  std::stable_sort(stalls.begin(), stalls.end(), [](const Stall& a, const Stall& b) { return a.seconds > b.seconds; });
  stalls.resize(std::min(stalls.size(), kMostEvents));
  Json list = Json::array();
  for (const Stall& stall : stalls) {
    const Task ends{.src = stall.src, .dst = stall.dst};
    const std::string part = stall.src < 0 || stall.dst < 0 ? "" : report::part_name(run, ends);
    list.push_back({{"at", rounded(stall.at_s)},
                    {"seconds", rounded(stall.seconds)},
                    {"what", fmt::format("{} {}", stall.control ? "control message" : name_of(stall.test), part)}});
  }
  return list;
}

/// A long history is thinned, but keeps its first and last reading.
Json counters_of(const Run& run) {
  std::map<std::string, std::vector<const CounterReading*>> counters;
  for (const CounterReading& reading : run.counter_history) {
    const std::string part = reading.nic.empty() ? fmt::format("GPU {}", reading.gpu) : reading.nic;
    counters[fmt::format("{} {} {}", run.inventory.nodes.at(reading.node).name, part, reading.counter)].push_back(
        &reading);
  }
  Json list = Json::array();
  for (const auto& [name, readings] : counters) {
    if (list.size() == kMostEvents) break;
    const std::size_t step = 1 + readings.size() * counters.size() / kMostEvents;
    Json points = Json::array();
    for (std::size_t i = 0; i < readings.size(); ++i) {
      if (i % step == 0 || i + 1 == readings.size()) points.push_back({rounded(readings[i]->at_s), readings[i]->value});
    }
    list.push_back({{"name", name}, {"points", std::move(points)}});
  }
  return list;
}

}  // namespace

Json soak_of(const Run& run) {
  // Of a merged file, the latest soak, which the history has whole.
  const auto soak = std::ranges::find(run.history.rbegin(), run.history.rend(), name_of(Suite::soak), &PastRun::suite);
  if (soak != run.history.rend()) return soak_of(soak->read());
  return {{"courses", run.suite == Suite::soak && !run.share_gpu ? courses_of(run) : Json::array()},
          {"stalls", stalls_of(run)},
          {"stallCount", run.stalls.size()},
          {"counters", counters_of(run)}};
}

}  // namespace fabricvet::html
