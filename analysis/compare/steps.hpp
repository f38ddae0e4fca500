#pragma once

// The steps of compare().

#include <vector>

#include "compare/compare.hpp"
#include "topology/machine.hpp"

namespace fabricvet::compare {

/// One successful bandwidth measurement for each case and part, ordered by case.
using Rows = std::vector<const Measurement*>;

inline bool is_library(Engine engine) { return engine == Engine::nccl || engine == Engine::mpi; }

inline Case without_size(Case what) {
  what.bytes = 0;
  return what;
}

std::vector<Collective> bounded_collectives(const Run& run, const topology::Machine& machine, const Rows& rows,
                                            Engine library);
std::vector<Curve> curves_of(const Rows& rows);
std::vector<Crossover> crossovers_of(const std::vector<Curve>& curves);

/// Fills the collectives, pairs, reasons and `lacking` of an import.
void compare_logs(const Run& run, const Rows& rows, Comparison& comparison);

/// Fills the explanations and troubles from the rest.
void add_reasons(const Run& run, const topology::Machine& machine, Comparison& comparison);

}  // namespace fabricvet::compare
