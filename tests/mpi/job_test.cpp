#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "measure/outcome.hpp"
#include "mpi/executor.hpp"
#include "world.hpp"

namespace fabricvet::mpi {

TEST(Wire, ARecordSurvivesAndACutOneIsRefused) {
  const measure::Outcome sent{7,
                              false,
                              {.task = {.what = {.op = Op::scatter, .bytes = 1LL << 40}, .src = 3},
                               .reason = std::string("a\0b", 3),
                               .samples_us = {1.5, 2.5}}};
  const std::string bytes = encode(std::vector{sent, sent});
  const measure::Outcome got = decode<std::vector<measure::Outcome>>(bytes).at(1);
  EXPECT_EQ(got.index, 7);
  EXPECT_FALSE(got.clean);
  EXPECT_TRUE(got.row.task == sent.row.task);
  EXPECT_TRUE(std::isnan(got.row.gbps));
  EXPECT_EQ(got.row.reason, sent.row.reason);
  EXPECT_EQ(got.row.samples_us, sent.row.samples_us);
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_THROW(decode<std::vector<measure::Outcome>>(bytes.substr(0, length)), std::runtime_error);
  }
}

TEST(Job, GathersInRankOrderWhateverTheLengths) {
  const auto letter_of = [](int rank) { return std::string(rank * 50000UL, static_cast<char>('a' + rank)); };
  const std::vector<std::string> letters = world().gather(letter_of(world().rank()));
  ASSERT_EQ(std::ssize(letters), world().rank() == 0 ? world().size() : 0);
  for (int rank = 0; rank < std::ssize(letters); ++rank) EXPECT_TRUE(letters[rank] == letter_of(rank));
}

TEST(Executor, InspectionReadsEveryRankAgain) {
  struct Rising : Telemetry {
    Clocks clocks() override { return {}; }
    Health health() override { return {.pcie_replays = replays += world().rank()}; }
    std::int64_t replays = 0;
  } telemetry;
  const measure::Bench bench{.telemetry = &telemetry};
  Inventory inventory{.ranks = std::vector<Rank>(world().size())};
  gather_health(world(), telemetry, inventory);
  if (world().rank() != 0) return serve(world(), bench);
  RankExecutor executor(world(), bench, 0);
  executor.inspect(inventory);
  executor.inspect(inventory);
  executor.dismiss();
  for (int rank = 0; rank < world().size(); ++rank) {
    EXPECT_EQ(inventory.ranks[rank].pcie_replays.before, rank);
    EXPECT_EQ(inventory.ranks[rank].pcie_replays.after, 3 * rank);
  }
}

TEST(Job, BroadcastsArriveInOrder) {
  for (int i = 0; i < 20; ++i) EXPECT_EQ(world().broadcast(world().rank() == 0 ? i : -1), i);
}

TEST(Job, BallotsMergeByKeyWithinTheBarrierGroupAlone) {
  const int rank = world().rank();
  for (const int nodes : {1, 2, 3, 8}) {
    const Layout layout = spread_over(nodes);
    for (const BarrierGroup barrier_group : {BarrierGroup::node, BarrierGroup::job}) {
      const std::vector<int> members =
          layout.group(barrier_group == BarrierGroup::node ? Scope::node : Scope::world, layout.node_of(rank));
      const int lowest = *std::min_element(members.begin(), members.end());
      const int highest = *std::max_element(members.begin(), members.end());
      const auto value = static_cast<double>(rank);
      const std::vector<Ballot> merged =
          world().agree(barrier_group, {{100 + rank, {value}}, {-1, {value, -value}, rank == highest ? "note" : ""}});
      EXPECT_THAT(merged.at(0).values, testing::ElementsAre(rank));
      EXPECT_THAT(merged.at(1).values, testing::ElementsAre(highest, -lowest));
      EXPECT_EQ(merged.at(1).note, "note");
    }
  }
}

TEST(Job, RanksWithNoBallotsPassOnThoseOfOthers) {
  spread_over(2);
  const int last = world().size() - 1;
  std::vector<Ballot> ballots;
  if (world().rank() >= last - 1) ballots.push_back({1, {static_cast<double>(world().rank())}});
  const std::vector<Ballot> merged = world().agree(BarrierGroup::job, ballots);
  EXPECT_EQ(merged.size(), ballots.size());
  for (const Ballot& ballot : merged) EXPECT_THAT(ballot.values, testing::ElementsAre(last));
}

}  // namespace fabricvet::mpi
