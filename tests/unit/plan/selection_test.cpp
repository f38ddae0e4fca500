#include <gmock/gmock.h>

#include <set>

#include "plan/axes.hpp"
#include "plan/catalogue.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::plan {
namespace {

using Family = fabricvet::Test;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

Inventory two_sockets(const std::vector<int>& ranks_per_node) {
  Inventory inventory = cluster(ranks_per_node);
  for (Node& node : inventory.nodes) node.memory_nodes = "0-1";
  for (Rank& rank : inventory.ranks) rank.cpu_count = 12;
  return inventory;
}

template <class Value>
bool can_be_typed(Value value) {
  if constexpr (Named<Value>) {
    return !name_of(value).empty();
  } else {
    return static_cast<int>(value) >= 0;
  }
}

/// Each round as "0>1 1>0".
std::vector<std::string> hops_of(const Inventory& inventory, const Request& request) {
  std::vector<std::string> rounds;
  for (const Round& round : make_plan(inventory, request)) {
    std::string& text = rounds.emplace_back();
    for (const Task& task : round.tasks)
      text += (text.empty() ? "" : " ") + std::to_string(task.src) + ">" + std::to_string(task.dst);
  }
  return rounds;
}

TEST(EveryValue, IsInTheFullSuiteAndCanBeSelectedInAnySuite) {
  for (const Source backend : {Source::cuda, Source::cpu}) {
    Inventory inventory = with_ports(two_sockets({2, 2, 2, 2}));
    for (Rank& rank : inventory.ranks) rank.domain.uuid = backend == Source::cuda ? "rack" : "";
    const std::vector<Task> full = tasks_of(inventory, {.suite = Suite::full, .backend = backend});
    for (const Family test : all_values<Family>()) {
      const std::vector<Case> cases = catalogue(test, backend, {1, 12}, {kNearNuma, 0, 1});
      each_axis([&](const char* option, auto list, auto member) {
        std::set<std::remove_cvref_t<decltype(Case{}.*member)>> seen;
        for (const Case& what : cases) {
          if (!seen.insert(what.*member).second || !can_be_typed(what.*member)) continue;
          SCOPED_TRACE(describe(what) + " --" + option);
          const auto has_it = [&](const Task& task) { return task.what.*member == what.*member; };
          EXPECT_TRUE(std::any_of(full.begin(), full.end(),
                                  [&](const Task& task) { return task.what.test == test && has_it(task); }));
          for (const Suite suite : {Suite::quick, Suite::acceptance, Suite::compare}) {
            Request request{.suite = suite, .backend = backend};
            (request.only.*list).push_back(what.*member);
            const std::vector<Task> tasks = tasks_of(inventory, request);
            EXPECT_TRUE(std::any_of(tasks.begin(), tasks.end(), has_it));
            EXPECT_TRUE(std::all_of(tasks.begin(), tasks.end(), [&](const Task& task) {
              return has_it(task) || task.what.load == Load::background ||
                     request.only.loads == std::vector{Load::congested} ||
                     (!request.only.threads.empty() && task.what.threads < 0);
            }));
          }
        }
      });
    }
  }
}

TEST(Selection, FlagsAtZeroKeepTheCasesWithoutThem) {
  const Inventory inventory = cluster({2, 2});
  EXPECT_EQ(tasks_of(inventory, {.only = {.duplex = {0}, .in_place = {0}, .graph = {0}, .numas = {kNearNuma}}}),
            tasks_of(inventory, {}));
  EXPECT_THAT(cases_of(cluster({1}), {.tests = {Family::host, Family::local, Family::latency},
                                      .only = {.ops = {Op::h2d, Op::d2h, Op::copy, Op::chase},
                                               .engines = {Engine::ce, Engine::sm},
                                               .duplex = {0, 1}}}),
              IsSupersetOf({"host h2d ce", "host d2h sm duplex", "local ce", "latency chase sm pinned"}));
}

TEST(Selection, StagingUsesEachNumaNodeAndTheCpusOfThePoorestRank) {
  Inventory inventory = two_sockets({2});
  inventory.ranks[1].cpu_count = 6;
  EXPECT_THAT(
      cases_of(inventory, {.only = {.ops = {Op::memcpy}}}),
      ElementsAre("staging memcpy cpu pageable 1 thread NUMA 0", "staging memcpy cpu pageable 6 threads NUMA 0",
                  "staging memcpy cpu pageable 1 thread NUMA 1", "staging memcpy cpu pageable 6 threads NUMA 1"));
  EXPECT_THAT(cases_of(cluster({1}), {.tests = {Family::staging}}), Contains("staging h2d ce staged 1 thread"));
}

TEST(Selection, LoadsHaveTheirShapes) {
  const auto p2p = [](Load load, int duplex, const std::vector<GpuPair>& pairs = {}) {
    return hops_of(
        cluster({3}),
        {.suite = Suite::quick, .tests = {Family::p2p}, .only = {.loads = {load}, .duplex = {duplex}}, .pairs = pairs});
  };
  EXPECT_THAT(p2p(Load::fan_in, 0), ElementsAre("2>0 1>0", "0>1 2>1", "1>2 0>2"));
  EXPECT_THAT(p2p(Load::fan_out, 0), ElementsAre("0>1 0>2", "1>2 1>0", "2>0 2>1"));
  EXPECT_THAT(p2p(Load::alone, 1), ElementsAre("0>1 1>0", "2>0 0>2", "1>2 2>1"));
  EXPECT_THAT(p2p(Load::alone, 0, {{2, 1}}), ElementsAre("2>1"));
  EXPECT_THAT(p2p(Load::alone, 1, {{2, 1}}), ElementsAre("1>2 2>1"));
  EXPECT_THAT(hops_of(cluster({3}), {.suite = Suite::quick, .only = {.ops = {Op::h2d}, .loads = {Load::pair}}}),
              ElementsAre("0>0 1>1", "0>0 2>2", "1>1 2>2"));
  EXPECT_THAT(hops_of(cluster({3}), {.suite = Suite::quick, .gpus = {1}}), ElementsAre("1>1", "1>1"));
}

TEST(Selection, OfWhatNoNodeHasIsRefused) {
  EXPECT_THAT(refusal(cluster({2}), {.gpus = {2}}), HasSubstr("use GPU 0, 1"));
  EXPECT_THAT(refusal(cluster({2}), {.pairs = {{0, 2}}}), HasSubstr("--pair 0:2"));
  EXPECT_THAT(refusal(two_sockets({2}), {.only = {.numas = {2}}}), HasSubstr("near, each, 0, 1"));
  EXPECT_THAT(refusal(cluster({2}), {.only = {.scopes = {Scope::rail}}}), HasSubstr("two nodes"));
  EXPECT_THAT(refusal(cluster(std::vector(256, 8)), {.repeat = 1000}), HasSubstr("20 million"));
}

TEST(Suites, CompareTakesTurnsOnTheSamePairsAndSizes) {
  for (const bool share_gpu : {false, true}) {
    const auto rounds =
        make_plan(cluster({8}), {.suite = Suite::compare, .share_gpu = share_gpu, .tests = {Family::p2p}});
    ASSERT_EQ(rounds.size() % 3, 0U);
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      const Task& first = rounds[i - i % 3].tasks.front();
      const Task& task = rounds[i].tasks.front();
      ASSERT_EQ(task.what.engine, (std::vector{Engine::ce, Engine::sm, Engine::nccl}[i % 3]));
      ASSERT_TRUE(task.src == first.src && task.dst == first.dst && task.what.bytes == first.what.bytes &&
                  task.what.duplex == first.what.duplex);
    }
  }
  EXPECT_THAT(cases_of(cluster({1}), {.suite = Suite::compare}), IsSupersetOf({"host h2d ce", "host h2d sm"}));
}

TEST(Skips, NameWhatTheHardwareOrLibraryLacks) {
  Inventory inventory = cluster({2});
  const Task read{
      .what = {.test = Family::p2p, .engine = Engine::tma, .initiator = Initiator::dst}, .src = 0, .dst = 1};
  EXPECT_EQ(why_skipped(inventory, Source::cuda, read), "");
  inventory.ranks[1].compute_capability = 80;
  EXPECT_THAT(why_skipped(inventory, Source::cuda, read), HasSubstr("9.0"));
  inventory.links[1].peer_access = false;
  for (const Task& task : tasks_of(inventory, {.only = {.ops = {Op::chase}}})) {
    EXPECT_EQ(why_skipped(inventory, Source::cuda, task).empty(), task.src >= task.dst);
  }
  const Request odd{
      .backend = Source::cpu,
      .only = {.dtypes = {DataType::half, DataType::int8}, .redops = {RedOp::avg, RedOp::max}, .graph = {0, 1}}};
  for (const Task& task : tasks_of(inventory, odd)) {
    EXPECT_EQ(why_skipped(inventory, Source::cpu, task).empty(), describe(task.what).ends_with("int8 max"));
  }
  for (const Task& task : tasks_of(inventory, {.only = {.in_place = {1}}})) {
    EXPECT_EQ(why_skipped(inventory, Source::cuda, task).empty(), task.what.op != Op::alltoall);
  }
}

}  // namespace
}  // namespace fabricvet::plan
