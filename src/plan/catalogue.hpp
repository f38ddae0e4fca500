#pragma once

#include <vector>

#include "plan/request.hpp"

namespace fabricvet::plan {

/// Every case that a test has on a backend, without sizes, in running order. `threads` and `numas` are the values for
/// the two axes that depend on the machine.
std::vector<Case> catalogue(Test test, Source backend, const std::vector<int>& threads, const std::vector<int>& numas);

/// Whether the case runs on two GPUs of one node.
inline bool is_pair_case(const Case& what) {
  return what.test == Test::p2p || (what.test == Test::latency && what.route != Route::none);
}

/// What copies inside a node on any hardware, the plainest first.
std::vector<Engine> copy_engines(Source backend);

/// What runs collectives, and crosses the network by default.
Engine library_engine(Source backend);

}  // namespace fabricvet::plan
