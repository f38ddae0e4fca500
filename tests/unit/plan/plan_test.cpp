#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "plan/estimate.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

using Family = fabricvet::Test;
using testing::ElementsAre;
using testing::HasSubstr;

std::set<std::int64_t> sizes_of(const Request& request, std::string_view name) {
  std::set<std::int64_t> sizes;
  for (const Task& task : tasks_of(cluster({2, 2, 2, 2}), request)) {
    if (describe(task.what).starts_with(name) && !is_latency(task.what)) sizes.insert(task.what.bytes);
  }
  return sizes;
}

TEST(Suites, AnAlltoallIsBoundedUnlessItIsAskedFor) {
  for (const auto& [nodes, gpus] : {std::pair(16, 8), {17, 8}, {200, 4}, {300, 1}}) {
    const Inventory inventory = cluster(std::vector(nodes, gpus));
    const Layout layout(inventory);
    const auto ranks_in_world = [&](const Request& request) {
      std::multiset<int> ranks;
      std::size_t largest = 0;
      for (const Task& task : tasks_of(inventory, request)) {
        if (task.what.op != Op::alltoall) continue;
        const std::vector<int> members = layout.members(task);
        largest = std::max(largest, members.size());
        if (task.what.scope == Scope::world) ranks.insert(members.begin(), members.end());
      }
      EXPECT_EQ(std::ssize(ranks), layout.ranks());
      EXPECT_EQ(std::ssize(std::set(ranks.begin(), ranks.end())), layout.ranks());
      return static_cast<int>(largest);
    };
    EXPECT_LE(ranks_in_world({.sizes = {kMiB}}), 128);
    EXPECT_EQ(ranks_in_world({.sizes = {kMiB}, .only = {.ops = {Op::alltoall}}}), layout.ranks());
  }
}

TEST(Suites, AnAlltoallThatWouldRunOutOfFilesIsSkippedWithAGap) {
  Inventory inventory = cluster(std::vector(16, 8));
  const auto reason = [&](const char* nccl, std::int64_t open_files) {
    for (Node& node : inventory.nodes) std::tie(node.nccl, node.open_files) = std::pair(nccl, open_files);
    const Case what{.test = Family::collective, .op = Op::alltoall, .engine = Engine::nccl, .scope = Scope::world};
    return why_skipped(inventory, Source::cuda, {.what = what, .group = 0});
  };
  EXPECT_EQ(reason("2.28.3", 1024), "");
  EXPECT_THAT(reason("2.9.9", 1024), testing::AllOf(testing::StartsWith(kNotTested), HasSubstr("1336 open files")));
  EXPECT_THAT(reason("2.27.7", 1024), HasSubstr("1336 open files"));
  EXPECT_EQ(reason("2.27.7", 4096), "");
  EXPECT_EQ(reason("2.27.7", -1), "");
}

TEST(Suites, TheComparisonEndsWhereNcclUsesAllItsChannels) {
  EXPECT_EQ(*sizes_of({.suite = Suite::compare}, "p2p").rbegin(), kGiB);
}

TEST(Suites, QuickTouchesEachKindOfLink) {
  const Request quick{.suite = Suite::quick};
  EXPECT_THAT(cases_of(cluster({1}), quick),
              ElementsAre("host h2d ce", "host d2h ce", "local ce", "collective all_reduce nccl node"));
  EXPECT_THAT(cases_of(cluster({1, 1}), quick),
              ElementsAre("host h2d ce", "host d2h ce", "net nccl", "collective all_reduce nccl world"));
  EXPECT_THAT(cases_of(cluster({8, 8}), quick),
              ElementsAre("host h2d ce", "host d2h ce", "p2p ce write together", "net nccl together",
                          "collective all_reduce nccl node", "collective all_reduce nccl world"));
  EXPECT_THAT(cases_of(cluster({2, 2}), {.suite = Suite::quick, .backend = Source::cpu}),
              ElementsAre("host h2d cpu", "host d2h cpu", "p2p cpu write", "net mpi together",
                          "collective all_reduce mpi node", "collective all_reduce mpi world"));
  EXPECT_THAT(cases_of(cluster({2}), {.suite = Suite::quick, .tests = {Family::local}}), ElementsAre("local ce"));
}

TEST(Suites, NamingATestWidensIt) {
  EXPECT_THAT(cases_of(cluster({2}), {.tests = {Family::p2p}}),
              ElementsAre("p2p ce write", "p2p ce read", "p2p sm write", "p2p sm read"));
  EXPECT_THAT(cases_of(cluster({2, 2}), {.tests = {Family::net}}),
              ElementsAre("net nccl together", "net nccl", "net mpi pinned together", "net mpi pinned"));
  EXPECT_EQ(cases_of(cluster({2, 2}), {.tests = {Family::collective}}).size(), 3U * 9);
}

TEST(Selection, ReplacesTheSuitesValuesAndLeavesOutOtherTests) {
  const Inventory two = cluster({2, 2});
  EXPECT_THAT(cases_of(two, {.only = {.initiators = {Initiator::dst}}}),
              ElementsAre("p2p ce read", "p2p sm read together", "latency chase sm read"));
  EXPECT_THAT(cases_of(two, {.only = {.engines = {Engine::sm, Engine::mpi}, .loads = {Load::together}}}),
              ElementsAre("host h2d sm together", "host d2h sm together", "p2p sm write together",
                          "latency copy sm write together", "net mpi pinned together"));
  EXPECT_THAT(cases_of(cluster({2}), {.only = {.ops = {Op::h2d, Op::gather}, .scopes = {Scope::world}}}),
              ElementsAre("collective gather nccl world"));
}

TEST(Selection, OfNothingIsRefusedWithTheReason) {
  EXPECT_THAT(refusal(cluster({1}), {.tests = {Family::p2p}}), HasSubstr("two ranks on one node"));
  EXPECT_THAT(refusal(cluster({4}), {.tests = {Family::net}}), HasSubstr("two nodes"));
  EXPECT_THAT(refusal(cluster({1, 1}), {.only = {.loads = {Load::together}}}), HasSubstr("'together' needs"));
  EXPECT_THAT(refusal(cluster({2}), {.backend = Source::cpu, .only = {.engines = {Engine::ce}}}),
              HasSubstr("cpu backend: no test has a case with that --engine"));
}

TEST(Sizes, DefaultsFitTheBackendAndTheMemory) {
  EXPECT_THAT(sizes_of({}, "host"), ElementsAre(256 * kMiB));
  EXPECT_THAT(sizes_of({}, "local"), ElementsAre(512 * kMiB));
  EXPECT_THAT(sizes_of({}, "net mpi"), ElementsAre(64 * kMiB));
  EXPECT_THAT(sizes_of({}, "collective"), ElementsAre(64 * kKiB, kMiB, 16 * kMiB, kGiB));
  EXPECT_THAT(sizes_of({.backend = Source::cpu}, ""), ElementsAre(64 * kKiB, kMiB, 8 * kMiB, 32 * kMiB));
  EXPECT_THAT(sizes_of({.share_gpu = true}, ""), ElementsAre(64 * kKiB, kMiB, 16 * kMiB));
  EXPECT_THAT(sizes_of({.largest_default = 8 * kMiB}, ""), ElementsAre(64 * kKiB, kMiB, 8 * kMiB));
}

TEST(Sizes, ASlowNetworkShrinksOnlyWhatCrossesIt) {
  const Request slow{.backend = Source::cpu, .net_gbps = 0.0119};
  EXPECT_THAT(sizes_of(slow, "net"), ElementsAre(kMiB));
  EXPECT_THAT(sizes_of(slow, "net mpi together"), ElementsAre(kMiB));
  EXPECT_THAT(sizes_of(slow, "collective alltoall mpi world"), ElementsAre(64 * kKiB, 512 * kKiB));
  EXPECT_THAT(sizes_of(slow, "collective alltoall mpi node"), ElementsAre(64 * kKiB, kMiB, 8 * kMiB));
  EXPECT_THAT(sizes_of({.net_gbps = 48}, "net nccl"), ElementsAre(256 * kMiB));
}

TEST(Sizes, TheUsersAreKept) {
  const Request request{.share_gpu = true, .sizes = {1, 3, 5 * kGiB}, .largest_default = kMiB, .net_gbps = 0.01};
  EXPECT_THAT(sizes_of(request, "net"), ElementsAre(1, 3, 5 * kGiB));
  EXPECT_THAT(sizes_of(request, "collective all_reduce"), ElementsAre(4, 5 * kGiB));
}

TEST(Scouting, RunsOnlyWhereItCanChangeASize) {
  const Inventory four = cluster({2, 2, 2, 2});
  EXPECT_TRUE(scouting_rounds(cluster({8}), {}).empty());
  EXPECT_TRUE(scouting_rounds(four, {.sizes = {kMiB}}).empty());
  EXPECT_TRUE(scouting_rounds(four, {.only = {.scopes = {Scope::node}}}).empty());
  const auto rounds = scouting_rounds(four, {.backend = Source::cpu, .tests = {Family::collective}});
  ASSERT_EQ(rounds.size(), 1U);
  const Case what{.test = Family::net, .engine = Engine::mpi, .load = Load::alone, .bytes = kMiB};
  EXPECT_THAT(rounds[0].tasks,
              ElementsAre(Task{.what = what, .src = 0, .dst = 2}, Task{.what = what, .src = 4, .dst = 6}));
}

TEST(Scouting, TakesTheMedianOfGoodRows) {
  Request scouted;
  learn_from_scouting({{.gbps = 1},
                       {.gbps = 9},
                       {.gbps = 2},
                       {.status = Status::corrupt, .gbps = 50},
                       {.task = {.what = {.engine = Engine::verbs}}, .gbps = 7}},
                      scouted);
  EXPECT_EQ(scouted.net_gbps, 2);
  EXPECT_EQ(scouted.verbs_gbps, 7);
  learn_from_scouting({{.status = Status::timeout}}, scouted);
  EXPECT_TRUE(std::isnan(scouted.net_gbps));
}

TEST(Skips, WithoutPeerAccessCopyEnginesStageAndKernelsAreSkipped) {
  Inventory inventory = cluster({2});
  inventory.links[0].peer_access = false;  // From rank 0 to rank 1.
  std::vector<std::string> seen;
  for (const Task& task : tasks_of(inventory, {.tests = {Family::p2p}})) {
    const bool skipped = !why_skipped(inventory, Source::cuda, task).empty();
    seen.push_back(describe(task.what) + " from " + std::to_string(task.src) + (skipped ? " skipped" : ""));
  }
  EXPECT_THAT(seen, ElementsAre("p2p ce write staged from 0", "p2p ce write from 1", "p2p ce read from 0",
                                "p2p sm write from 0 skipped", "p2p sm write from 1", "p2p sm read from 0",
                                "p2p sm read from 1 skipped"));
  const auto reads = tasks_of(inventory, {.only = {.initiators = {Initiator::dst}}});
  EXPECT_THAT(why_skipped(inventory, Source::cuda, reads.at(1)), HasSubstr("no peer access"));
}

TEST(Skips, AGpuThatCannotBeUsedIsNotTakenForOneWithoutPeerAccess) {
  Inventory inventory = cluster({2});
  const std::vector<Task> usual = tasks_of(inventory, {.tests = {Family::p2p}});
  inventory.ranks[1].fault = "fell off the bus";
  for (PeerLink& link : inventory.links) link.peer_access = false;
  EXPECT_TRUE(tasks_of(inventory, {.tests = {Family::p2p}}) == usual);
}

TEST(Skips, MigRulesOutThePairAndNcclTasksThatTouchIt) {
  for (const bool in_turns : {false, true}) {
    for (int mig = 0; mig < 9; ++mig) {
      Inventory inventory = cluster({3, 1, 2, 3}, 16, in_turns);
      inventory.ranks[mig].mig = true;
      const Layout layout(inventory);
      for (const Task& task : tasks_of(inventory, {})) {
        const auto members = layout.members(task);
        const bool ruled_out =
            (task.what.test == Family::p2p || task.what.test == Family::latency || task.what.engine == Engine::nccl) &&
            std::find(members.begin(), members.end(), mig) != members.end();
        ASSERT_EQ(!why_skipped(inventory, Source::cuda, task).empty(), ruled_out) << describe(task.what);
      }
    }
  }
}

TEST(Estimate, HasAFloorAndFollowsTheSlowestTask) {
  const auto transfer = [](std::int64_t bytes) {
    return Task{.what = {.test = Family::net, .engine = Engine::mpi, .bytes = bytes}, .src = 0, .dst = 1};
  };
  const std::vector<RoundTime> times = estimate(
      cluster({1, 1}), {.net_gbps = 0.01}, {{{transfer(8)}}, {{transfer(64)}}, {{transfer(8), transfer(10'000'000)}}});
  EXPECT_EQ(times[0].total_s(), times[1].total_s());
  EXPECT_GT(times[0].sampling_s, 0);
  EXPECT_NEAR(times[2].sampling_s, 3, 1e-9);  // The fewest samples, of a second each.
}

TEST(Estimate, ChargesForACommunicatorOnlyWhenItsMembersChange) {
  const auto pair = [](int src, int dst, Family test = Family::net) {
    return Round{{Task{.what = {.test = test, .engine = Engine::nccl, .bytes = kMiB}, .src = src, .dst = dst}}};
  };
  const std::vector rounds{pair(0, 2), pair(2, 0), pair(0, 1, Family::p2p), pair(0, 2), pair(2, 4), pair(0, 2)};
  std::vector<bool> connected;
  for (const RoundTime& time : estimate(cluster({2, 2, 2}), {}, rounds)) {
    connected.push_back(time.connected);
    EXPECT_EQ(time.connecting_s > 0.1, time.connected);
  }
  EXPECT_THAT(connected, ElementsAre(true, false, true, false, true, true));
}

TEST(Estimate, OfTheAcceptanceSuiteIsFiveMinutesAtMost) {
  for (const int nodes : {1, 2, 3, 17, 64, 256}) {
    const Inventory inventory = with_ports(cluster(std::vector(nodes, 8)));
    double seconds = estimated_start_up_s(inventory, {}, false);
    for (const RoundTime& time : estimate(inventory, {}, make_plan(inventory, {}))) seconds += time.total_s();
    EXPECT_LE(seconds, 300) << nodes;
  }
}

}  // namespace
}  // namespace fabricvet::plan
