#include <gtest/gtest.h>

#include <cmath>

#include "plan/plan.hpp"
#include "sim/random.hpp"
#include "sim/simulator.hpp"

namespace fabricvet::sim {
namespace {

constexpr Case kH2d{.test = fabricvet::Test::host, .op = Op::h2d, .memory = Memory::pinned, .bytes = kGiB};
constexpr Case kPair{.test = fabricvet::Test::p2p, .initiator = Initiator::src, .route = Route::direct, .bytes = kGiB};
constexpr Case kNet{.test = fabricvet::Test::net, .engine = Engine::nccl, .bytes = kGiB};
constexpr Case kAllReduce{.test = fabricvet::Test::collective,
                          .op = Op::all_reduce,
                          .engine = Engine::nccl,
                          .scope = Scope::node,
                          .bytes = 8 * kGiB};

Cluster exact(NodeType type, std::vector<Fault> faults = {}) {
  return {.node_type = type, .nodes = 4, .nodes_per_leaf = 2, .noise = 0, .spread = 0, .faults = std::move(faults)};
}

Task transfer(const Case& what, int src, int dst) { return {.what = what, .src = src, .dst = dst}; }
Measurement first_row(const Cluster& cluster, std::vector<Task> tasks) {
  return Simulator(cluster).execute({std::move(tasks)}).at(0);
}
double rate(const Cluster& cluster, std::vector<Task> tasks) { return figure_of(first_row(cluster, std::move(tasks))); }

TEST(Sharing, EveryFlowHasABottleneckAndNothingOverflows) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> capacities(6);
    for (double& capacity : capacities) capacity = 1 + random.below(20);
    std::vector<Flow> flows(1 + random.below(8));
    for (Flow& flow : flows) {
      flow.limit = 1 + random.below(20);
      for (int i = random.below(4); i > 0; --i) flow.uses.push_back({random.below(6), 0.5 + random.uniform()});
    }
    const std::vector<double> rates = fair_rates(flows, capacities);
    std::vector<double> left = capacities;
    std::vector<double> fastest(6);
    for (std::size_t i = 0; i < flows.size(); ++i) {
      for (const Use& use : flows[i].uses) {
        left[use.resource] -= rates[i] * use.weight;
        fastest[use.resource] = std::max(fastest[use.resource], rates[i]);
      }
    }
    for (const double each : left) ASSERT_GT(each, -1e-9);
    for (std::size_t i = 0; i < flows.size(); ++i) {
      bool held = rates[i] == flows[i].limit;
      for (const Use& use : flows[i].uses)
        held = held || (left[use.resource] < 1e-9 && rates[i] > fastest[use.resource] - 1e-9);
      ASSERT_TRUE(held && rates[i] <= flows[i].limit) << trial;
    }
  }
}

TEST(Simulator, GivesEveryCaseAFigure) {
  for (const NodeType type : all_values<NodeType>()) {
    Simulator simulator({.node_type = type, .nodes = 2, .nodes_per_leaf = 1});
    for (const Round& round : plan::make_plan(simulator.inventory(), {.suite = Suite::full})) {
      for (const Measurement& row : simulator.execute(round)) {
        ASSERT_TRUE(figure_of(row) > 0 && std::isfinite(figure_of(row))) << describe(row.task.what);
        ASSERT_TRUE(row.samples_us.size() == 12 || (row.settled && row.samples_us.size() >= 5));
      }
    }
    EXPECT_GT(simulator.seconds(), 0);
  }
}

TEST(Simulator, RepeatsBySeedAndRetestsAfresh) {
  const Round round{{transfer(kH2d, 0, 0)}};
  Simulator simulator({});
  const std::vector<float> first = simulator.execute(round)[0].samples_us;
  EXPECT_EQ(first, first_row({}, round.tasks).samples_us);
  EXPECT_NE(first, first_row({.seed = 2}, round.tasks).samples_us);
  EXPECT_NE(first, simulator.execute(round)[0].samples_us);
}

TEST(Simulator, ShowsAFaultAtItsSize) {
  for (const NodeType type : all_values<NodeType>()) {
    for (const auto& [part, task] :
         {std::pair(Site::pcie, transfer(kH2d, 1, 1)), std::pair(Site::nic, transfer(kNet, 9, 1)),
          std::pair(Site::nvlink, transfer(kPair, 0, 1)),
          std::pair(Site::nvlink, Task{.what = kAllReduce, .group = 0})}) {
      if (part == Site::nvlink && type == NodeType::pcie_dual_socket) continue;
      const Cluster faulty = exact(type, {{.part = part, .node = 0, .gpu = 1, .factor = 0.85}});
      EXPECT_NEAR(rate(faulty, {task}) / rate(exact(type), {task}), 0.85, 0.002) << name_of(type) << name_of(part);
    }
  }
}

TEST(Simulator, AnUplinkFaultShowsOnlyUnderLoad) {
  std::vector<Task> all;
  for (int rank = 0; rank < 16; ++rank) all.push_back(transfer(kNet, rank, rank + 16));
  const Cluster faulty = exact(NodeType::hgx_h100, {{.part = Site::uplink, .leaf = 1, .factor = 0.4}});
  const double alone = rate(faulty, {all[0]});
  EXPECT_NEAR(rate(exact(NodeType::hgx_h100), all) / alone, 1, 0.001);
  EXPECT_NEAR(rate(faulty, all) / alone, 0.4, 0.001);
}

TEST(Simulator, IsAsUnevenAsRealNodes) {
  const Cluster a100 = exact(NodeType::hgx_a100);
  EXPECT_LT(rate(a100, {transfer(kH2d, 0, 0), transfer(kH2d, 1, 1)}), 0.6 * rate(a100, {transfer(kH2d, 0, 0)}));
  const Cluster mesh = exact(NodeType::cube_mesh_v100);
  EXPECT_NEAR(rate(mesh, {transfer(kPair, 0, 3)}), 48.3, 0.5);
  EXPECT_NEAR(rate(mesh, {transfer(kPair, 0, 1)}), 24.2, 0.5);
  EXPECT_NEAR(rate(mesh, {transfer(kPair, 0, 5)}), 9.7, 0.5);
  EXPECT_NEAR(rate(exact(NodeType::hgx_h100), {{.what = kAllReduce, .group = 0}}), 480, 5);
}

TEST(Simulator, TiesNcclTransfersInsideANode) {
  Case nccl = kPair;
  nccl.engine = Engine::nccl;
  const Cluster faulty = exact(NodeType::hgx_h100, {{.part = Site::nvlink, .node = 0, .gpu = 3, .factor = 0.5}});
  EXPECT_EQ(rate(faulty, {transfer(nccl, 0, 1), transfer(nccl, 2, 3)}), rate(faulty, {transfer(nccl, 2, 3)}));
}

TEST(Simulator, BreaksOnlyWhatPassesThePart) {
  const Cluster faulty =
      exact(NodeType::hgx_h100, {{.part = Site::nic, .node = 0, .gpu = 1, .effect = Effect::corrupt},
                                 {.part = Site::nvlink, .node = 0, .gpu = 1, .effect = Effect::hang}});
  const Measurement corrupt = first_row(faulty, {transfer(kNet, 1, 9)});
  EXPECT_EQ(corrupt.status, Status::corrupt);
  EXPECT_EQ(corrupt.fault_rank, 9);
  EXPECT_GT(corrupt.wrong_bytes, 0);
  const Measurement hung = first_row(faulty, {{.what = kAllReduce, .group = 0}});
  EXPECT_EQ(hung.status, Status::timeout);
  EXPECT_TRUE(hung.samples_us.empty());
  EXPECT_EQ(first_row(faulty, {transfer(kH2d, 1, 1)}).status, Status::ok);
}

TEST(Simulator, ShowsOnlyVisibleFaultsInTheInventory) {
  for (const bool visible : {false, true}) {
    std::vector<Fault> faults;
    for (const Site part : {Site::pcie, Site::nvlink, Site::nic})
      faults.push_back({.part = part, .node = 0, .gpu = 1, .factor = 0.5, .visible = visible});
    const Inventory inventory = Simulator(exact(NodeType::hgx_h100, faults)).inventory();
    EXPECT_EQ(inventory.ranks[1].pcie.width, visible ? 8 : 16);
    EXPECT_EQ(inventory.ranks[1].nvlinks, visible ? 9 : 18);
    EXPECT_EQ(find_link(inventory, 0, 1)->nvlinks, visible ? 9 : 18);
    EXPECT_EQ(inventory.nics[1].rate_gbit, visible ? 200 : 400);
  }
}

}  // namespace
}  // namespace fabricvet::sim
