#include <gmock/gmock.h>

#include "model/inventory.hpp"

namespace fabricvet {
namespace {

using testing::ElementsAre;

/// Ranks in turns over two uneven nodes, with GPUs out of order and one left unused.
Inventory uneven_nodes() {
  return {.nodes = {{.name = "a"}, {.name = "b"}},
          .ranks = {{.node = 0, .gpu = 5}, {.node = 1, .gpu = 3}, {.node = 0, .gpu = 0}, {.node = 0, .gpu = 2}},
          .links = {{0, 2, true}, {0, 3, false}, {2, 0, false}}};
}

TEST(Layout, RailsFollowGpuOrder) {
  const Layout layout(uneven_nodes());
  EXPECT_EQ(layout.rails(), 3);
  EXPECT_THAT(layout.on_node(0), ElementsAre(2, 3, 0));
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(layout.at(layout.node_of(rank), layout.rail_of(rank)), rank);
  EXPECT_EQ(layout.at(1, 1), -1);
  EXPECT_THAT(layout.group(Scope::world, 0), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(layout.group(Scope::rail, 0), ElementsAre(2, 1));
  EXPECT_THAT(layout.group(Scope::rail, 2), ElementsAre(0));
}

TEST(Layout, KnowsWhoTakesPart) {
  const Layout layout(uneven_nodes());
  EXPECT_THAT(layout.members({.src = 3, .dst = 3}), ElementsAre(3));
  EXPECT_THAT(layout.members({.src = 3, .dst = 1}), ElementsAre(3, 1));
  EXPECT_TRUE(layout.crosses_nodes({.src = 3, .dst = 1}));
  EXPECT_FALSE(layout.crosses_nodes({.src = 3, .dst = 0}));
  Task task{.what = {.test = fabricvet::Test::collective, .scope = Scope::node}, .group = 1};
  EXPECT_THAT(layout.members(task), ElementsAre(1));
  EXPECT_FALSE(layout.crosses_nodes(task));
  task.what.scope = Scope::world;
  EXPECT_TRUE(layout.crosses_nodes(task));
  EXPECT_FALSE(Layout({0, 0}, {0, 1}).crosses_nodes(task));
}

TEST(Inventory, FindsLinksAndNames) {
  const Inventory inventory = uneven_nodes();
  for (const PeerLink& link : inventory.links) EXPECT_EQ(find_link(inventory, link.from, link.to), &link);
  EXPECT_EQ(find_link(inventory, 0, 1), nullptr);
  EXPECT_EQ(find_link(inventory, 3, 0), nullptr);
  EXPECT_EQ(name_of_rank(inventory, 1), "b GPU 3");
}

TEST(Case, IsDescribedByWhatSetsItApart) {
  const Case h2d{.op = Op::h2d, .memory = Memory::pinned, .load = Load::alone};
  EXPECT_EQ(describe(h2d), "host h2d ce");
  EXPECT_TRUE(source_is_host(h2d) && !destination_is_host(h2d));
  const Case read{
      .test = fabricvet::Test::p2p, .engine = Engine::sm, .initiator = Initiator::dst, .load = Load::together};
  EXPECT_EQ(describe(read), "p2p sm read together");
  EXPECT_FALSE(source_is_host(read) || destination_is_host(read));
}

}  // namespace
}  // namespace fabricvet
