#pragma once

#include <cstdint>

#include "model/case.hpp"

namespace fabricvet {

bool is_collective(Op op);
bool is_reduction(Op op);

/// Whether the larger buffer is cut into one share for each rank.
bool has_shares(Op op);

/// busbw / algbw, by the convention of nccl-tests: what makes a ring's figure comparable with one link's rate.
double busbw_factor(Op op, int ranks);

/// The largest size up to `bytes` that the operation can use: whole elements, and shares that are multiples of 16
/// bytes. A request that is too small for that gets the smallest usable size, never 0.
std::int64_t usable_size(Op op, DataType type, int ranks, std::int64_t bytes);

}  // namespace fabricvet
