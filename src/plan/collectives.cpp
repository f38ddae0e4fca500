#include "model/collective.hpp"
#include "plan/families.hpp"
#include "plan/sizes.hpp"

namespace fabricvet::plan {
namespace {

struct Group {
  int index = 0;
  int ranks = 0;
  std::int64_t last_bytes = 0;  ///< Rounding can make two sizes one.
};

std::vector<Group> groups_of(const Layout& layout, Scope scope) {
  const int count = scope == Scope::node ? layout.nodes() : scope == Scope::rail ? layout.rails() : 1;
  std::vector<Group> groups;
  for (int index = 0; index < count; ++index) {
    const int ranks = static_cast<int>(layout.group(scope, index).size());
    if (scope != Scope::rail || ranks > 1) groups.push_back({index, ranks});
  }
  return groups;
}

}  // namespace

void add_collective_rounds(const Context& context, const std::vector<Case>& cases, RoundWriter& out) {
  for (Case what : cases) {
    std::vector<Group> groups = groups_of(context.layout, what.scope);
    for (const std::int64_t bytes : sizes_for(what, context.request, context.layout.crosses_nodes({.what = what}))) {
      out.next_block();
      for (Group& group : groups) {
        what.bytes = usable_size(what.op, what.dtype, group.ranks, bytes);
        if (what.bytes != group.last_bytes) out.add(0, {.what = what, .group = group.index});
        group.last_bytes = what.bytes;
      }
    }
  }
}

}  // namespace fabricvet::plan
