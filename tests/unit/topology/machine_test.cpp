#include "topology/machine.hpp"

#include <gmock/gmock.h>

#include "model/units.hpp"
#include "plan/plan.hpp"
#include "sim/inventory.hpp"
#include "topology/traffic.hpp"

namespace fabricvet::topology {
namespace {

using Family = fabricvet::Test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Case kPairCopy{.test = Family::p2p, .op = Op::copy, .route = Route::direct, .load = Load::alone};
constexpr Case kNetCopy{.test = Family::net, .op = Op::copy, .engine = Engine::nccl, .load = Load::alone};

std::vector<std::string> names_on_path(const sim::Cluster& cluster, const Case& what, int src, int dst) {
  const Inventory inventory = sim::inventory_of(cluster);
  Machine machine(inventory, Source::simulated);
  std::vector<Hop> hops;
  machine.add_path({{.what = what, .src = src, .dst = dst}}, hops);
  std::vector<std::string> names;
  names.reserve(hops.size());
  for (const Hop& hop : hops) names.push_back(machine.name_of(hop.part));
  return names;
}

TEST(Paths, AHostCopyCrossesItsSwitchAndItsSocketsMemory) {
  const Case what{.op = Op::h2d, .memory = Memory::pinned, .load = Load::alone};
  EXPECT_THAT(names_on_path({.node_type = sim::NodeType::hgx_a100}, what, 5, 5),
              ElementsAre("the PCIe link of node0001 GPU 5", "the uplink of the PCIe switch above node0001 GPU 4,5",
                          "the host memory near node0001 GPU 4,5,6,7", "node0001 GPU 5"));
}

TEST(Paths, APeerCopyTakesNvlinkUnlessItIsStaged) {
  const auto direct = names_on_path({}, kPairCopy, 0, 7);
  EXPECT_THAT(direct, Contains(HasSubstr("NVLink")).Times(2));
  EXPECT_THAT(direct, Not(Contains(HasSubstr("PCIe"))));
  Case staged = kPairCopy;
  staged.route = Route::staged;
  EXPECT_THAT(names_on_path({}, staged, 0, 7), Not(Contains(HasSubstr("NVLink"))));
  EXPECT_THAT(names_on_path({}, staged, 0, 7), Contains("the link between the sockets of node0001"));
}

TEST(Paths, APeerCopyOverPcieClimbsNoHigherThanItMust) {
  const sim::Cluster cluster{.node_type = sim::NodeType::pcie_dual_socket};
  EXPECT_THAT(names_on_path(cluster, kPairCopy, 0, 1), Not(Contains(HasSubstr("uplink"))));
  EXPECT_THAT(names_on_path(cluster, kPairCopy, 0, 2), Contains(HasSubstr("uplink")).Times(2));
  EXPECT_THAT(names_on_path(cluster, kPairCopy, 0, 2), Not(Contains(HasSubstr("sockets"))));
  EXPECT_THAT(names_on_path(cluster, kPairCopy, 0, 4), Contains(HasSubstr("sockets")));
}

TEST(Paths, EachPortHasItsOwnLeaf) {
  const sim::Cluster cluster{.nodes = 4, .nodes_per_leaf = 2, .wiring = sim::Cabling::rail};
  EXPECT_THAT(names_on_path(cluster, kNetCopy, 3, 11), Not(Contains(HasSubstr("leaf"))));
  EXPECT_THAT(names_on_path(cluster, kNetCopy, 3, 19),
              testing::IsSupersetOf({"the uplink of switch leaf04", "the uplink of switch leaf12"}));
}

TEST(Paths, TwoGpusMayShareAPort) {
  EXPECT_THAT(names_on_path({.node_type = sim::NodeType::hgx_h100_4nic, .nodes = 2}, kNetCopy, 3, 11),
              Contains("the NIC mlx5_1 of node0001 GPU 2,3"));
}

TEST(Paths, OfEveryPlannedTaskStayInItsNodesAndCountItsOwnFlow) {
  for (const sim::NodeType type : all_values<sim::NodeType>()) {
    const Inventory inventory = sim::inventory_of({.node_type = type, .nodes = 3, .nodes_per_leaf = 2});
    std::vector<Measurement> rows;
    for (const Round& round : plan::make_plan(inventory, {.backend = Source::cuda})) {
      for (const Task& task : round.tasks) rows.push_back({.task = task, .gbps = 1});
    }
    Machine machine(inventory, Source::simulated);
    const Traffic traffic(machine, rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::set<int> nodes{-1};
      const Task& task = rows[row].task;
      const bool timed_as_one = task.what.test == fabricvet::Test::rack && task.what.engine == Engine::nccl;
      for (const int rank : timed_as_one ? machine.layout().communicator_of(task) : machine.layout().members(task))
        nodes.insert(machine.rank(rank).node);
      const Path& path = traffic.path(row);
      ASSERT_FALSE(path.hops.empty());
      for (const Hop& hop : path.hops) {
        ASSERT_TRUE(nodes.contains(machine.part(hop.part).node)) << machine.name_of(hop.part);
        ASSERT_TRUE(machine.may_slow(hop.part, path));
        ASSERT_EQ(hop.gbps, path.opaque ? 0 : hop.flows);
      }
    }
  }
}

TEST(Machines, AnInventoryThatTellsLittleHasCoarserParts) {
  const Inventory inventory{.nodes = {{.name = "solo"}}, .ranks = {{}, {.gpu = 1}}};
  const Machine machine(inventory, Source::imported);
  EXPECT_NE(machine.part_at(0, PartType::host_link), machine.part_at(1, PartType::host_link));
  EXPECT_EQ(machine.part_at(0, PartType::memory), machine.part_at(1, PartType::memory));
  EXPECT_EQ(machine.part_at(0, PartType::switch_uplink), kNoPart);
  EXPECT_EQ(machine.wiring(0, 1).by, Wiring::By::hidden);
  EXPECT_EQ(machine.leaf_of(0), -1);
}

}  // namespace
}  // namespace fabricvet::topology
