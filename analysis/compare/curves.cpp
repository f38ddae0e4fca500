#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "compare/steps.hpp"
#include "model/statistics.hpp"

namespace fabricvet::compare {
namespace {

/// Only the parts with the whole sweep count: a median over other parts at each size would be no curve.
std::vector<Point> points_of(const Rows& rows) {
  const auto part = [](const Measurement* row) { return row->task.ends(); };
  std::map<decltype(Task().ends()), int> sizes;
  int most = 0;
  for (const Measurement* row : rows) most = std::max(most, ++sizes[part(row)]);
  std::map<std::int64_t, std::pair<std::vector<double>, std::vector<double>>> by_size;
  for (const Measurement* row : rows) {
    if (sizes[part(row)] < most) continue;
    by_size[row->task.what.bytes].first.push_back(figure_of(*row));
    by_size[row->task.what.bytes].second.push_back(row->time_us);
  }
  std::vector<Point> points;
  points.reserve(by_size.size());
  for (const auto& [bytes, figures] : by_size) points.push_back({bytes, median(figures.first), median(figures.second)});
  return points;
}

void characterise(Curve& curve) {
  const std::vector<Point>& points = curve.points;
  const Point& first = points.front();
  const Point& last = points.back();
  curve.plateau_gbps = 0;
  for (const Point& point : points) curve.plateau_gbps = std::max(curve.plateau_gbps, point.gbps);
  curve.levelled = last.gbps < 1.15 * points[points.size() - 2].gbps;
  // What is left of the first time when its bytes have moved at the plateau's rate.
  if (first.gbps < 0.25 * curve.plateau_gbps) curve.startup_us = first.time_us * (1 - first.gbps / curve.plateau_gbps);
  const double half = curve.plateau_gbps / 2;
  const auto above = std::find_if(points.begin(), points.end(), [&](const Point& point) { return point.gbps >= half; });
  if (above == points.begin() || above == points.end()) return;
  // Time is linear in size, and so 1 / rate in 1 / size.
  const Point& below = *std::prev(above);
  const double share = (1 / below.gbps - 1 / half) / (1 / below.gbps - 1 / above->gbps);
  curve.half_bytes =
      std::llround(1 / std::lerp(1 / static_cast<double>(below.bytes), 1 / static_cast<double>(above->bytes), share));
}

bool are_rivals(const Case& a, const Case& b) {
  const auto terms = [](const Case& what) {
    return std::tuple(what.test, what.op, what.duplex, what.load, what.numa, what.tool);
  };
  const auto plain = [](const Case& what) { return what.route != Route::staged && what.initiator != Initiator::dst; };
  return a.engine != b.engine && terms(a) == terms(b) && plain(a) && plain(b);
}

void add_crossovers(const Curve& a, const Curve& b, std::vector<Crossover>& crossovers) {
  constexpr double kClearLead = 1.05;
  const Curve* leader = nullptr;
  for (const Point& point : a.points) {
    const auto other = std::partition_point(b.points.begin(), b.points.end(),
                                            [&](const Point& each) { return each.bytes < point.bytes; });
    if (other == b.points.end() || other->bytes != point.bytes) continue;
    if (std::max(point.gbps, other->gbps) < kClearLead * std::min(point.gbps, other->gbps)) continue;
    const Curve* ahead = point.gbps > other->gbps ? &a : &b;
    if (leader != nullptr && leader != ahead) crossovers.push_back({ahead->what, leader->what, point.bytes});
    leader = ahead;
  }
}

}  // namespace

std::vector<Curve> curves_of(const Rows& rows) {
  std::map<std::pair<Case, std::int32_t>, Rows> by_case;
  for (const Measurement* row : rows) {
    const Case& what = row->task.what;
    if (what.bytes > 0 && (what.test != Test::collective || row->ranks != 1))
      by_case[{without_size(what), job_size(*row)}].push_back(row);
  }
  std::vector<Curve> curves;
  for (const auto& [key, its_rows] : by_case) {
    Curve curve{.what = key.first, .points = points_of(its_rows), .ranks = key.second};
    if (curve.points.size() < 2) continue;
    characterise(curve);
    curves.push_back(std::move(curve));
  }
  return curves;
}

std::vector<Crossover> crossovers_of(const std::vector<Curve>& curves) {
  std::vector<Crossover> crossovers;
  for (std::size_t a = 0; a < curves.size(); ++a) {
    if (curves[a].what.test == Test::collective) continue;
    for (std::size_t b = a + 1; b < curves.size(); ++b) {
      if (are_rivals(curves[a].what, curves[b].what)) add_crossovers(curves[a], curves[b], crossovers);
    }
  }
  return crossovers;
}

}  // namespace fabricvet::compare
