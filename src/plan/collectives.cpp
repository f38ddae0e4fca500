#include <algorithm>
#include <utility>

#include "model/collective.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

// An alltoall connects every pair of its ranks, and NCCL connects this many peers at a time.
constexpr int kMostAlltoallRanks = 128;

struct Group {
  Task task;
  int ranks = 0;
  std::int64_t last_bytes = 0;  ///< Rounding can make two sizes one.
};

/// The nodes in as few blocks of about equal size as keep each within the bound.
std::vector<Task> blocks_of(const Layout& layout, const Case& what) {
  const int most_nodes = std::max(2, kMostAlltoallRanks / layout.rails());
  const int count = (layout.nodes() + most_nodes - 1) / most_nodes;
  if (count == 1) return {{.what = what, .group = 0}};
  std::vector<Task> blocks;
  for (int block = 0; block < count; ++block) {
    const int first = block * layout.nodes() / count;
    blocks.push_back(
        {.what = what, .group = 0, .first_node = first, .node_count = (block + 1) * layout.nodes() / count - first});
  }
  return blocks;
}

std::vector<Group> groups_of(const Context& context, const Case& what) {
  const Layout& layout = context.layout;
  // One who asks for alltoall by name gets the whole job's.
  const bool bounded = what.op == Op::alltoall && what.scope != Scope::node && context.request.only.ops.empty();
  const int count = what.scope == Scope::node   ? layout.nodes()
                    : what.scope == Scope::rail ? layout.rails()
                    : what.scope == Scope::rack ? layout.racks()
                                                : 1;
  std::vector<Task> tasks;
  for (int index = 0; index < count; ++index) tasks.push_back({.what = what, .group = index});
  if (bounded && what.scope == Scope::world) tasks = blocks_of(layout, what);
  std::vector<Group> groups;
  for (const Task& task : tasks) {
    const int ranks = static_cast<int>(layout.members(task).size());
    if (what.scope != Scope::rail || (ranks > 1 && !(bounded && ranks > kMostAlltoallRanks)))
      groups.push_back({task, ranks});
  }
  return groups;
}

}  // namespace

void add_collective_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  for (const Case& what : cases) {
    std::vector<Group> groups = groups_of(context, what);
    const bool networked = what.scope != Scope::rack && context.layout.crosses_nodes({.what = what});
    for (const std::int64_t bytes : sizes_for(what, context.request, networked)) {
      out.next_block();
      for (Group& group : groups) {
        group.task.what.bytes = usable_size(what.op, what.dtype, group.ranks, bytes);
        if (std::exchange(group.last_bytes, group.task.what.bytes) != group.task.what.bytes) out.add(0, group.task);
      }
    }
  }
}

}  // namespace fabricvet::plan
