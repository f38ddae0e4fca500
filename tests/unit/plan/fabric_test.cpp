#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "topology/machine.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

constexpr auto kNet = fabricvet::Test::net;

/// Four rails, each with a leaf of its own in every group of nodes.
Inventory rail_optimised(int nodes, int per_leaf, bool joined, const char* link_layer = "InfiniBand") {
  Inventory inventory = with_ports(cluster(std::vector(nodes, 4), per_leaf), 1, link_layer);
  std::set<std::string> leaves;
  for (Nic& nic : inventory.nics) {
    const CableEnd leaf{DeviceKind::fabric_switch, nic.leaf = inventory.nodes[nic.node].leaf + nic.name};
    inventory.cables.push_back({{DeviceKind::host, inventory.nodes[nic.node].name, nic.name}, leaf});
    if (leaves.insert(nic.leaf).second)
      inventory.cables.push_back({leaf, {DeviceKind::fabric_switch, joined ? "spine" : "spine" + nic.name}});
  }
  return inventory;
}

TEST(Ports, EachIsTestedInLoopbackAloneAndTogetherInRoundsThatDoNotGrow) {
  for (const int each : {1, 3}) {
    std::set<std::size_t> round_counts;
    for (const int nodes : {4, 10, 200}) {
      const Inventory inventory = with_ports(cluster(std::vector(nodes, 2), nodes), each);
      std::map<std::tuple<Route, Load, bool>, std::set<int>> ports;
      const std::vector<Round> rounds = make_plan(inventory, {.only = {.engines = {Engine::verbs}}});
      for (const Round& round : rounds) {
        std::set<int> busy;
        for (const Task& task : round.tasks) {
          ASSERT_TRUE(task.what.load != Load::alone || is_latency(task.what) || busy.insert(task.src / 2).second);
          if (task.what.initiator != Initiator::src || task.what.op != Op::copy) continue;
          for (const bool source : {true, false})
            ports[{task.what.route, task.what.load, source}].insert(task.end(source).port);
        }
      }
      EXPECT_EQ(ports.size(), 6U);
      for (const auto& entry : ports) EXPECT_EQ(entry.second.size(), inventory.nics.size());
      round_counts.insert(rounds.size());
    }
    EXPECT_EQ(round_counts.size(), 1U);
  }
}

TEST(Uplinks, CarryOneTransferAtATimeWhenThatIsAlone) {
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs every time.
  for (int trial = 0; trial < 40; ++trial) {
    const int nodes = 2 + static_cast<int>(random() % 20);
    const int per_leaf = 1 + static_cast<int>(random() % 6);
    const Inventory inventory = trial % 2 == 0 ? rail_optimised(nodes, per_leaf, true)
                                               : cluster(std::vector(nodes, 1 + trial % 4 / 2), per_leaf);
    const topology::Machine machine(inventory, Source::cuda);
    for (const Round& round : make_plan(inventory, {.tests = {kNet}, .all_node_pairs = trial % 5 == 0})) {
      std::set<int> busy;
      for (const Task& task : round.tasks) {
        if (task.what.load != Load::alone || is_latency(task.what) || !machine.crosses_leaves(task)) continue;
        for (const bool source : {true, false})
          ASSERT_TRUE(busy.insert(machine.leaf_of(task.end(source))).second) << trial;
      }
    }
  }
}

TEST(Uplinks, AreLoadedByShiftsThatKeepANodesPlaceInItsLeaf) {
  for (const Task& task : tasks_of(cluster(std::vector(64, 1), 8), {.tests = {kNet}})) {
    if (task.src / 8 == task.dst / 8) continue;
    EXPECT_EQ(task.src % 8, task.dst % 8);
  }
}

TEST(Uplinks, OfOneGroupAreLoadedAcrossRailsOnlyIfSpinesJoinThose) {
  for (const bool joined : {true, false}) {
    const Inventory inventory = rail_optimised(4, 4, joined);
    const topology::Machine machine(inventory, Source::cuda);
    std::map<int, std::set<int>> reached;
    for (const Task& task : tasks_of(inventory, {})) {
      if (machine.crosses_leaves(task))
        reached[machine.leaf_of(task.end(true))].insert(machine.leaf_of(task.end(false)));
    }
    EXPECT_EQ(reached.size(), joined ? 4U : 0U);
    for (const auto& entry : reached) EXPECT_EQ(entry.second.size(), 2U);
  }
}

TEST(Uplinks, AreLoadedOverEveryPathOnRoceAlone) {
  const auto leaves_with_every_path = [](const char* link_layer) {
    const Inventory inventory = rail_optimised(12, 4, false, link_layer);
    std::set<std::string> leaves;
    for (const Task& task : tasks_of(inventory, {})) {
      if (takes_every_path(task.what)) leaves.insert(inventory.nics[task.src_port].leaf);
    }
    return leaves.size();
  };
  EXPECT_EQ(leaves_with_every_path("Ethernet"), 12U);
  EXPECT_EQ(leaves_with_every_path("InfiniBand"), 0U);
}

TEST(Congestion, HasQuietAndCongestedVictimsAndTheOtherNodesLoadTheFabric) {
  const std::vector<Round> rounds = make_plan(cluster(std::vector(40, 1), 8), {.only = {.loads = {Load::congested}}});
  ASSERT_EQ(rounds.size(), 2U);
  std::set<int> victims;
  for (const Task& task : rounds[0].tasks) victims.insert({task.src, task.dst});
  EXPECT_EQ(victims.size(), 8U);
  std::map<int, int> arriving;
  for (const Task& task : rounds[1].tasks) {
    EXPECT_EQ(victims.contains(task.src) + victims.contains(task.dst), task.what.load == Load::congested ? 2 : 0);
    if (task.what.load == Load::background) ++arriving[task.dst];
  }
  EXPECT_EQ(arriving.size(), 32U);
  EXPECT_EQ(std::count_if(arriving.begin(), arriving.end(), [](const auto& each) { return each.second >= 8; }), 4);
  EXPECT_THAT(refusal(cluster({1, 1, 1}), {.only = {.loads = {Load::congested}}}), testing::HasSubstr("four nodes"));
}

}  // namespace
}  // namespace fabricvet::plan
