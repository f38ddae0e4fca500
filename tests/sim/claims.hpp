#pragma once

// What the verdict should get right. A warning that names no planted fault is always an error.

#include <array>

#include "trial.hpp"

namespace fabricvet::sim {

inline constexpr std::array kLinks{Site::pcie, Site::nvlink, Site::nic};
inline constexpr std::array kLadderSteps{Site::nic_pcie, Site::gpudirect, Site::nccl};
inline constexpr std::array kSharedParts{Site::pcie_switch, Site::memory, Site::nvswitch, Site::uplink};

/// One part is slow, with its link state looking normal, and costs some planned transfer 15% or more. The routing is
/// for an uplink; any other part is tried under both.
Claim slow_part(Site part, Routing routing = Routing::adaptive);
/// A cable or a spine.
Claim slow_in_fabric(Site part, Routing routing);
Claim slow_one_way(Site part);
/// In three rounds of ten, or up to seven.
Claim slow_at_times(Site part);
/// With `warn` it has to be named. With `fail` it may be missed, but no other part may be failed.
Claim rarely_slow(Site part, Severity least);
/// One part has lost just this share of its speed, and is failed.
Claim slow_by(Site part, double loss);
Claim visible_fault(Site part);
Claim broken_part(Site part, Effect effect);
Claim twenty_faults();
Claim many_slow_nics();
Claim half_pcie_everywhere();
Claim slow_rail();
/// From one node up, in any suite.
Claim healthy(double noise, double spread);
Claim healthy_fabric(Routing routing);
/// The same claim of the quick suite, on a hashed fabric of several leaves.
Claim in_quick_suite(Claim claim);

/// How many of the trial's faults a failure names.
std::ptrdiff_t failed_faults(const Trial& trial);

/// How a healthy run's `resolution` holds up: the shares of trials in which a fault of that size, or half, is failed.
struct Calibration {
  double resolution = 0;  ///< The median.
  double failed = 0;
  double failed_at_half = 0;
  std::vector<std::pair<std::uint64_t, std::string>>
      misses;  ///< By seed: the clusters in which that loss did not fail.
};
/// `part` is one of kLinks, or the uplinks; for those, clusters whose verdict states no resolution are passed over.
Calibration calibrate(Site part, double spread, std::uint64_t first_seed, int trials, int largest,
                      std::optional<Routing> routing = {});

}  // namespace fabricvet::sim
