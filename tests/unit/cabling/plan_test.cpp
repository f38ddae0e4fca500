#include <gmock/gmock.h>

#include "unit/cabling/fabrics.hpp"

namespace fabricvet::cabling {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> against(const fabric::Description& dump, const std::string& rows) {
  const fabric::Description plan = fabric::parse_description("From,Port,To,Port,Speed\n" + rows, "plan");
  return faults_in(dump, &plan);
}

TEST(Plan, AnyOneChangeIsOneFinding) {
  constexpr auto kCodes = words("missing-cable", "link-rate", "miswired", "miswired", "extra-cable");
  std::mt19937 random(2);
  for (std::size_t trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const fabric::Description plan = healthy(any_shape(random));
    fabric::Description dump = plan;
    std::shuffle(dump.cables.begin(), dump.cables.end(), random);
    Cable& cable = dump.cables.back();
    Cable& other = dump.cables.front();
    switch (trial % kCodes.size()) {
      case 0: dump.cables.pop_back(); break;
      case 1: fabric::set_rate(cable, 1, "NDR"); break;
      case 2: cable.b = switch_port(other.b.device, 99); break;
      case 3: std::swap(cable.b, other.b); break;
      default: dump.cables.push_back(link(switch_port(cable.b.device, 98), switch_port(other.b.device, 99)));
    }
    const std::vector<Finding> findings = audit(dump, &plan).verdict.findings;
    ASSERT_EQ(findings.size(), 1);
    EXPECT_EQ(findings.front().code, kCodes.at(trial % kCodes.size()));
  }
}

TEST(Plan, AnEarlierDumpHidesNoFaultAndAddsNoneThatWasMended) {
  fabric::Description earlier = healthy({});
  unplug(earlier, "leaf1", "41");
  fabric::set_rate(cable_at(earlier, "node1", "mlx5_0"), 2, "NDR");
  EXPECT_THAT(faults_in(earlier, &earlier), ElementsAre("fail link-rate node1 mlx5_0", "fail missing-uplinks leaf1"));
  EXPECT_THAT(faults_in(healthy({}), &earlier), ElementsAre("warn extra-cable leaf1 port 41"));
}

TEST(Plan, AWrittenPlanIsHeldToItsOwnPartOfTheFabric) {
  const fabric::Description dump = healthy({.nodes = 2});
  EXPECT_THAT(
      against(dump, "NODE1.example.org,HCA-1,Leaf1,P1\nleaf1,2,node2,mlx5_0,400G\nnode1,2,leaf2,1\nnode2,2,leaf2,\n"),
      IsEmpty());
  EXPECT_THAT(
      against(dump, "node1,1,leaf1,1,800G\nnode1,2,leaf2,1\nnode2,2,leaf2,2\nnode9,1,leaf1,3\n"),
      ElementsAre("fail missing-cable node9 port 1", "fail link-rate node1 mlx5_0", "warn extra-cable node2 mlx5_0"));
}

TEST(Plan, PanelLabelsBecomePortNumbers) {
  const fabric::Description dump = healthy({.nodes = 4, .ports = 1});
  EXPECT_THAT(against(dump, "node1,1,leaf1,1/1\nnode2,1,leaf1,1/1/2\nnode3,1,leaf1,sw2p1\nnode4,1,leaf1,2/2\n"),
              IsEmpty());
  EXPECT_THAT(against(dump, "node1,1,leaf1,1/1\nnode2,1,leaf1,1/2\nnode3,1,leaf1,IB1/3\nnode4,1,leaf1,1/9\n"),
              ElementsAre("fail miswired node4 port 1"));
}

TEST(Plan, AContradictionAccusesNoCable) {
  EXPECT_THAT(against(healthy({.nodes = 2, .ports = 1}), "node1,1,leaf1,1\nnode2,1,leaf1,1\n"),
              ElementsAre("fail plan-conflict leaf1 port 1"));
}

TEST(Plan, AnAdapterWithoutANameIsNotAccused) {
  fabric::Description dump = healthy({.nodes = 2, .ports = 1});
  cable_at(dump, "node2", "mlx5_0").a.device.clear();
  EXPECT_THAT(against(dump, "node1,1,leaf1,1\nnode2,1,leaf1,2\n"), ElementsAre("info unconfirmed-cable leaf1 port 2"));
}

}  // namespace
}  // namespace fabricvet::cabling
