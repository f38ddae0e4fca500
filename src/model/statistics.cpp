#include "model/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fabricvet {

double median(std::vector<double> values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

double percentile_99(std::vector<double> values) {
  if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto place = values.begin() + (std::ssize(values) * 99 - 1) / 100;
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

double robust_deviation(std::span<const double> values) {
  std::vector<double> distances(values.begin(), values.end());
  const double centre = median(distances);
  for (double& value : distances) value = std::abs(value - centre);
  constexpr double kNormalScale = 1.4826;  // Makes the estimate exact for a normal distribution.
  return kNormalScale * median(std::move(distances));
}

double median_uncertainty(std::span<const double> values) {
  if (values.size() < 3) return std::numeric_limits<double>::infinity();
  constexpr double kMedianOverMean = 1.2533;  // sqrt(pi / 2)
  return kMedianOverMean * robust_deviation(values) / std::sqrt(static_cast<double>(values.size())) /
         median({values.begin(), values.end()});
}

bool is_settled(std::span<const double> samples) {
  return 2 * median_uncertainty(samples) <= 0.01;  // Two standard errors: about 95% confidence.
}

}  // namespace fabricvet
