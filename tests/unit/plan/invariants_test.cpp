#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "model/collective.hpp"
#include "plan/catalogue.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

using Family = fabricvet::Test;

/// `suites` limits the jobs to the first so many of quick, acceptance, full and compare.
void for_random_jobs(auto&& check, unsigned suites = 4) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 120 && !testing::Test::HasFailure(); ++trial) {
    SCOPED_TRACE(trial);
    std::vector<int> counts(1 + random() % 9, static_cast<int>(1 + random() % 5));
    if (random() % 2 == 0) {
      for (int& count : counts) count = static_cast<int>(1 + random() % 6);
    }
    const int per_leaf = static_cast<int>(1 + random() % 5);
    const Inventory inventory = cluster(counts, per_leaf, random() % 2 == 0);
    Request request{
        .suite = std::array{Suite::quick, Suite::acceptance, Suite::full, Suite::compare}.at(random() % suites),
        .backend = random() % 3 == 0 ? Source::cpu : Source::cuda};
    if (random() % 4 == 0) request.tests = {Family::host, Family::p2p, Family::net, Family::collective};
    if (random() % 4 == 0) request.sizes = {1, 40};
    request.all_node_pairs = random() % 4 == 0;
    check(Layout(inventory), make_plan(inventory, request));
  }
}

TEST(Invariants, ARoundHasOneKindOfWorkAndNoRankTwice) {
  for_random_jobs([](const Layout& layout, const std::vector<Round>& rounds) {
    for (int index = 0; index < std::ssize(rounds); ++index) {
      ASSERT_FALSE(rounds[index].tasks.empty());
      const Case& first = rounds[index].tasks.front().what;
      if (first.load >= Load::congested) continue;
      std::set<int> busy;
      std::set<int> receiving;
      for (const Task& task : rounds[index].tasks) {
        const Case& what = task.what;
        ASSERT_EQ(task.round, index);
        ASSERT_TRUE(what.test == first.test && what.engine == first.engine && what.load == first.load);
        const std::vector<int> members = layout.members(task);
        if (what.test == Family::collective) {
          ASSERT_EQ(what.bytes, usable_size(what.op, what.dtype, static_cast<int>(members.size()), what.bytes));
        } else {
          ASSERT_EQ(what.bytes, first.bytes);
        }
        if (what.load == Load::fan_in || what.load == Load::fan_out) {
          ASSERT_TRUE(busy.insert(what.load == Load::fan_in ? task.src : task.dst).second);
        } else if (what.test == Family::host && what.duplex) {
          ASSERT_TRUE((what.op == Op::h2d ? receiving : busy).insert(task.src).second);
        } else if (what.duplex || (is_pair_case(what) && what.load == Load::together)) {
          ASSERT_TRUE(busy.insert(task.src).second && receiving.insert(task.dst).second);
        } else {
          for (const int rank : members) ASSERT_TRUE(busy.insert(rank).second) << describe(what);
        }
      }
      if (first.duplex) {
        ASSERT_EQ(busy, receiving);
      }
    }
  });
}

TEST(Invariants, AloneMeansOneTransferOnANode) {
  for_random_jobs([](const Layout& layout, const std::vector<Round>& rounds) {
    for (const Round& round : rounds) {
      std::set<int> busy;
      for (const Task& task : round.tasks) {
        if (task.what.load != Load::alone || task.what.test == Family::local || task.what.op == Op::pingpong) continue;
        if (task.what.duplex && (task.src > task.dst || task.what.op == Op::d2h)) continue;
        for (const int node : std::set{layout.node_of(task.src), layout.node_of(task.dst)}) {
          ASSERT_TRUE(busy.insert(node).second) << describe(task.what);
        }
      }
    }
  });
}

TEST(Invariants, NothingIsPlannedTwice) {
  for_random_jobs([](const Layout&, const std::vector<Round>& rounds) {
    std::set<Task> seen;
    for (const Round& round : rounds) {
      for (Task task : round.tasks) {
        if (task.what.load == Load::pair) continue;  // A GPU runs once with each partner.
        task.round = 0;
        ASSERT_TRUE(seen.insert(task).second) << describe(task.what);
      }
    }
  });
}

TEST(Invariants, EveryPairCaseCoversEveryOrderedPair) {
  for_random_jobs([](const Layout& layout, const std::vector<Round>& rounds) {
    std::map<Case, std::set<std::pair<int, int>>> pairs;
    for (const Round& round : rounds) {
      for (const Task& task : round.tasks) {
        if (task.what.test != Family::p2p) continue;
        ASSERT_TRUE(task.src != task.dst && !layout.crosses_nodes(task));
        Case any_size = task.what;
        any_size.bytes = 0;
        pairs[any_size].emplace(task.src, task.dst);
      }
    }
    std::size_t ordered_pairs = 0;
    for (int rank = 0; rank < layout.ranks(); ++rank) ordered_pairs += layout.on_node(layout.node_of(rank)).size() - 1;
    ASSERT_EQ(pairs.empty(), ordered_pairs == 0);
    for (const auto& each : pairs) ASSERT_EQ(each.second.size(), ordered_pairs);
  });
}

TEST(Invariants, EveryRailThatTwoNodesHaveIsUsedBothWays) {
  for_random_jobs(
      [](const Layout& layout, const std::vector<Round>& rounds) {
        std::set<int> senders;
        std::set<int> receivers;
        for (const Round& round : rounds) {
          for (const Task& task : round.tasks) {
            if (task.what.test != Family::net) continue;
            ASSERT_TRUE(layout.crosses_nodes(task) && layout.rail_of(task.src) == layout.rail_of(task.dst));
            senders.insert(task.src);
            receivers.insert(task.dst);
          }
        }
        ASSERT_EQ(senders, receivers);
        for (int rank = 0; rank < layout.ranks(); ++rank) {
          ASSERT_EQ(senders.contains(rank), layout.group(Scope::rail, layout.rail_of(rank)).size() > 1) << rank;
        }
      },
      3);
}

TEST(Invariants, ARankNeverReturnsToAnEarlierPartner) {
  for_random_jobs([](const Layout&, const std::vector<Round>& rounds) {
    std::map<int, int> partner;
    std::set<std::pair<int, int>> met;
    for (const Round& round : rounds) {
      for (const Task& task : round.tasks) {
        // That is for NCCL, which makes a communicator with each.
        if (task.what.test != Family::net || task.what.op == Op::pingpong || task.what.load == Load::background)
          continue;
        const bool is_new = met.insert(std::minmax(task.src, task.dst)).second;
        ASSERT_TRUE(is_new || (partner[task.src] == task.dst && partner[task.dst] == task.src));
        partner[task.src] = task.dst;
        partner[task.dst] = task.src;
      }
    }
  });
}

TEST(Invariants, RoundsDoNotGrowWithTheCluster) {
  // host 2 x 2 x (8 + 1), local 2, p2p 56 + 2 x 7, latency 7, net 6 x (1 + 8) + 2 + 3, collective 3 x 3 x 4.
  constexpr std::size_t kRounds = 36 + 2 + 70 + 7 + 59 + 36;
  const auto rounds = [](int nodes, int per_leaf) {
    return make_plan(cluster(std::vector(nodes, 8), per_leaf), {}).size();
  };
  EXPECT_EQ(rounds(64, 64), kRounds);
  // Across three leaves or more, one duplex round stands for the two directions, and a ping-pong connects the partners
  // that nodes have for their lone transfers.
  for (const int per_leaf : {9, 16}) {
    EXPECT_LE(rounds(64, per_leaf), kRounds);
    EXPECT_LE(rounds(1024, per_leaf), rounds(64, per_leaf));
  }
  EXPECT_EQ(rounds(63, 64), kRounds + 19 + 2);  // The odd node's turn, by NCCL and by MPI.
}

TEST(Invariants, OnlyLoadAcrossThreeLeavesOrMoreIsDuplex) {
  for (const int leaves : {1, 2, 3, 4}) {
    const Inventory inventory = cluster(std::vector(4 * leaves, 2), 4);
    std::size_t duplex = 0;
    for (const Task& task : tasks_of(inventory, {})) {
      if (task.what.test != Family::net || !task.what.duplex) continue;
      EXPECT_EQ(task.what.load, Load::together);
      ++duplex;
    }
    EXPECT_EQ(duplex > 0, leaves >= 3) << leaves;
  }
}

}  // namespace
}  // namespace fabricvet::plan
