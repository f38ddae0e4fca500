#include <iostream>

#include "cli/commands.hpp"

namespace fabricvet::cli {

int list_command(Words words) {
  const Arguments arguments({"list", "List the tests and suites.", {}}, words);
  std::cout << arguments.help().value_or(R"(Tests, for --tests:
  host        Pinned host memory to and from each GPU; alone, and all of a node's GPUs together
  local       A copy inside each GPU
  p2p         Every ordered pair of GPUs in a node; writing and reading
  net         Pairs of nodes, on each rail alone and on all together
  collective  all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall, gather, scatter, sendrecv

Suites, for --suite:
  quick       One size of host, p2p, net and all_reduce: a launch check
  acceptance  Every link, alone and under load (the default)
)");
  return 0;
}

}  // namespace fabricvet::cli
