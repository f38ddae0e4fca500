#pragma once

#include <fmt/format.h>

#include <ostream>
#include <string_view>
#include <vector>

#include "model/statistics.hpp"
#include "model/units.hpp"
#include "report/figures.hpp"

namespace fabricvet::report {

/// The measured rows of one case, from worst to best.
using Rows = std::vector<const Measurement*>;

/// Those of the first case that is wanted and was measured, at its largest such size.
Rows rows_where(const std::vector<Series>& all, auto&& wanted) {
  for (const Series& series : all) {
    for (auto figures = series.rbegin(); figures != series.rend(); ++figures) {
      if (!wanted(figures->what)) continue;
      if (Rows rows = figures->measured(); !rows.empty()) return rows;
    }
  }
  return {};
}

inline Rows rows_of(const std::vector<Series>& all, const Case& what) {
  return rows_where(all, [&](const Case& each) { return each == what; });
}

/// NaN for no rows.
inline double median_figure(const Rows& rows) {
  std::vector<double> values;
  for (const Measurement* row : rows) values.push_back(figure_of(*row));
  return median(std::move(values));
}

/// NaN if that part has no figure.
inline double figure_between(const Rows& rows, int src, int dst) {
  for (const Measurement* row : rows) {
    if (row->task.src == src && row->task.dst == dst) return figure_of(*row);
  }
  return kUnknown;
}

inline void ask(std::string_view question, std::ostream& out) { out << '\n' << paragraph(question); }
inline void say(std::string_view text, std::ostream& out) { out << paragraph(text, 2); }

/// A sentence that names the worst of several parts, with a space before it. Empty for one part.
inline std::string worst_of(const Run& run, const Rows& rows, std::string_view what, std::string_view unit) {
  if (rows.size() < 2) return "";
  return fmt::format(" These are medians; the worst {} is {} at {} {}.", what, part_name(run, rows.front()->task),
                     format_figure(figure_of(*rows.front())), unit);
}

}  // namespace fabricvet::report
