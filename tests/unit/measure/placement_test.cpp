#include "measure/placement.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace fabricvet::measure {
namespace {

Layout two_nodes_of_four() { return {{0, 0, 0, 0, 1, 1, 1, 1}, {0, 1, 2, 3, 0, 1, 2, 3}}; }

Task pair_task(Engine engine, int src, int dst, std::int64_t bytes = 1000) {
  return {.what = {.test = fabricvet::Test::p2p, .engine = engine, .bytes = bytes}, .src = src, .dst = dst};
}

Round random_round(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Round round;
  if (below(4) == 0) {
    const Case what{.test = fabricvet::Test::collective,
                    .op = Op::all_reduce,
                    .engine = Engine::nccl,
                    .scope = Scope::node,
                    .in_place = below(2) == 0,
                    .bytes = 1 + below(300000)};
    return {{{.what = what, .group = 0}, {.what = what, .group = 1}}};
  }
  for (int left = 1 + below(12); left > 0; --left) {
    Task task = pair_task(std::array{Engine::ce, Engine::nccl, Engine::mpi}.at(below(3)), below(8), below(8),
                          1 + below(300000));
    if (task.src == task.dst) {
      task.what = {.test = fabricvet::Test::host,
                   .op = below(2) == 0 ? Op::h2d : Op::d2h,
                   .memory = Memory::pinned,
                   .numa = below(2) - 1,
                   .bytes = task.what.bytes};
    }
    round.tasks.push_back(task);
  }
  return round;
}

std::vector<BufferPlace> places_at(const Order& order, int rank) {
  std::vector<BufferPlace> places;
  for (const PlacedTask& placed_task : order.placed) {
    const bool collective = placed_task.task.what.test == fabricvet::Test::collective;
    if (collective ? !placed_task.task.what.in_place : placed_task.task.src == rank)
      places.push_back(placed_task.source);
    if (collective || placed_task.task.dst == rank) places.push_back(placed_task.destination);
    EXPECT_GE(placed_task.slots.stride, static_cast<std::uint64_t>(placed_task.task.what.bytes));
    EXPECT_GE(placed_task.destination.bytes, extent(placed_task.slots));
  }
  return places;
}

/// For each task.
std::map<int, int> teams_in(const Round& round) {
  std::map<int, int> teams;
  for (const Order& order : deal(round, two_nodes_of_four(), 4096)) {
    for (const PlacedTask& placed_task : order.placed) teams[placed_task.index] = placed_task.team;
  }
  return teams;
}

}  // namespace

TEST(Placement, GpusThatAreAsNearToThePairsNicsJoinItsCommunicator) {
  const auto ordered = [](std::vector<std::int32_t> nic_groups) {
    const Layout layout({0, 0, 0, 0, 1, 1, 1, 1}, {0, 1, 2, 3, 0, 1, 2, 3}, {}, std::move(nic_groups));
    const Task task{.what = {.test = fabricvet::Test::net, .engine = Engine::nccl, .bytes = 8}, .src = 1, .dst = 5};
    std::string counts;
    for (const Order& order : deal({{task}}, layout, 1024)) counts += std::to_string(order.placed.size());
    return counts;
  };
  EXPECT_EQ(ordered({}), "01000100");
  EXPECT_EQ(ordered({0, 0, 2, 2, 0, 0, 2, 2}), "11001100");
  EXPECT_EQ(ordered({0, 0, 2, 2, -1, 0, 2, 2}), "01000100") << "the groups differ";
}

TEST(Placement, PlacesOfARankAreDisjointAndWithinTheFootprint) {
  std::mt19937 random(1);
  const Layout layout = two_nodes_of_four();
  for (int trial = 0; trial < 200; ++trial) {
    SCOPED_TRACE(trial);
    const std::vector<Round> rounds{random_round(random), random_round(random)};
    const std::uint64_t window = 1 + random() % 1000000;
    const Footprint most = footprint(rounds, layout, window);
    const std::vector<Order> orders = deal(rounds[trial % 2], layout, window);
    for (int rank = 0; rank < layout.ranks(); ++rank) {
      std::vector<BufferPlace> places = places_at(orders[rank], rank);
      std::sort(places.begin(), places.end(),
                [](const BufferPlace& a, const BufferPlace& b) { return a.offset < b.offset; });
      std::map<Space, std::uint64_t> end;
      std::uint64_t own = 0;
      for (const BufferPlace& place : places) {
        if (place.own) {
          own += place.bytes;
          continue;
        }
        ASSERT_EQ(place.offset % 16, 0U);
        ASSERT_GE(place.offset, end[place.space]);
        end[place.space] = place.offset + place.bytes;
      }
      ASSERT_LE(end[Space::device], most.device);
      ASSERT_LE(end[Space::pinned], most.pinned);
      ASSERT_LE(own, most.own_device + most.own_host);
    }
  }
}

TEST(Placement, NcclTransfersThatShareARankAreOneTeam) {
  const auto teams = teams_in({{pair_task(Engine::nccl, 0, 1), pair_task(Engine::nccl, 2, 3),
                                pair_task(Engine::nccl, 4, 5), pair_task(Engine::nccl, 1, 2)}});
  EXPECT_EQ(teams.at(0), teams.at(1));
  EXPECT_EQ(teams.at(0), teams.at(3));
  EXPECT_NE(teams.at(0), teams.at(2));
}

TEST(Placement, NcclTransfersInsideANodeAndAcrossNodesAreNeverOneTeam) {
  const Round round{{pair_task(Engine::nccl, 2, 3), pair_task(Engine::nccl, 0, 4)}};
  const auto orders = deal(round, two_nodes_of_four(), 4096);
  EXPECT_NE(orders.at(2).placed.at(0).team, orders.at(4).placed.at(0).team);
}

TEST(Placement, EveryRankOfTheNodeJoinsItsCommunicatorOnceWhateverElseItDoes) {
  const auto orders = deal({{pair_task(Engine::nccl, 0, 1), pair_task(Engine::ce, 1, 2)}}, two_nodes_of_four(), 4096);
  for (int rank = 0; rank < 8; ++rank) {
    const std::vector<PlacedTask>& placed = orders.at(rank).placed;
    const auto by_nccl = [](const PlacedTask& placed_task) { return placed_task.task.what.engine == Engine::nccl; };
    EXPECT_EQ(std::count_if(placed.begin(), placed.end(), by_nccl), rank < 4 ? 1 : 0) << rank;
  }
}

TEST(Placement, CopiesThatShareARankAreTimedApart) {
  const auto teams = teams_in({{pair_task(Engine::ce, 0, 1), pair_task(Engine::ce, 1, 0)}});
  EXPECT_NE(teams.at(0), teams.at(1));
}

TEST(Placement, OneTaskAcrossNodesPutsEveryRankInTheJobsBarrierGroup) {
  Round round{{pair_task(Engine::mpi, 0, 1)}};
  for (const Order& order : deal(round, two_nodes_of_four(), 4096)) EXPECT_EQ(order.barrier_group, BarrierGroup::node);
  round.tasks.push_back(pair_task(Engine::mpi, 2, 6));
  for (const Order& order : deal(round, two_nodes_of_four(), 4096)) EXPECT_EQ(order.barrier_group, BarrierGroup::job);
}

TEST(Placement, ASmallCopyStepsThroughTheWindow) {
  const PlacedTask placed_task =
      deal({{pair_task(Engine::ce, 0, 1)}}, two_nodes_of_four(), 100000).front().placed.at(0);
  EXPECT_GE(extent(placed_task.slots), 100000U);
}

}  // namespace fabricvet::measure
