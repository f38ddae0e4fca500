#pragma once

#include <vector>

#include "judge/expect/expect.hpp"
#include "judge/thresholds.hpp"

namespace fabricvet::judge {

/// From the median distance to the middle, for normal scatter.
inline constexpr double kMedianToDeviation = 1.4826;

/// What the healthy members of a class give, as logarithms.
struct Norm {
  double centre = 0;
  double spread = 0;  ///< The deviation between parts.
  double noise = 0;   ///< The deviation between figures of one part.
  int parts = 0;
};

/// From one logarithm for each part, of a figure for which more is better. Faults only ever make a part worse, so it
/// starts from an upper quantile, and holds even where most of the class is slow.
Norm norm_of(std::vector<double> logs, double quantile = thresholds::kHealthyQuantile,
             double least_reach = thresholds::kNormReach);

/// The rack whose GPUs are the row's peers, or -1. Racks are then held against each other as wholes.
int rack_of_peers(const RunIndex& index, std::size_t row);
/// Whether it is also of a case in which those agree closely.
bool is_even_in_rack(const RunIndex& index, std::size_t row);

/// How many uplinks the leaf has; 0 unless the description tells each one apart.
std::size_t cables_of(const topology::Machine& machine, int leaf);
/// For a transfer over every path, the deviation of the number of queue pairs on a cable, as a share of their mean.
double unevenness_of(const RunIndex& index, std::size_t row, const topology::Hop& uplinks);
/// The share of its rate that a transfer over every path may lose because its queue pairs fill the cables unevenly.
double imbalance_of(const RunIndex& index, std::size_t row);

/// The tolerances for a row's kind of case.
thresholds::Tolerance tolerance_for(const RunIndex& index, std::size_t row);
/// A tolerance that is finer than the criteria's holds unless the user has loosened that.
double finer(double tolerance, double stated, double usual);

/// How many deviations below the centre the lowest of so many healthy parts may lie.
double deviations_allowed(int parts);

/// Sets what the reading is to give, its tolerances for that kind of case, and the scatter of its class.
void hold_to(Reading& reading, double expected, const Norm& norm, const RunIndex& index);

}  // namespace fabricvet::judge
