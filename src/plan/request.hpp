#pragma once

#include <cstdint>
#include <vector>

#include "model/run.hpp"
#include "model/units.hpp"

namespace fabricvet::plan {

/// The values that the user chose on each axis. An empty list leaves the choice to the suite. Any other replaces the
/// suite's, and leaves out the tests for which none of its values has a meaning.
struct Selection {
  std::vector<Op> ops;
  std::vector<Engine> engines;
  std::vector<Initiator> initiators;
  std::vector<Load> loads;
  std::vector<Scope> scopes;
};

struct Request {
  Suite suite = Suite::acceptance;
  Source backend = Source::cuda;
  bool share_gpu = false;
  std::vector<Test> tests;          ///< Empty: the suite's. A test named here runs even if the suite lacks it.
  std::vector<std::int64_t> sizes;  ///< Empty: the suite's. Never changed, but for what a collective can use.
  Selection only;
  std::int64_t largest_default = kLargestSize;  ///< Caps the suite's sizes, to fit small memories.
  double net_gbps = kUnknown;                   ///< What scouting found. Slow links get smaller default sizes.
};

}  // namespace fabricvet::plan
