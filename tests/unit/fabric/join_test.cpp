#include "fabric/join.hpp"

#include <gmock/gmock.h>

#include "fabric/switches.hpp"

namespace fabricvet::fabric {
namespace {

Description described(const std::string& name) { return read_description(FABRICVET_TEST_DATA "/fabrics/" + name); }

TEST(Join, TheGuidCountsBeforeTheName) {
  Inventory job{.nodes = {{.name = "node02"}, {.name = "other"}},
                .nics = {{.name = "mlx5_0"}, {.node = 1, .name = "mlx5_7", .guid = "0000:0000:0000:0b10"}}};
  EXPECT_EQ(join(described("ibnetdiscover.txt"), job), 1);
  EXPECT_EQ(job.nodes[0].mapped, 0);
  EXPECT_EQ(job.nics[1].leaf + " " + job.nics[1].leaf_port + " " + job.nodes[1].leaf, "leaf01 2 leaf01");
  EXPECT_EQ(job.cables.at(1).a.device + " " + job.cables.at(1).a.port, "other mlx5_7");
}

TEST(Join, NamesMatchAsTheyAreSpelt) {
  Inventory job{
      .nodes = {{.name = "Node01.example.org"}, {.name = "node02"}},
      .nics = {{.name = "mlx5_0"}, {.name = "mlx5_1"}, {.node = 1, .name = "mlx5_1", .link_layer = "Ethernet"}}};
  EXPECT_EQ(join(described("iblinkinfo.txt"), job), 2);
  EXPECT_EQ(job.nics[0].leaf_port, "1");
  EXPECT_EQ(job.nics[1].leaf + job.nics[2].leaf, "");
}

TEST(Join, ALaterDescriptionMovesOnlyTheNodesThatItGivesASwitch) {
  Inventory job{.nodes = {{.name = "node01"}, {.name = "node02"}}, .nics = {{.name = "mlx5_0"}}};
  join(described("switch-map.txt"), job);
  const std::string leaf = job.nics[0].leaf;
  ASSERT_NE(leaf, "");
  EXPECT_EQ(join(parse_description("BlockName=b1 Nodes=node02\nBlockSizes=1\n", "f"), job), 1);
  EXPECT_EQ(job.nics[0].leaf, leaf);
  EXPECT_EQ(job.nodes[1].block, "b1");
  join(parse_description("node01 leaf77\n", "f"), job);
  EXPECT_EQ(job.nodes[0].leaf + job.nics[0].leaf + job.nics[0].leaf_port, "leaf77leaf77");
}

TEST(Switches, ASpineMayHaveAHostAndALeafNone) {
  const Description map = parse_description(
      "n1 a\nn2 a\nn3 b\nn4 b\nn5 c\nadmin s1\na s1\nb s1\nempty s1\nc s2\ns1 core\ns2 core\nn9 empty\n", "f");
  const Switches switches(std::span(map.cables).first(map.cables.size() - 1));
  std::string tiers;
  for (const char* name : {"a", "c", "empty", "s1", "s2", "core"}) tiers += std::to_string(switches.find(name)->tier);
  EXPECT_EQ(tiers, "000112");
  EXPECT_EQ(switches.uplinks(*switches.find("s1")).at(0).there->device, "core");
  EXPECT_EQ(switches.find("n1"), nullptr);
}

}  // namespace
}  // namespace fabricvet::fabric
