#pragma once

#include <span>

#include "judge/reading.hpp"

namespace fabricvet::judge {

/// What the healthy members of a class give.
struct Norm {
  double centre = 0;
  double deviation = 0;
};

/// From the logarithms of figures for which more is better. Faults only ever make a part worse, so it starts from the
/// `anchor` quantile, and holds even where most of the class is slow.
Norm norm_of(std::vector<double> logs, double anchor = 0.75);

/// Sets the ratios below which a reading counts: the tolerance for its kind of case, or the noise of its class if that
/// is more, allowing for the number of `compared` figures.
void set_limits(Reading& reading, const Docket& docket, double deviation, std::size_t compared);

}  // namespace fabricvet::judge
