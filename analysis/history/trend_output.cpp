#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "history/output.hpp"
#include "judge/thresholds.hpp"
#include "model/columns.hpp"
#include "model/units.hpp"
#include "report/csv.hpp"
#include "report/text.hpp"

namespace fabricvet::history {
namespace {

constexpr std::size_t kMostSinkingShown = 20;
constexpr std::size_t kPointsInLine = 8;

/// Evenly picked, with the first and the last.
std::string some_figures(const std::vector<Point>& points) {
  const std::size_t count = std::min(points.size(), kPointsInLine);
  std::vector<std::string> figures;
  for (std::size_t i = 0; i < count; ++i)
    figures.push_back(format_figure(points[i * (points.size() - 1) / std::max<std::size_t>(1, count - 1)].gbps));
  return fmt::format("{} GB/s", fmt::join(figures, " "));
}

void write_course(const Course& course, std::ostream& out) {
  out << report::paragraph(fmt::format("{:+.0f}% {}: {} ({}{})", 100 * course.change(), name_of_gauge(course.gauge),
                                       some_figures(course.points), course.what,
                                       course.late_gbps == 0     ? "; its test has failed since"
                                       : course.replaced.empty() ? ""
                                                                 : "; the part was replaced"),
                           2);
}

/// To the second, as the provenance has it.
std::string second_of(const PastRun& run) {
  const std::size_t dot = run.began.find('.');
  return dot == std::string::npos ? run.began : run.began.substr(0, dot) + "Z";
}

}  // namespace

std::string minute_of(const PastRun& run) {
  std::string text = run.began.substr(0, std::string_view("2025-03-01T08:00").size());
  std::ranges::replace(text, 'T', ' ');
  return text.empty() ? "an unknown time" : text;
}

std::string trend_line(const Trend& trend) {
  const auto sinking = std::ranges::count(trend.courses, true, &Course::sinking);
  const bool can_tell = std::ranges::any_of(
      trend.courses, [](const Course& course) { return course.points.size() >= judge::thresholds::kRunsForTrend; });
  const std::string speeds = counted(std::ssize(trend.courses), "speed");
  return fmt::format("{}{}: {}; {} from {} to {} UTC",
                     sinking > 0 ? "SINKING"
                     : can_tell  ? "STEADY"
                                 : "TOO FEW RUNS",
                     trend.source == Source::simulated ? " (SIMULATED)" : "",
                     sinking > 0 ? fmt::format("{} of {}", sinking, speeds) : speeds,
                     counted(std::ssize(trend.runs), "run"), minute_of(trend.runs.front()),
                     minute_of(trend.runs.back()));
}

void write_trend(const Trend& trend, report::Detail detail, std::ostream& out) {
  out << report::printable(trend_line(trend)) << '\n';
  const bool all = detail == report::Detail::all;
  const std::span courses(trend.courses);
  const auto sinking = static_cast<std::size_t>(std::ranges::count(courses, true, &Course::sinking));
  const std::size_t shown = all ? sinking : std::min(sinking, kMostSinkingShown);
  if (sinking > 0) out << "\nGetting slower, comparing the last runs with the first:\n";
  for (const Course& course : courses.first(shown)) write_course(course, out);
  if (shown < sinking) out << fmt::format("  and {} more\n", sinking - shown);
  if (!trend.fleets.empty()) out << "\nThe median part:\n";
  for (const Fleet& fleet : trend.fleets)
    out << report::paragraph(fmt::format("{}: {}", fleet.title, some_figures(fleet.median)), 2);
  if (sinking == courses.size()) return;
  out << (all ? "\nThe other parts:\n" : "\n--all shows every part's history, and -o FILE.html plots them.\n");
  for (const Course& course : courses.subspan(all ? sinking : courses.size())) write_course(course, out);
}

void write_trend_json(const Trend& trend, std::ostream& out) {
  using Json = nlohmann::ordered_json;
  const auto text_of = [](const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); };
  // A line at a time, since a year of a large cluster has millions of points.
  const auto write_list = [&](const char* name, const auto& items, const auto& json_of) {
    out << fmt::format(",\n\"{}\": [", name);
    const char* separator = "\n";
    for (const auto& item : items) out << std::exchange(separator, ",\n") << text_of(json_of(item));
    out << ']';
  };
  const auto json_of_part = [](const Course& course) {
    const Gauge& gauge = course.gauge;
    return Json{{"node", gauge.node},
                {"gpu", gauge.gpu < 0 ? Json() : Json(gauge.gpu)},
                {"nic", gauge.nic.empty() ? Json() : Json(gauge.nic)},
                {"part", name_of(gauge.part)},
                {"way", gauge.way},
                {"case", course.what},
                {"early_gbps", course.early_gbps},
                {"late_gbps", course.late_gbps},
                {"change", course.change()},
                {"sinking", course.sinking}};
  };
  out << fmt::format("{{\"schema\": 1, \"source\": \"{}\"", name_of(trend.source));
  write_list("runs", trend.runs, [](const PastRun& run) {
    return Json{{"file", run.file}, {"started", second_of(run)}, {"suite", run.suite}};
  });
  write_list("sinking", std::span(trend.courses).first(std::ranges::count(trend.courses, true, &Course::sinking)),
             json_of_part);
  write_list("parts", trend.courses, [&](const Course& course) {
    Json json = json_of_part(course);
    json["replaced"] = course.replaced;
    json["runs"] = json["gbps"] = Json::array();
    for (const Point& point : course.points) {
      json["runs"].push_back(point.run);
      json["gbps"].push_back(std::stod(fmt::format("{:.6g}", point.gbps)));
    }
    return json;
  });
  out << "}\n";
}

void write_trend_csv(const Trend& trend, std::ostream& out) {
  using report::csv_text;
  std::vector<std::string> runs;
  for (const PastRun& run : trend.runs)
    runs.push_back(fmt::format("{},{}", csv_text(second_of(run)), csv_text(run.file)));
  out << "started,file,node,gpu,nic,part,way,case,gbps,replaced,sinking,source\r\n";
  for (const Course& course : trend.courses) {
    const Gauge& gauge = course.gauge;
    const std::string part = fmt::format("{},{},{},{},{},{}", csv_text(gauge.node), as_cell(gauge.gpu),
                                         csv_text(gauge.nic), name_of(gauge.part), gauge.way, csv_text(course.what));
    for (const Point& point : course.points) {
      out << fmt::format("{},{},{:.6g},{},{:d},{}\r\n", runs[point.run], part, point.gbps,
                         std::ranges::count(course.replaced, point.run), course.sinking, name_of(trend.source));
    }
  }
}

}  // namespace fabricvet::history
