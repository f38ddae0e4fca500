#include "probe/gpu_choice.hpp"

#include <gmock/gmock.h>

namespace fabricvet::probe {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;

/// One rank for each pair of node index and UUID.
Inventory job_with(const std::vector<std::pair<int, std::string>>& ranks, int gpus_per_node = 2) {
  Inventory inventory;
  inventory.nodes = {{.name = "n1", .pci_gpus = gpus_per_node}, {.name = "n2", .pci_gpus = gpus_per_node}};
  for (const auto& [node, uuid] : ranks) inventory.ranks.push_back({.node = node, .uuid = uuid});
  return inventory;
}

TEST(GpuIndices, RanksWithoutAGpuGetTheIndicesThatAreLeft) {
  const std::vector<std::string> bus{"0000:01:00.0", "0000:02:00.0", "0000:03:00.0"};
  EXPECT_EQ(indices_in_node({bus[2], "", bus[0]}, bus), (std::vector{2, 1, 0}));
  EXPECT_EQ(indices_in_node({bus[1], bus[1], bus[1]}, bus), (std::vector{0, 1, 2}));
  EXPECT_EQ(indices_in_node({"", ""}, {}), (std::vector{0, 1}));
}

TEST(GpuChoice, RanksTakeGpusInPciOrder) {
  const std::vector<std::string> visible{"0000:9A:00.0", "10000:01:00.0", "0000:1b:00.0"};
  EXPECT_EQ(choose_device(visible, 0), 2);
  EXPECT_EQ(choose_device(visible, 1), 0);
  EXPECT_EQ(choose_device(visible, 2), 1);
  EXPECT_EQ(choose_device(visible, 3), 2);
  EXPECT_EQ(choose_device({"0000:9a:00.0"}, 5), 0);
  EXPECT_EQ(choose_device({}, 0), -1);
}

TEST(GpuChoice, IndexCountsGpusThatTheJobDoesNotUse) {
  const std::string a = "0000:1b:00.0";
  const std::string b = "0000:2b:00.0";
  const std::string c = "0000:3b:00.0";
  EXPECT_EQ(index_in_node(c, {a, b, c}, {c, b}), 2);
  EXPECT_EQ(index_in_node(c, {}, {c, b, b}), 1);
  EXPECT_EQ(index_in_node(b, {a, b}, {c, b}), 0);
  EXPECT_EQ(index_in_node("", {a}, {""}), -1);
}

TEST(LaunchProblem, TwoRanksOnOneGpu) {
  const Inventory job = job_with({{0, "A"}, {0, "B"}, {0, "A"}});
  EXPECT_THAT(launch_problem(job, {}, false, {"srun"}),
              Optional(AllOf(HasSubstr("n1 runs 3 ranks on 2 GPUs"), HasSubstr("--ntasks-per-node=2"),
                             HasSubstr("--share-gpu"))));
  EXPECT_THAT(launch_problem(job, {}, false, {"mpirun"}), Optional(HasSubstr("mpirun -N 2")));
  EXPECT_FALSE(launch_problem(job, {}, true, {"srun"}));
  EXPECT_THAT(launch_problem(job_with({{0, "A"}, {0, "A"}}, 8), {}, false, {"srun"}),
              Optional(HasSubstr("has 8 GPUs")));
  EXPECT_THAT(launch_problem(job_with({{0, "A"}, {1, "A"}}), {}, false, {}), Optional(HasSubstr("rank 1 on n2")));
  EXPECT_FALSE(launch_problem(job_with({{0, ""}, {0, ""}}), {{}, {}}, false, {}));
}

TEST(LaunchProblem, IsolationOnlyWhereItIsProven) {
  Inventory job = job_with({{0, "A"}, {0, "B"}, {1, "C"}});
  EXPECT_FALSE(launch_problem(job, {{"A", "B"}, {"B", "A"}, {"C"}}, false, {"srun"}));
  EXPECT_FALSE(launch_problem(job, {{}, {"other"}, {}}, false, {"srun"}));
  EXPECT_THAT(launch_problem(job, {{"A"}, {"B"}, {"C"}}, false, {"srun"}),
              Optional(AllOf(HasSubstr("--gpus-per-node=2"), HasSubstr("--gres-flags=allow-task-sharing"))));
  for (Rank& rank : job.ranks) rank.mig = true;
  EXPECT_FALSE(launch_problem(job, {{"A"}, {"B"}, {"C"}}, false, {"srun"}));
}

}  // namespace
}  // namespace fabricvet::probe
