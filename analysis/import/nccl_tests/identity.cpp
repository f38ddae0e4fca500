#include "import/nccl_tests/identity.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "import/common/words.hpp"
#include "model/collective.hpp"

namespace fabricvet::import::nccl {
namespace {

// A name comes before those that it ends with.
constexpr std::array kCollectives{Op::all_reduce, Op::all_gather, Op::reduce_scatter, Op::broadcast,
                                  Op::reduce,     Op::alltoall,   Op::gather,         Op::scatter,
                                  Op::sendrecv,   Op::alltoallv,  Op::hypercube};

bool is_rooted(Op op) { return op == Op::broadcast || op == Op::reduce || op == Op::gather || op == Op::scatter; }

}  // namespace

std::optional<Op> collective_of_program(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  const auto stem = path.substr(0, path.rfind("_perf"));
  for (const Op op : kCollectives) {
    if (stem.ends_with(name_of(op))) return op;
  }
  return std::nullopt;
}

std::optional<Op> collective_of_command(Words words) {
  if (words.empty() || words[0] == "Linking" || words[0] == "Compiling") return std::nullopt;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!words[i].ends_with("_perf") && !words[i].ends_with("_perf_mpi")) continue;
    const bool runs =
        i + 1 == words.size() ? contains(words[i], "/") : words[i + 1].starts_with('-') || words[i + 1] == "\\";
    if (runs) return collective_of_program(words[i]);
  }
  return std::nullopt;
}

double bus_factor(Op op, std::int64_t ranks) {
  if (op == Op::hypercube) return 1;
  return busbw_factor(op == Op::alltoallv ? Op::alltoall : op, static_cast<int>(ranks));
}

Evidence::Evidence(const std::deque<Row>& rows)
    : row_(*std::max_element(rows.begin(), rows.end(), [](const Row& a, const Row& b) {
        // A cut row lacks the in-place check, which tells some collectives apart.
        return std::tuple(a.placements, a.timing[0].algbw.value, a.size) <
               std::tuple(b.placements, b.timing[0].algbw.value, b.size);
      })) {
  const Timing& timing = row_.timing[0];
  if (timing.algbw.low() > 0) {
    low_ = std::min(2.0, timing.busbw.low() / timing.algbw.high() * (1 - 1e-9));
    high_ = std::min(2.0, timing.busbw.high() / timing.algbw.low() * (1 + 1e-9));
  }
  const auto shares = static_cast<double>(row_.shares());
  // On very many ranks size / time cannot tell the conventions apart, but two equal rates still can.
  omits_share_ = omits_own_share(row_, timing) &&
                 ((!row_.cpu_time && !rate_agrees(row_, timing)) || (shares > 1 && low_ > (shares - 1) / shares));
}

bool Evidence::fits(Op op, std::int64_t ranks) const {
  if (ranks < 1 || ranks > kMaxRanks) return false;
  if (op == Op::alltoallv) return true;
  const bool shared = has_shares(op) || op == Op::hypercube;
  if (row_.size > 0 && row_.shares() != (shared ? ranks : 1)) return false;
  if (omits_share_) return op == Op::hypercube || (row_.deviation && has_shares(op));
  const double factor = bus_factor(op, ranks);
  return low_ <= factor && factor <= high_;
}

/// Of those that an all_reduce could have had.
std::int64_t Evidence::fewest_ranks() const {
  return static_cast<std::int64_t>(std::min(std::ceil(2 / std::max(2 - low_, 1e-9)), double{kMaxRanks}));
}

bool Evidence::allows(Op op) const {
  // sendrecv prints a reduction that it does not use.
  if (op != Op::sendrecv && is_reduction(op) != (row_.redop != RedOp::none)) return false;
  if (is_rooted(op) != (row_.root >= 0)) return false;
  return fits(op, std::max<std::int64_t>(row_.shares(), 1)) || (op == Op::all_reduce && fits(op, fewest_ranks()));
}

/// Habits of the tool that tell like tables apart. A fork may differ, so they never overrule a name.
bool Evidence::is_typical(Op op) const {
  if (op == Op::alltoallv) return false;
  if (row_.first_era && op > Op::reduce) return false;
  const bool skips_in_place = op == Op::alltoall || op == Op::sendrecv;
  if (row_.placements == 2 && row_.timing[0].check && row_.timing[1].check.has_value() == skips_in_place) return false;
  if (op == Op::sendrecv) return row_.deviation == (row_.redop == RedOp::none);
  if (op == Op::hypercube) return omits_share_ && std::has_single_bit(static_cast<std::uint64_t>(row_.shares()));
  return op != Op::all_gather || !row_.deviation || !row_.blank_redop;
}

Op Evidence::infer(std::int64_t listed) const {
  std::vector<Op> possible;
  std::vector<Op> with_list;
  for (const Op op : kCollectives) {
    if (!allows(op) || !is_typical(op)) continue;
    possible.push_back(op);
    if (fits(op, listed)) with_list.push_back(op);
  }
  const auto& best = with_list.empty() ? possible : with_list;
  return best.size() == 1 ? best.front() : Op::unknown;
}

std::int64_t Evidence::ranks(Op op, std::int64_t listed) const {
  if (op == Op::alltoallv) return listed;
  if (row_.shares() > 1) return row_.shares();
  if (high_ < 0.5) return 1;
  if (op == Op::unknown || fits(op, listed)) return listed;
  if (has_shares(op) || op == Op::hypercube) return row_.size > 0 ? 1 : -1;
  const auto fewest = fewest_ranks();
  return op == Op::all_reduce && fits(op, fewest) && !fits(op, fewest + 1) && high_ < 2 ? fewest : -1;
}

}  // namespace fabricvet::import::nccl
