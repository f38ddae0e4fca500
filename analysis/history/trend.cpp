#include "history/trend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "judge/expect/norms.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"
#include "model/statistics.hpp"

namespace fabricvet::history {
namespace {

using namespace judge::thresholds;

/// The node and GPU at which a test hung, failed or gave wrong data.
std::set<std::tuple<std::string, int, Test>> failures_in(const Run& run) {
  std::set<std::tuple<std::string, int, Test>> failures;
  for (const Measurement& row : run.measurements) {
    if (row.status <= Status::skipped) continue;
    for (const int rank : {row.task.src, row.task.dst}) {
      if (rank < 0) continue;
      const Rank& end = run.inventory.ranks[rank];
      failures.emplace(run.inventory.nodes[end.node].name, end.gpu, row.task.what.test);
    }
  }
  return failures;
}

/// A part whose test has failed since its last figure gets 0 as its late speed.
std::vector<Course> courses_over(const std::vector<PastRun>& runs) {
  struct Followed {
    Course course;
    judge::Identity identity;
  };
  std::map<std::tuple<Gauge, Case, bool>, Followed> followed;
  for (int index = 0; index < std::ssize(runs); ++index) {
    const Run run = runs[index].read();
    const bool in_soak = run.suite == Suite::soak;
    std::set<Gauge> measured;
    for (Speed& speed : speeds_in(run, telling_cases(run))) {
      auto& [course, identity] = followed[{speed.gauge, speed.what, in_soak}];
      if (course.points.empty()) course = {speed.gauge, name_of_case(speed.what, in_soak)};
      if (!course.points.empty() && course.points.back().run == index) continue;  // Two ranks on one GPU.
      if (judge::is_another(identity, speed.identity)) course.replaced.push_back(index);
      if (!std::ranges::all_of(speed.identity, &std::string::empty)) identity = std::move(speed.identity);
      course.points.push_back({index, static_cast<float>(speed.gbps)});
      course.late_gbps = kUnknown;
      measured.insert(speed.gauge);
    }
    const auto failures = failures_in(run);
    for (auto each = followed.begin(); !failures.empty() && each != followed.end(); ++each) {
      const Gauge& gauge = each->second.course.gauge;
      if (failures.contains({gauge.node, gauge.gpu, gauge.test}) && !measured.contains(gauge))
        each->second.course.late_gbps = 0;
    }
  }
  std::vector<Course> courses;
  for (auto& [key, each] : followed) courses.push_back(std::move(each.course));
  return courses;
}

std::string title_of(const Course& course) {
  return fmt::format("{} {}: {}", name_of(course.gauge.part), course.gauge.way, course.what);
}

std::vector<Fleet> fleets_of(const std::vector<Course>& courses) {
  std::map<std::pair<Test, std::string>, Fleet> by_title;
  for (std::size_t i = 0; i < courses.size(); ++i)
    by_title[{courses[i].gauge.test, title_of(courses[i])}].courses.push_back(i);
  std::vector<Fleet> fleets;
  for (auto& [key, fleet] : by_title) {
    fleet.title = key.second;
    std::map<std::int32_t, std::vector<double>> by_run;
    for (const std::size_t i : fleet.courses) {
      for (const Point& point : courses[i].points) by_run[point.run].push_back(point.gbps);
    }
    for (auto& [run, values] : by_run) fleet.median.push_back({run, static_cast<float>(median(std::move(values)))});
    fleets.push_back(std::move(fleet));
  }
  return fleets;
}

/// As logarithms.
std::vector<double> levels_of_present_part(const Course& course) {
  std::vector<double> levels;
  for (const Point& point : course.points) {
    if (course.replaced.empty() || point.run >= course.replaced.back()) levels.push_back(std::log(point.gbps));
  }
  return levels;
}

std::vector<double> steps_between(const std::vector<double>& levels) {
  std::vector<double> steps;
  for (std::size_t i = 1; i < levels.size(); ++i) steps.push_back(levels[i] - levels[i - 1]);
  return steps;
}

/// The scatter from run to run. Taken from the steps, it is blind to a slope and to a single fall.
double scatter_of(const std::vector<double>& steps) {
  return steps.size() < kStepsForScatter ? 0 : robust_deviation(steps) / std::sqrt(2.0);
}

void judge_course(Course& course, double fleet_scatter, int courses) {
  const std::vector<double> levels = levels_of_present_part(course);
  const std::ptrdiff_t count = std::ssize(levels);
  const std::ptrdiff_t early = std::max<std::ptrdiff_t>(1, count / 3);
  // One slow run is for `check` to judge. It takes two of the last three to be sinking.
  const std::ptrdiff_t late =
      std::min<std::ptrdiff_t>(count - early >= 3 ? 3 : 2, std::max<std::ptrdiff_t>(1, count - early));
  const std::vector<double> last(levels.end() - late, levels.end());
  course.early_gbps = std::exp(median({levels.begin(), levels.begin() + early}));
  course.sinking = course.late_gbps == 0;
  if (course.sinking) return;
  course.late_gbps = std::exp(late == 3 ? median(last) : std::ranges::max(last));
  const double scatter = std::max(fleet_scatter, scatter_of(steps_between(levels)));
  const double doubt =
      scatter * std::sqrt(kMedianVariance * (1 / static_cast<double>(early) + 1 / static_cast<double>(late)));
  course.sinking = late > 1 && -course.change() > kSinking &&
                   std::log(course.early_gbps / course.late_gbps) > judge::deviations_allowed(courses) * doubt;
}

}  // namespace

Trend trend_of(const std::vector<Input>& inputs) {
  require_alike(inputs);
  if (inputs.front().head.share_gpu)
    throw UsageError(
        fmt::format("{} ran with --share-gpu, so its speeds do not reflect any link.", inputs.front().name));
  Trend trend{inputs.front().head.source, timeline_of(inputs)};
  trend.courses = courses_over(trend.runs);
  for (const Fleet& fleet : fleets_of(trend.courses)) {
    std::vector<double> steps;
    for (const std::size_t i : fleet.courses) {
      for (const double step : steps_between(levels_of_present_part(trend.courses[i]))) steps.push_back(step);
    }
    const double scatter = scatter_of(steps);
    for (const std::size_t i : fleet.courses)
      judge_course(trend.courses[i], scatter, static_cast<int>(trend.courses.size()));
  }
  std::ranges::stable_sort(trend.courses, [](const Course& a, const Course& b) {
    if (a.sinking != b.sinking) return a.sinking;
    return a.sinking ? a.change() < b.change() : natural_less(a.gauge.node, b.gauge.node);
  });
  trend.fleets = fleets_of(trend.courses);
  return trend;
}

}  // namespace fabricvet::history
