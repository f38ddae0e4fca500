#include "html/trend_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "history/output.hpp"
#include "html/assets.hpp"
#include "html/sections.hpp"
#include "model/units.hpp"
#include "report/text.hpp"

namespace fabricvet::html {
namespace {

using history::Course;
using history::Fleet;
using history::Point;
using history::Trend;

constexpr std::size_t kMostOwnPlots = 48;
constexpr std::size_t kMostPointsOfParts = 300'000;  ///< About 3 MB.
constexpr const char* kSinkingColour = "#d55e00";
constexpr const char* kMedianColour = "#0072b2";
constexpr const char* kPartColour = "#b8c0c8";

/// Names come from other machines. The JSON library replaces what is not UTF-8.
std::string as_markup(std::string_view text) {
  std::string safe;
  for (const char letter : Json::parse(text_of(report::printable(text))).get<std::string>()) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

/// The lowest of each stretch, so that no dip is lost.
std::vector<Point> thinned(const std::vector<Point>& points, std::size_t most) {
  if (points.size() <= most) return points;
  std::vector<Point> kept;
  for (std::size_t i = 0; i < most; ++i) {
    const std::size_t first = i * points.size() / most;
    const std::span stretch = std::span(points).subspan(first, (i + 1) * points.size() / most - first);
    kept.push_back(std::ranges::min(stretch, {}, &Point::gbps));
  }
  return kept;
}

/// Speeds over the runs, which stand at equal distances.
class Plot {
 public:
  explicit Plot(const Trend& trend) : trend_(&trend) {}

  void add(std::vector<Point> points, const char* colour, double width, std::string name) {
    for (const Point& point : points) {
      low_ = std::min<double>(low_, point.gbps);
      high_ = std::max<double>(high_, point.gbps);
    }
    lines_.push_back({std::move(points), colour, width, std::move(name)});
  }

  [[nodiscard]] std::string figure(const std::string& caption) const {
    // At least a fifth of the speed is in view, so that scatter does not look like a fault.
    const double floor = std::min(low_, 0.8 * high_);
    const double power = std::pow(10, std::floor(std::log10((high_ - floor) / 4)));
    const double rough = (high_ - floor) / 4 / power;
    const double step = power * (rough > 5 ? 10 : rough > 2 ? 5 : 2);
    const double bottom = std::floor(floor / step) * step;
    const int steps = static_cast<int>(std::ceil((high_ - bottom) / step));
    const auto y = [&](double gbps) { return kBottom - (gbps - bottom) / (steps * step) * (kBottom - kTop); };
    std::string text = fmt::format(
        R"(<figure><figcaption>{}{}</figcaption><svg width="510" height="210" viewBox="0 0 510 210" fill="none">)"
        R"svg(<text transform="rotate(-90)" x="-95" y="11" text-anchor="middle">GB/s</text>)svg",
        as_markup(caption), trend_->source == Source::simulated ? " (simulated)" : "");
    for (int i = 0; i <= steps; ++i) {
      const double at = bottom + i * step;
      text +=
          fmt::format(R"(<path class="grid" d="M{},{:.0f}H{}"/><text x="{}" y="{:.0f}" text-anchor="end">{}</text>)",
                      kLeft, y(at), kRight, kLeft - 5, y(at) + 4, format_figure(at));
    }
    const int last = static_cast<int>(trend_->runs.size()) - 1;
    for (const int run : std::set{0, last / 2, last}) {
      text += fmt::format(R"(<text x="{:.0f}" y="{}" text-anchor="{}">{}</text>)", x(run), kBottom + 16,
                          run == 0      ? "start"
                          : run == last ? "end"
                                        : "middle",
                          as_markup(history::minute_of(trend_->runs[run])));
    }
    for (const Line& line : lines_) {
      // The first point comes twice, so that a single one shows as a dot.
      text += fmt::format(R"(<path stroke="{}" stroke-width="{}" stroke-linecap="round" d="M{:.0f},{:.1f}L)",
                          line.colour, line.points.size() == 1 ? 5 : line.width, x(line.points.front().run),
                          y(line.points.front().gbps));
      for (const Point& point : line.points) text += fmt::format(" {:.0f},{:.1f}", x(point.run), y(point.gbps));
      text += fmt::format(R"("><title>{}</title></path>)", as_markup(line.name));
    }
    return text + "</svg></figure>\n";
  }

 private:
  static constexpr int kLeft = 60;
  static constexpr int kRight = 500;
  static constexpr int kTop = 10;
  static constexpr int kBottom = 180;

  struct Line {
    std::vector<Point> points;
    const char* colour;
    double width;
    std::string name;
  };

  [[nodiscard]] double x(int run) const {
    return kLeft + (kRight - kLeft) * run / std::max(1.0, static_cast<double>(trend_->runs.size()) - 1);
  }

  const Trend* trend_;
  std::vector<Line> lines_;
  double low_ = HUGE_VAL;
  double high_ = 0;
};

std::string plots_of_sinking(const Trend& trend) {
  const auto sinking = static_cast<std::size_t>(std::ranges::count(trend.courses, true, &Course::sinking));
  if (sinking == 0) return {};
  std::string text = "<h2>Getting slower</h2>";
  if (sinking > kMostOwnPlots)
    text += fmt::format(R"(<p class="note">The {} that have lost most, of {}.</p>)", kMostOwnPlots, sinking);
  text += R"(<div class="charts">)";
  for (std::size_t i = 0; i < std::min(sinking, kMostOwnPlots); ++i) {
    const Course& course = trend.courses[i];
    const auto fleet =
        std::ranges::find_if(trend.fleets, [&](const Fleet& each) { return std::ranges::count(each.courses, i) > 0; });
    Plot plot(trend);
    plot.add(fleet->median, kMedianColour, 1.5, "The median part");
    plot.add(course.points, kSinkingColour, 2, course.what);
    text += plot.figure(fmt::format("{}: {:+.0f}%", history::name_of_gauge(course.gauge), 100 * course.change()));
  }
  return text + "</div>\n";
}

std::string plots_of_fleets(const Trend& trend) {
  std::string text = R"(<h2>Every part</h2><div class="charts">)";
  const std::size_t points =
      std::max<std::size_t>(2, kMostPointsOfParts / std::max<std::size_t>(1, trend.courses.size()));
  for (const Fleet& fleet : trend.fleets) {
    Plot plot(trend);
    // Those that are sinking come first, and are drawn last.
    for (auto index = fleet.courses.rbegin(); index != fleet.courses.rend(); ++index) {
      const Course& course = trend.courses[*index];
      plot.add(thinned(course.points, points), course.sinking ? kSinkingColour : kPartColour, 1,
               history::name_of_gauge(course.gauge));
    }
    plot.add(fleet.median, kMedianColour, 2, "The median part");
    text += plot.figure(fleet.title);
  }
  return text + "</div>\n";
}

}  // namespace

std::string trend_page_of(const Trend& trend) {
  const bool sinks = !trend.courses.empty() && trend.courses.front().sinking;
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>fabricvet trend</title>
<style>
{}
</style>
</head>
<body><main>
<section id="verdict" class="{}"><h1>{}</h1>
<p>Runs are evenly spaced. Blue is the median part, orange a part that is getting slower, and grey any other. Point at a line for its name.</p></section>
{}{}</main></body>
</html>
)",
                     style(), sinks ? "fail" : "pass", as_markup(history::trend_line(trend)), plots_of_sinking(trend),
                     plots_of_fleets(trend));
}

}  // namespace fabricvet::html
