#include "plan/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace fabricvet::plan {
namespace {

std::vector<std::string> leaves_of(int nodes, int per_leaf) {
  std::vector<std::string> names(nodes);
  for (int node = 0; node < nodes; ++node) names[node] = std::to_string(node / per_leaf);
  return names;
}

/// Each node's partners. Fails if a node is twice in a matching, or a pair is in two.
std::vector<std::set<int>> partners_in(const std::vector<Matching>& matchings, int nodes) {
  std::vector<std::set<int>> partners(nodes);
  for (const Matching& matching : matchings) {
    std::set<int> busy;
    for (const Pair& pair : matching) {
      EXPECT_TRUE(busy.insert(pair.a).second && busy.insert(pair.b).second) << pair.a << " " << pair.b;
      EXPECT_TRUE(partners.at(pair.a).insert(pair.b).second) << pair.a << " " << pair.b;
      partners.at(pair.b).insert(pair.a);
    }
  }
  return partners;
}

TEST(Schedule, RoundRobinHasEveryPairOnce) {
  EXPECT_TRUE(round_robin(1).empty());
  for (int nodes = 2; nodes <= 41; ++nodes) {
    const auto matchings = round_robin(nodes);
    EXPECT_EQ(std::ssize(matchings), nodes % 2 == 1 ? nodes : nodes - 1);
    for (const auto& partners : partners_in(matchings, nodes)) EXPECT_EQ(std::ssize(partners), nodes - 1);
  }
}

TEST(Schedule, SamplingGivesEveryNodeItsPartnersUnderAnyLeaves) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const int nodes = 1 + trial % (trial < 2000 ? 12 : 70);
    const auto leaf_count = 1 + random() % (1 + random() % nodes);
    std::vector<std::string> leaves(nodes);
    for (std::string& leaf : leaves) leaf = std::to_string(random() % leaf_count);
    for (const int wanted : {1, 3}) {
      const auto matchings = sampled_matchings(leaves, wanted);
      // Five nodes take all their pairs, which is one matching more.
      ASSERT_LE(std::ssize(matchings), nodes == 5 && wanted == 3 ? 5 : wanted + nodes % 2) << trial;
      ASSERT_EQ(matchings, sampled_matchings(leaves, wanted)) << trial;
      for (const auto& partners : partners_in(matchings, nodes)) {
        ASSERT_GE(std::ssize(partners), std::min(wanted, nodes - 1)) << trial;
      }
    }
  }
}

TEST(Schedule, OneMatchingStaysInsideLeavesAndTwoSpreadAcrossThem) {
  for (const int per_leaf : {2, 4, 16, 18, 32}) {
    for (const int leaf_count : {2, 3, 4, 5, 8, 33}) {
      SCOPED_TRACE(std::to_string(leaf_count) + " leaves of " + std::to_string(per_leaf));
      const auto matchings = sampled_matchings(leaves_of(per_leaf * leaf_count, per_leaf), 3);
      ASSERT_EQ(matchings.size(), 3U);
      for (const Pair& pair : matchings[0]) EXPECT_EQ(pair.a / per_leaf, pair.b / per_leaf);
      for (const int turn : {1, 2}) {
        std::map<int, std::set<int>> reached;
        for (const Pair& pair : matchings[turn]) {
          EXPECT_NE(pair.a / per_leaf, pair.b / per_leaf);
          reached[pair.a / per_leaf].insert(pair.b / per_leaf);
          reached[pair.b / per_leaf].insert(pair.a / per_leaf);
        }
        const int possible = std::min(per_leaf, leaf_count - 1);
        for (const auto& leaf : reached) EXPECT_GE(std::ssize(leaf.second), std::min(possible, 1 + possible / 2));
      }
    }
  }
}

TEST(Schedule, ALeafWithMostNodesStillMeetsAllTheOthers) {
  const auto matchings = sampled_matchings(leaves_of(64, 48), 3);
  for (const int turn : {1, 2}) {
    const auto crosses = [](const Pair& pair) { return pair.a < 48 && pair.b >= 48; };
    EXPECT_EQ(std::count_if(matchings[turn].begin(), matchings[turn].end(), crosses), 16);
  }
}

TEST(Schedule, RailsThatPartnersLackGetAnotherPairing) {
  std::vector<Matching> matchings{{{0, 1}, {2, 3}}};
  cover_rails(matchings, {8, 8, 8, 8});
  EXPECT_EQ(matchings.size(), 1U);
  cover_rails(matchings, {8, 4, 7, 4});
  EXPECT_EQ(matchings, (std::vector<Matching>{{{0, 1}, {2, 3}}, {{0, 2}}}));
}

}  // namespace
}  // namespace fabricvet::plan
