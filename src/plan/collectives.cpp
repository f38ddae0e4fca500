#include <algorithm>
#include <set>
#include <utility>

#include "model/collective.hpp"
#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

std::vector<Case> collective_cases(const Job& job) {
  Selection meaningful{
      .ops = all_values<Op>(), .engines = {library_engine(job.request.backend)}, .scopes = {Scope::node, Scope::world}};
  std::erase_if(meaningful.ops, [](Op op) { return !is_collective(op); });

  Selection usual;
  if (job.request.suite == Suite::quick) {
    usual.ops = {Op::all_reduce};
  } else if (!is_widened(job.request, Test::collective)) {
    usual.ops = {Op::all_reduce, Op::all_gather, Op::alltoall};
  }
  // The other scope would repeat this one, or have nothing to exchange.
  if (job.layout.nodes() == 1) {
    usual.scopes = {Scope::node};
  } else if (job.layout.rails() == 1) {
    usual.scopes = {Scope::world};
  }
  return choose_cases(Test::collective, meaningful, {usual}, job.request.only);
}

}  // namespace

std::vector<Round> collective_rounds(const Job& job) {
  std::vector<Round> rounds;
  for (Case what : collective_cases(job)) {
    if (is_reduction(what.op)) {
      what.dtype = DataType::float32;
      what.redop = RedOp::sum;
    }
    const int groups = what.scope == Scope::node ? job.layout.nodes() : 1;
    const bool crosses_nodes = job.layout.crosses_nodes({.what = what});
    std::set<std::pair<int, std::int64_t>> planned;  // Rounding can make two sizes one.
    for (const std::int64_t bytes : sizes_for(what, job.request, crosses_nodes)) {
      Round& round = rounds.emplace_back();
      for (int group = 0; group < groups; ++group) {
        const int ranks = static_cast<int>(job.layout.group(what.scope, group).size());
        what.bytes = usable_size(what.op, what.dtype, ranks, bytes);
        if (planned.emplace(group, what.bytes).second) round.tasks.push_back({.what = what, .group = group});
      }
    }
  }
  return rounds;
}

}  // namespace fabricvet::plan
