#pragma once

#include <string>
#include <vector>

#include "judge/history/places.hpp"
#include "model/verdict.hpp"

namespace fabricvet::history {

/// A part, and the way in which data goes through it.
struct Gauge {
  PartKind part = PartKind::gpu;
  std::string node;
  std::int32_t gpu = -1;
  std::string nic;  ///< Where a single port was tested.
  Test test = Test::host;
  std::string way;  ///< "h2d", "out", "in", or a collective.

  auto operator<=>(const Gauge&) const = default;
};

/// "node03 GPU 5 pcie h2d".
std::string name_of_gauge(const Gauge& gauge);
/// "net nccl alone, 256 MiB".
std::string name_of_case(const Case& what, bool in_soak);

struct Speed {
  Gauge gauge;
  Case what;
  /// A transfer is as slow as its slower end, so this is the median with the part's best partner.
  double gbps = kUnknown;
  judge::Identity identity;
};

/// The cases in which a part's own speed shows, the most telling first: plain before loaded, and large before small.
std::vector<Case> telling_cases(const Run& run);

/// For each gauge, its speed in the first of these cases that it has. Sorted by gauge.
std::vector<Speed> speeds_in(const Run& run, const std::vector<Case>& cases);

}  // namespace fabricvet::history
