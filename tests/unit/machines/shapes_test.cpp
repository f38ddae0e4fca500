#include "unit/machines/shapes.hpp"

#include <algorithm>

namespace fabricvet::machines {

class EachShape : public testing::TestWithParam<Shape> {};

/// None, but for trays: the rig shows no NVLink domain.
std::vector<std::string> gaps_when_healthy(const Shape& shape, int nodes) {
  if (shape.name != kGraceTray.name || nodes == 1) return {};
  return {fmt::format("NVLink to other nodes was not tested on n[1-{}], where NVML shows no clique of several nodes",
                      nodes)};
}

TEST_P(EachShape, HealthyPassesOnOneNodeOrSeveral) {
  for (const int nodes : {1, 2, 4}) {
    const Accepted accepted = accept(Cluster(GetParam(), nodes).job);
    EXPECT_THAT(accepted.told(), IsEmpty()) << nodes;
    EXPECT_EQ(accepted.verdict.gaps, gaps_when_healthy(GetParam(), nodes));
    EXPECT_THAT(accepted.verdict.not_covered, Not(IsEmpty()));
    const std::vector<Nic>& nics = accepted.run.inventory.nics;
    EXPECT_EQ(std::count_if(nics.begin(), nics.end(), [](const Nic& nic) { return nic.role == PortRole::fabric; }),
              nodes * GetParam().fabric_ports);
  }
}

/// The numbers of the fabric ports that are up.
std::vector<int> live_ports(const Shape& shape) {
  std::vector<int> ports;
  for (const Nic& nic : probe_job(Cluster(shape, 1).job).nics) {
    if (nic.role == PortRole::fabric && nic.state == "up") ports.push_back(std::stoi(nic.name.substr(4)));
  }
  return ports;
}

TEST_P(EachShape, APortThatIsDownIsNamed) {
  const std::vector<int> ports = live_ports(GetParam());
  if (ports.size() == 1) GTEST_SKIP() << "a node without its only port would not be in the job";
  for (const int port : {ports.front(), ports.back()}) {
    const Cluster cluster(GetParam());
    cluster.nodes[1].set_rate(port, 0);
    EXPECT_THAT(cluster.told(), ElementsAre(fmt::format("fail port-down n2 port{}", port)));
  }
}

TEST_P(EachShape, APortAtALowerRateIsNamed) {
  const std::vector<int> ports = live_ports(GetParam());
  for (const int port : {ports.front(), ports.back()}) {
    const Cluster cluster(GetParam());
    cluster.nodes[2].set_rate(port, 50);
    EXPECT_THAT(cluster.told(),
                ElementsAre(testing::MatchesRegex(fmt::format("fail (port-rate|slow-nic) n3 port{}", port))));
  }
}

TEST_P(EachShape, ASlowPortIsNamedAloneOrWithThoseThatNcclNeverPartsItFrom) {
  const std::map<std::string, std::string> sets{
      {"efa_groups", " port1 port2 port3"}, {"grace_tray", " port1"}, {"a_card_for_each_socket", " port1"}};
  Cluster cluster(GetParam());
  cluster.job.slow[{3, "port0"}] = 0.4;
  const Accepted accepted = accept(cluster.job);
  const bool in_set = sets.contains(GetParam().name);
  EXPECT_THAT(accepted.told(), ElementsAre("fail slow-nic n4 port0" + (in_set ? sets.at(GetParam().name) : "")));
  EXPECT_EQ(testing::Value(accepted.verdict.not_covered, Contains(HasSubstr("used together"))), in_set);
}

TEST_P(EachShape, WithVerbsHealthyPassesAndEachSlowOrDeadPortIsNamedByItself) {
  const bool connects = GetParam().name != kEfaGroups.name && GetParam().name != kSlingshot.name;
  for (const int nodes : {1, 2, 5}) {
    Cluster cluster(GetParam(), nodes);
    cluster.job.verbs = true;
    const Accepted accepted = accept(cluster.job);
    EXPECT_THAT(accepted.told(), IsEmpty()) << nodes;
    EXPECT_EQ(accepted.verdict.gaps, gaps_when_healthy(GetParam(), nodes));
    EXPECT_EQ(testing::Value(accepted.verdict.not_covered, Contains(HasSubstr("no reliable connections"))), !connects);
  }
  const std::vector<int> ports = connects ? live_ports(GetParam()) : std::vector<int>();
  for (const int port : ports) {
    Cluster cluster(GetParam());
    cluster.job.verbs = true;
    cluster.job.slow[{3, fmt::format("port{}", port)}] = 0.8;
    const Accepted slow = accept(cluster.job);
    EXPECT_THAT(slow.told(), ElementsAre(fmt::format("fail slow-nic n4 port{}", port)))
        << testing::PrintToString(slow.verdict.findings.back().evidence);
    cluster.job.slow.clear();
    cluster.nodes[1].set_rate(port, ports.size() > 1 ? 0 : 50);
    EXPECT_THAT(cluster.told(), ElementsAre(testing::EndsWith(fmt::format(" n2 port{}", port))));
  }
}

TEST(Shapes, ASlowPortThatGpusShareAccusesNothingElse) {
  for (const auto& [port, factor] : {std::pair("port0", 0.2), {"port1", 0.4}, {"port1", 0.8}}) {
    Cluster cluster(kFarGpus);
    cluster.job.slow[{1, port}] = factor;
    EXPECT_THAT(cluster.told(), ElementsAre(std::string("fail slow-nic n2 ") + port)) << factor;
  }
}

TEST(Shapes, WhatALostGpuLeavesToItsNeighbourAccusesNoOtherNode) {
  for (const Shape& shape : {kSlingshot, kFarGpus, kOneCardEach}) {
    const Cluster cluster(shape);
    cluster.nodes[2].remove_gpu(1);
    EXPECT_THAT(cluster.told(), ElementsAre("fail gpu-missing n3")) << shape.name;
  }
}

TEST(Shapes, APairsCommunicatorTakesInNoNeighbourThatWouldCostItChannels) {
  const auto group_of = [](const char* model, int gbit) {
    Shape shape{"", gpu_model(model), {{0, 2, {{.gbit = {gbit}}, {.gbit = {gbit}}}}}};
    shape.gpu.nvswitch = false;
    return probe_job(Cluster(shape, 1).job).ranks[1].nic_group;
  };
  EXPECT_EQ(group_of("NVIDIA H100 80GB HBM3", 400), 0);
  EXPECT_EQ(group_of("NVIDIA H100 PCIe", 200), 0);
  EXPECT_EQ(group_of("NVIDIA H100 PCIe", 400), -1);
}

INSTANTIATE_TEST_SUITE_P(Machines, EachShape,
                         testing::Values(kWithStorage, kFarGpus, kTwoByTwo, kEfaGroups, kSlingshot, kGraceTray,
                                         kVirtual, kOneCardEach, kOnePortUp),
                         [](const auto& each) { return each.param.name; });

TEST(Shapes, APairThatSpreadsOverTwoNicsBlamesBothOnceAndSaysSo) {
  Cluster cluster(kTwoByTwo);
  cluster.job.lone_members = true;
  EXPECT_THAT(cluster.told(), IsEmpty());
  cluster.job.slow[{0, "port1"}] = 0.5;
  const Accepted accepted = accept(cluster.job);
  ASSERT_THAT(accepted.told(), ElementsAre("fail slow-nic n1 port0 port1"));
  EXPECT_THAT(accepted.verdict.findings[0].evidence, Contains(HasSubstr("none was tested on its own")));
}

TEST(Shapes, TheFloorAddsUpThePortsInUse) {
  for (const Shape& shape : {kEfaGroups, kGraceTray, kSlingshot}) {
    Cluster cluster(shape);
    for (int node = 0; node < 4; ++node) {
      for (int port = 0; port < shape.fabric_ports; ++port)
        cluster.job.slow[{node, fmt::format("port{}", port)}] = 0.27;
    }
    EXPECT_THAT(cluster.told(), ElementsAre("fail slow-cluster")) << shape.name;
  }
}

TEST(Shapes, AFarOrSharedNicIsNotedOnceAsDesign) {
  const auto notes = [](const Shape& shape) {
    const std::vector<Finding> findings = accept(Cluster(shape).job).verdict.findings;
    return std::count_if(findings.begin(), findings.end(),
                         [](const Finding& each) { return each.code == "shared-nic"; });
  };
  EXPECT_EQ(notes(kFarGpus), 1);
  EXPECT_EQ(notes(kSlingshot), 1);
  EXPECT_EQ(notes(kWithStorage), 0);
}

TEST(Shapes, AJobOnSomeGpusNamesThemAndTheirRailByTheirOwnIndices) {
  Cluster cluster(kWithStorage);
  cluster.job.gpus = {2, 3};
  cluster.nodes[0].set_rate(0, 0);
  EXPECT_THAT(cluster.told(), IsEmpty()) << "the port is that of a GPU which the job does not hold";
  for (int node = 0; node < 4; ++node) cluster.job.slow[{node, "port4"}] = 0.6;
  const Accepted accepted = accept(cluster.job);
  ASSERT_THAT(accepted.told(), ElementsAre("fail slow-rail"));
  const Finding& finding = accepted.verdict.findings[0];
  EXPECT_THAT(finding.gpus, ElementsAre(2));
  EXPECT_EQ(finding.rail, 0);
  EXPECT_THAT(finding.summary, HasSubstr("GPU 2"));
}

TEST(Shapes, AfterALostGpuTheOthersKeepTheirIndicesRailsAndPorts) {
  for (const Shape& shape : {kWithStorage, kVirtual}) {
    const Cluster cluster(shape);
    cluster.nodes[0].remove_gpu(0);
    const Accepted accepted = accept(cluster.job);
    EXPECT_THAT(accepted.told(), ElementsAre("fail gpu-missing n1")) << shape.name;
    const std::vector<Rank>& ranks = accepted.run.inventory.ranks;
    for (int rank = 0; rank < 3; ++rank)
      EXPECT_EQ(std::tie(ranks[rank].gpu, ranks[rank].nic), std::tie(ranks[rank + 4].gpu, ranks[rank + 4].nic));
    for (const Task& task : accepted.run.plan) {
      if (task.what.test == fabricvet::Test::net) {
        ASSERT_EQ(ranks[task.src].pci, ranks[task.dst].pci);
      }
    }
  }
}

TEST(Shapes, ARackSaysThatItsNvlinkBetweenNodesIsUntested) {
  EXPECT_THAT(accept(Cluster(kGraceTray, 2).job).verdict.not_covered, Contains("NVLink between nodes"));
  EXPECT_THAT(accept(Cluster(kVirtual, 2).job).verdict.not_covered, Not(Contains("NVLink between nodes")));
}

}  // namespace fabricvet::machines
