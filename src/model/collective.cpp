#include "model/collective.hpp"

#include <algorithm>

namespace fabricvet {

bool is_collective(Op op) { return op >= Op::all_reduce && op <= Op::sendrecv; }

bool is_reduction(Op op) { return op == Op::all_reduce || op == Op::reduce_scatter || op == Op::reduce; }

bool has_shares(Op op) {
  return op == Op::all_gather || op == Op::reduce_scatter || op == Op::alltoall || op == Op::gather ||
         op == Op::scatter;
}

double busbw_factor(Op op, int ranks) {
  const double remote = static_cast<double>(ranks - 1) / ranks;
  if (op == Op::all_reduce) return 2 * remote;
  return has_shares(op) ? remote : 1;
}

std::int64_t usable_size(Op op, DataType type, int ranks, std::int64_t bytes) {
  const std::int64_t unit = has_shares(op) ? std::int64_t{16} * ranks : size_of(type);
  return std::max(unit, bytes / unit * unit);
}

}  // namespace fabricvet
