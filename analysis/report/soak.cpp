#include "report/soak.hpp"

#include <fmt/format.h>

#include <map>
#include <ostream>

#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"
#include "report/tally.hpp"

namespace fabricvet::report {
namespace {

/// The rows of one case, which are in order of time.
struct Course {
  std::map<std::pair<int, int>, std::vector<double>> of_link;
  const Measurement* lowest = nullptr;
};

TextTable::Line course_line(const Run& run, const Case& what, const Course& course) {
  std::vector<double> first;
  std::vector<double> middle;
  std::vector<double> last;
  for (const auto& [ends, rates] : course.of_link) {
    first.push_back(rates.front());
    middle.push_back(median(rates));
    last.push_back(rates.back());
  }
  TextTable::Line line{fmt::format("{}, {}", describe(what), format_size(what.bytes))};
  for (const double rate : {median(first), median(middle), median(last), course.lowest->gbps}) {
    line.cells.push_back({format_figure(rate)});
  }
  line.note = part_name(run, course.lowest->task);
  if (course.lowest->elapsed_s >= 0) line.note += " at " + format_seconds(course.lowest->elapsed_s);
  return line;
}

}  // namespace

void write_soak(const Run& run, std::ostream& out) {
  std::map<Case, Course> courses;
  for (const Measurement& row : run.measurements) {
    if (status_of(row) != Status::ok || !(row.gbps > 0)) continue;
    Course& course = courses[row.task.what];
    course.of_link[{row.task.src, row.task.dst}].push_back(row.gbps);
    if (course.lowest == nullptr || row.gbps < course.lowest->gbps) course.lowest = &row;
  }
  if (courses.empty()) return;
  TextTable table;
  table.add_heading("GB/s", {"first", "median", "last", "lowest"}, "lowest at");
  for (const auto& [what, course] : courses) table.add(course_line(run, what, course));
  out << "\nSoak, all links at once. First, median and last are medians over the links.\n";
  table.write(out);
}

}  // namespace fabricvet::report
