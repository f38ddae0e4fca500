#include "judge/expect/racks.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "judge/expect/norms.hpp"

namespace fabricvet::judge {
namespace {

/// The GPUs that fall short of their rack with every partner in some case. They do not speak for it: of two trays, a
/// slow one is in every transfer between them.
std::vector<bool> slow_in_their_racks(const RunIndex& index, const Readings& of_peers) {
  std::map<std::tuple<int, int, bool>, bool> always_short;  // By case, rank and end.
  for (const Reading& reading : of_peers) {
    if (!index.is_current(reading.row) || !is_even_in_rack(index, reading.row)) continue;
    for (const bool source : {true, false}) {
      const int rank = index.task(reading.row).end(source).rank;
      always_short.try_emplace({reading.case_id, rank, source}, true).first->second &= reading.falls_short();
    }
  }
  std::vector<bool> slow(index.layout().ranks());
  for (const auto& [key, is_short] : always_short) slow[std::get<1>(key)] = slow[std::get<1>(key)] || is_short;
  return slow;
}

}  // namespace

Racks::Racks(const RunIndex& index, const Readings& of_peers) : index_(&index) {
  if (index.layout().racks() == 0 || index.run().source == Source::cpu) return;
  for (int rack = 0; rack < index.layout().racks(); ++rack) hops_.push_back({index.machine().switches_of(rack)});
  for (const topology::Hop& hop : hops_) paths_.push_back({std::span(&hop, 1)});
  const std::vector<bool> slow = slow_in_their_racks(index, of_peers);
  std::map<std::pair<int, std::string_view>, std::map<int, std::vector<std::size_t>>> classes;
  for (const std::size_t row : index.current()) {
    const Task& task = index.task(row);
    const int rack = rack_of_peers(index, row);
    if (rack >= 0 && !slow[task.src] && !slow[task.dst])
      classes[{index.case_id(row), index.rank(task.src).model}][rack].push_back(row);
  }
  for (auto& [key, racks] : classes) {
    std::vector<Figure>& figures = classes_.emplace_back();
    for (auto& [rack, rows] : racks) {
      std::vector<double> logs;
      for (const std::size_t row : rows) logs.push_back(std::log(index.row(row).gbps));
      const double gbps =
          std::exp(norm_of(std::move(logs), thresholds::kHealthyQuantile, thresholds::kInRackReach).centre);
      std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return std::abs(index.row(row).gbps - gbps); });
      rows.resize(std::min<std::size_t>(rows.size(), thresholds::kFiguresToConvict));
      figures.push_back({rack, gbps, std::move(rows)});
    }
  }
}

void Racks::hold(const Figure& figure, Yardstick by, double expected, Readings& readings) const {
  const Criteria& criteria = index_->criteria();
  thresholds::Tolerance tolerance = tolerance_for(*index_, figure.rows.front());
  if (is_even_in_rack(*index_, figure.rows.front())) {
    tolerance = {finer(thresholds::kBetweenRacks.warn, criteria.warn, Criteria().warn),
                 finer(thresholds::kBetweenRacks.fail, criteria.fail, Criteria().fail)};
  }
  for (const std::size_t row : figure.rows) {
    Reading& reading = readings.emplace_back(reading_of(*index_, row, by));
    reading.path = &paths_[figure.rack];
    reading.expected = expected;
    reading.ratio = figure.gbps / expected;
    reading.warn_below = 1 - tolerance.warn;
    reading.fail_below = 1 - tolerance.fail;
  }
}

Readings Racks::against_other_racks() const {
  Readings readings;
  for (const std::vector<Figure>& figures : classes_) {
    if (figures.size() < 2) continue;
    std::vector<double> rates;
    for (const Figure& figure : figures) rates.push_back(figure.gbps);
    std::ranges::sort(rates);
    const auto place = std::ceil(thresholds::kHealthyQuantile * static_cast<double>(rates.size() - 1));
    for (const Figure& figure : figures)
      hold(figure, Yardstick::other_racks, rates[static_cast<std::size_t>(place)], readings);
  }
  return readings;
}

Readings Racks::against_published() const {
  Readings readings;
  for (const std::vector<Figure>& figures : classes_) {
    const Task& task = index_->task(figures.front().rows.front());
    const Case& what = task.what;
    const GpuSpec* spec = index_->machine().spec(task.src);
    const bool as_published = what.engine == Engine::ce && what.initiator == Initiator::dst &&
                              what.load == Load::alone && (what.bytes < 0 || what.bytes >= thresholds::kRackReadBytes);
    if (!as_published || spec == nullptr || spec->mount != Mount::tray) continue;
    for (const Figure& figure : figures)
      hold(figure, Yardstick::published, thresholds::kRackReadShare * spec->nvlinks * spec->gbps_per_nvlink, readings);
  }
  return readings;
}

}  // namespace fabricvet::judge
