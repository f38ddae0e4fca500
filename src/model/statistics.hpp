#pragma once

#include <map>
#include <span>
#include <vector>

namespace fabricvet {

/// NaN for no values.
double median(std::vector<double> values);

/// The least value that 99 in 100 do not exceed. NaN for no values.
double percentile_99(std::vector<double> values);

/// The standard deviation as estimated from the median absolute deviation, so that a few outliers do not move it.
double robust_deviation(std::span<const double> values);

/// The standard error of the median, relative to it. Infinite for fewer than three values.
double median_uncertainty(std::span<const double> values);

/// Whether the median is known to about 1%.
bool is_settled(std::span<const double> samples);

/// The value that most of the counts are for; of two with as many, the greater.
template <class Value>
Value commonest(const std::map<Value, int>& counts) {
  auto best = counts.begin();
  for (auto each = counts.begin(); each != counts.end(); ++each) {
    if (each->second >= best->second) best = each;
  }
  return best->first;
}

}  // namespace fabricvet
