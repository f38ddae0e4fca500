#include <gmock/gmock.h>

#include <set>

#include "fabric/identity.hpp"
#include "fabric/join.hpp"
#include "unit/cabling/fabrics.hpp"

namespace fabricvet::cabling {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

TEST(Peers, AnyHealthyFabricHasNoFaultAndAnyOneBadCableIsFound) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const Shape shape = any_shape(random);
    fabric::Description dump = healthy(shape);
    std::shuffle(dump.cables.begin(), dump.cables.end(), random);
    ASSERT_THAT(faults_in(dump), IsEmpty());
    const CableEnd end = dump.cables.back().a;
    fabric::set_rate(dump.cables.back(), 4, "HDR");
    EXPECT_THAT(faults_in(dump), ElementsAre("fail link-rate " + fabric::name_of_end(end)));
    dump.cables.pop_back();
    if (!end.is_switch() && shape.ports == 1) continue;  // The node is gone, which only a plan can show.
    EXPECT_THAT(faults_in(dump),
                ElementsAre((end.is_switch() ? "fail missing-uplinks " : "fail missing-port ") + end.device));
  }
}

TEST(Peers, ALeafWithNoUplinkIsTold) {
  fabric::Description dump = healthy({.groups = 4, .nodes = 8, .ports = 1, .spines = 4});
  const std::string leaf = cable_at(dump, "node1", "mlx5_0").b.device;
  std::erase_if(dump.cables, [&](const Cable& cable) { return cable.a.device == leaf; });
  EXPECT_THAT(faults_in(dump), ElementsAre("warn missing-uplinks " + leaf));
}

TEST(Peers, OneWholeLeafOfFourIsEnoughForAWarning) {
  fabric::Description dump = healthy({.groups = 4, .nodes = 8, .ports = 1, .spines = 4});
  const std::string whole = cable_at(dump, "node1", "mlx5_0").b.device;
  std::set<std::string> done{whole};
  std::erase_if(dump.cables,
                [&](const Cable& cable) { return cable.a.is_switch() && done.insert(cable.a.device).second; });
  const auto told = StartsWith("warn missing-uplinks");
  EXPECT_THAT(faults_in(dump), ElementsAre(told, told, told));
}

TEST(Peers, UplinksThatAreAllSlowerThanTheNodesLinksAreTold) {
  for (const auto& [width, told] : {std::pair(4, "warn link-rate"), {1, "fail link-rate"}}) {
    fabric::Description dump = healthy({});
    for (Cable& cable : dump.cables) {
      if (cable.a.is_switch()) fabric::set_rate(cable, width, "HDR");
    }
    EXPECT_THAT(faults_in(dump), testing::AllOf(testing::Not(IsEmpty()), Each(StartsWith(told))));
  }
}

TEST(Peers, ALinkToAnOlderLeafMayHaveItsRate) {
  fabric::Description dump = healthy({});
  dump.cables = {link({.device = "new1", .port = "mlx5_0", .model = "new"}, switch_port("leaf1", 1)),
                 link({.device = "old1", .port = "mlx5_0", .model = "old"}, switch_port("leaf2", 1), 2),
                 link(switch_port("leaf1", 2), switch_port("leaf2", 2), 2)};
  EXPECT_THAT(faults_in(dump), IsEmpty());
}

TEST(Peers, WhatMayBeTheDesignNeverFails) {
  fabric::Description dump = healthy({.groups = 4, .nodes = 8, .ports = 4, .spines = 4});
  dump.cables.push_back(link({.device = "login1", .port = "mlx5_0"}, switch_port("spine1", 60), 2));
  for (int i = 1; i <= 4; ++i) {
    dump.cables.push_back(link({.device = fmt::format("store{}", i), .port = "mlx5_0"}, switch_port("storage", i), 2));
    if (i <= 2) dump.cables.push_back(link(switch_port("storage", 40 + i), switch_port(fmt::format("spine{}", i), 61)));
  }
  for (Cable& cable : dump.cables) {
    if (cable.a.port == "mlx5_3") fabric::set_rate(cable, 2, "NDR");
  }
  EXPECT_THAT(faults_in(dump), Each(StartsWith("warn")));
  EXPECT_EQ(audit(dump, nullptr).verdict.findings.size(), 2);
}

TEST(Peers, ARateIsHeldAgainstLinksOfTheSameModels) {
  fabric::Description dump = healthy({});
  for (Cable& cable : dump.cables) fabric::set_rate(cable, 4, "FDR10");
  fabric::set_rate(cable_at(dump, "node1", "mlx5_0"), 4, "QDR");
  EXPECT_THAT(faults_in(dump), ElementsAre("fail link-rate node1 mlx5_0"));
  cable_at(dump, "node1", "mlx5_0").a.model = "0x1003";
  EXPECT_THAT(faults_in(dump), IsEmpty());
}

TEST(Peers, AFaultThatMostLinksShareIsStillTold) {
  fabric::Description dump = healthy({});
  for (std::size_t i = 2; i < dump.cables.size(); ++i) fabric::set_rate(dump.cables[i], 2, "NDR");
  EXPECT_EQ(faults_in(dump).size(), 14);
}

TEST(Peers, APortOffItsRailIsFoundUnlessItsNodeNumbersItsPortsOtherwise) {
  fabric::Description dump = healthy({.ports = 4});
  cable_at(dump, "node2", "mlx5_1").b = switch_port("leaf6", 30);
  std::swap(cable_at(dump, "node7", "mlx5_2").b, cable_at(dump, "node7", "mlx5_3").b);
  EXPECT_THAT(faults_in(dump),
              ElementsAre("warn off-rail node2 mlx5_1", "warn off-rail node7 mlx5_2", "warn off-rail node7 mlx5_3"));
  dump = healthy({.ports = 4});
  for (int i = 3; i >= 0; --i)
    cable_at(dump, "node1", fmt::format("mlx5_{}", i)).a.port = fmt::format("mlx5_{}", i + 1);
  EXPECT_THAT(faults_in(dump), IsEmpty());
}

TEST(Peers, AnAdapterWithoutANameMayBeTheMissingPort) {
  fabric::Description dump = healthy({.ports = 4});
  cable_at(dump, "node2", "mlx5_1").a.device.clear();
  EXPECT_THAT(faults_in(dump), ElementsAre("warn missing-port node2"));
}

TEST(Peers, LoopsAndLinksThatAreNotActive) {
  fabric::Description dump = healthy({});
  dump.cables.push_back(link(switch_port("leaf1", 30), switch_port("leaf2", 30)));
  dump.cables.push_back(link(switch_port("spine1", 30), switch_port("spine1", 31), 1));
  cable_at(dump, "node1", "mlx5_0").inactive = true;
  EXPECT_THAT(faults_in(dump),
              ElementsAre("fail link-inactive node1 mlx5_0", "warn loop leaf1 port 30", "warn loop spine1 port 30"));
}

TEST(InRun, AFaultFailsOnlyAJobThatItTouches) {
  fabric::Description dump = healthy({});
  unplug(dump, "leaf1", "41");
  const auto severity_for = [&](const char* node) {
    Inventory job{.nodes = {{.name = node}}, .nics = {{.name = "mlx5_0"}}};
    fabric::join(dump, job);
    std::vector<Finding> findings;
    check_cabling(job, findings);
    return findings.size() == 1 && !lies_in_nodes(findings.front()) ? findings.front().severity : Severity::info;
  };
  EXPECT_EQ(severity_for("node1"), Severity::fail);
  EXPECT_EQ(severity_for("node8"), Severity::warn);
  for (Cable& cable : dump.cables) cable.source = CableSource::plan;
  EXPECT_EQ(severity_for("node1"), Severity::warn);
}

}  // namespace
}  // namespace fabricvet::cabling
