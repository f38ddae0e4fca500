#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/commands.hpp"
#include "plan/plan.hpp"

namespace fabricvet::cli {
namespace {

constexpr auto kTestSummaries = words(
    "Pinned host memory to and from each GPU", "Ordinary host memory to and from each GPU, and the host's own copies",
    "A copy inside each GPU", "Every ordered pair of GPUs in a node",
    "An empty launch, 16-byte copies and pointer chases: local, to the host and between GPUs",
    "GPUs on different nodes of one NVLink domain, such as an NVL72 rack",
    "Pairs of nodes, on each rail alone and on all together",
    "Collectives of each node, rail and rack, and of the whole job");
static_assert(kTestSummaries.size() == kNames<Test>.size());

std::string listing() {
  std::string text = "Tests, for --tests, with the values that each can be selected by:\n";
  for (const Test test : all_values<Test>()) {
    text += fmt::format("  {:<12}{}\n", name_of(test), kTestSummaries.at(static_cast<std::size_t>(test)));
    for (const plan::AxisValues& axis : plan::axes_of(test)) {
      text += fmt::format("{:14}--{:<11}{}\n", "", axis.option, fmt::join(axis.values, ", "));
    }
  }
  return text + R"(
The cpu backend has the engines cpu and mpi. --gpu, --pair and --node-pairs choose where the tests run.

Suites, for --suite:
  quick       One size of host, p2p, rack, net and all_reduce: a launch check
  acceptance  Every link, alone and under load (the default)
  compare     NCCL and raw copies on the same pairs and sizes, in turns; collectives of each node
  full        Every value of every axis, though not their whole product
  soak        Host links, GPU pairs and the network all at once, for --duration: finds stalls and slowdowns
)";
}

}  // namespace

int list_command(Words words) {
  const Arguments arguments({"list", "List the tests, their axes, and the suites.", {}}, words);
  std::cout << listing();
  return 0;
}

}  // namespace fabricvet::cli
