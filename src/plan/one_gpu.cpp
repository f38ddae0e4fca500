// The work of one GPU, or of one GPU and its host. Round k holds the k-th step of every node.

#include "plan/axes.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

/// The ranks of one node that work in each step.
std::vector<std::vector<int>> rank_steps(const Context& context, int node, const Case& what) {
  const std::vector<int>& ranks = context.layout.on_node(node);
  const std::vector<int>& gpus = context.request.gpus;
  std::vector<int> wanted = ranks;
  std::erase_if(wanted, [&](int rank) { return !gpus.empty() && !holds(gpus, context.inventory.ranks[rank].gpu); });
  // Local copies share no link, so each is alone even when all GPUs run.
  if (what.test == Test::local) return {wanted};

  std::vector<std::vector<int>> steps;
  if (what.load == Load::together) {
    if (ranks.size() > 1 && !wanted.empty()) steps.push_back(ranks);
  } else if (what.load == Load::pair) {
    // One selected GPU is paired with every other, several with each other.
    const int needed = gpus.size() == 1 ? 1 : 2;
    for (std::size_t a = 0; a < ranks.size(); ++a) {
      for (std::size_t b = a + 1; b < ranks.size(); ++b) {
        if (int{holds(wanted, ranks[a])} + int{holds(wanted, ranks[b])} >= needed)
          steps.push_back({ranks[a], ranks[b]});
      }
    }
  } else {
    for (const int rank : wanted) steps.push_back({rank});
  }
  return steps;
}

/// A NUMA node that the user gave by number is planned everywhere, and skipped where it is missing.
bool has_numa(const Context& context, int node, int numa) {
  return numa == kNearNuma || holds(context.request.only.numas, numa) ||
         holds(memory_nodes(context.inventory.nodes[node]), numa);
}

Case other_way(Case what) {
  what.op = what.op == Op::h2d ? Op::d2h : Op::h2d;
  return what;
}

}  // namespace

void add_one_gpu_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  for (Case what : cases) {
    if (what.duplex && what.op == Op::d2h && holds(cases, other_way(what))) continue;
    const std::vector<std::int64_t> sizes = sizes_for(what, context.request, false);
    std::vector<std::pair<std::size_t, int>> work;  // Step and rank.
    for (int node = 0; node < context.layout.nodes(); ++node) {
      if (!has_numa(context, node, what.numa)) continue;
      const std::vector<std::vector<int>> steps = rank_steps(context, node, what);
      for (std::size_t step = 0; step < steps.size(); ++step) {
        for (const int rank : steps[step]) work.emplace_back(step, rank);
      }
    }
    out.require_room(std::ssize(work) * std::ssize(sizes));
    for (const std::int64_t bytes : sizes) {
      what.bytes = bytes;
      out.next_block();
      for (const auto& [step, rank] : work) {
        out.add(step, {.what = what, .src = rank, .dst = rank});
        if (what.duplex) out.add(step, {.what = other_way(what), .src = rank, .dst = rank});
      }
    }
  }
}

}  // namespace fabricvet::plan
