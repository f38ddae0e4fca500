#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>

#include "campaign/campaign.hpp"
#include "campaign/conductor.hpp"
#include "campaign/resume.hpp"
#include "campaign/sizing.hpp"
#include "measure/placement.hpp"
#include "model/error.hpp"
#include "unit/plan/clusters.hpp"

namespace fabricvet::campaign {
namespace {

using testing::HasSubstr;
using Kind = fabricvet::Test;

/// A cluster on which whatever joins two ranks that are `cut` times out.
class BrokenCluster : public Executor {
 public:
  explicit BrokenCluster(const Inventory& inventory) : layout(inventory) {}

  std::vector<Measurement> execute(const Round& round) override {
    rounds.push_back(round);
    std::vector<Measurement> rows;
    for (const Task& task : round.tasks) {
      const std::vector<int> members = layout.members(task);
      Measurement row{.task = task, .ranks = static_cast<int>(members.size()), .wrong_bytes = 0, .gbps = 50};
      for (const int a : members) {
        for (const int b : members) {
          if (cut(a, b)) row = {.task = task, .status = failure, .fault_rank = blamed, .reason = "planted"};
        }
      }
      rows.push_back(row);
    }
    timeouts += std::any_of(rows.begin(), rows.end(), broke_down) ? 1 : 0;
    return rows;
  }

  void inspect(Inventory& inventory) override {
    for (Rank& rank : inventory.ranks) rank.pcie_replays.after = rank.pcie_replays.before;
  }
  std::vector<Stall> take_stalls() override { return std::exchange(stalls, {}); }
  bool stop_requested() override { return rounds.size() >= stop_after; }

  void blackhole(int x, int y) {
    cut = [this, x, y](int a, int b) { return layout.node_of(a) == x && layout.node_of(b) == y; };
  }

  Layout layout;
  std::function<bool(int, int)> cut = [](int, int) { return false; };
  Status failure = Status::timeout;
  int blamed = -1;
  std::size_t stop_after = SIZE_MAX;
  std::vector<Stall> stalls;
  std::vector<Round> rounds;
  int timeouts = 0;  ///< Rounds that had one.
};

Verdict carry_out(Run& run, const plan::Request& request, Executor& executor) {
  return conduct(run, request, {}, executor, [&](const Progress&) { EXPECT_FALSE(run.complete); });
}

void expect_one_row_each(const Run& run) {
  std::multiset<Task> rows;
  for (const Measurement& row : run.measurements) rows.insert(row.task);
  EXPECT_TRUE(rows == std::multiset<Task>(run.plan.begin(), run.plan.end()));
  EXPECT_EQ(std::set<Task>(run.plan.begin(), run.plan.end()).size(), run.plan.size());
}

std::set<std::string> failed_nodes(const Verdict& verdict) {
  std::set<std::string> nodes;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::fail) nodes.insert(finding.nodes.begin(), finding.nodes.end());
  }
  return nodes;
}

/// Four nodes of two ranks without node1, which are numbered in turns.
Inventory survivors() {
  Inventory now = plan::cluster({2, 2, 2}, 16, true);
  now.nodes[0].name = "node3";
  now.nodes[1].name = "node0";
  return now;
}

Run run_that_lost_node1(const plan::Request& request) {
  Run run{.inventory = plan::cluster({2, 2, 2, 2})};
  run.plan = plan::tasks_of(run.inventory, request);
  run.losses = {{.rank = 2, .round = 0, .reason = "was killed"}};
  return run;
}

}  // namespace

TEST(Quarantine, ABlackholedPairCostsTwoTimeoutsAndNoOtherPair) {
  for (int other = 1; other < 4; ++other) {  // One of them is met while scouting.
    fabricvet::Run run{.inventory = plan::cluster({4, 4, 4, 4})};
    BrokenCluster cluster(run.inventory);
    cluster.blackhole(0, other);
    const Verdict verdict = carry_out(run, {}, cluster);
    EXPECT_LE(cluster.timeouts, 2);
    EXPECT_TRUE(run.complete);
    EXPECT_EQ(verdict.decision, Decision::fail);
    expect_one_row_each(run);
    for (const Measurement& row : run.measurements) {
      const Task& task = row.task;
      if (task.what.test == Kind::collective && task.what.scope != Scope::node) {
        EXPECT_THAT(row.reason, HasSubstr("between node0 and node" + std::to_string(other)));
      } else if (task.src < 0 || !(cluster.cut(task.src, task.dst) || cluster.cut(task.dst, task.src))) {
        EXPECT_EQ(row.status, Status::ok) << row.reason;
      }
    }
  }
}

TEST(Quarantine, APairThatIsCutMidRunIsNamedWhateverItCarriedBefore) {
  const plan::Request request{.tests = {Kind::net}, .all_node_pairs = true, .repeat = 2};
  for (const int per_leaf : {2, 4}) {
    const Inventory inventory = plan::cluster({2, 2, 2, 2}, per_leaf);
    for (std::size_t sound_rounds = 0; sound_rounds < plan::make_plan(inventory, request).size(); ++sound_rounds) {
      fabricvet::Run run{.inventory = inventory};
      BrokenCluster cluster(run.inventory);
      cluster.cut = [&](int a, int b) { return cluster.rounds.size() > sound_rounds && a / 2 == 1 && b / 2 == 3; };
      const Verdict verdict = carry_out(run, request, cluster);
      if (cluster.timeouts == 0) continue;
      EXPECT_THAT(failed_nodes(verdict), testing::ElementsAre("node1", "node3"))
          << per_leaf << " " << sound_rounds << ": " << verdict.findings.at(0).summary;
      EXPECT_THAT(verdict.exclude, testing::IsEmpty()) << per_leaf << " " << sound_rounds;
    }
  }
}

TEST(Quarantine, ADeadNicCostsTwoTimeoutsAndSparesTheOtherRail) {
  fabricvet::Run run{.inventory = plan::cluster({2, 2, 2, 2})};
  BrokenCluster cluster(run.inventory);
  cluster.cut = [](int a, int b) { return a == 3 && b / 2 != 1; };
  carry_out(run, {}, cluster);
  EXPECT_EQ(cluster.timeouts, 2);
  for (const Measurement& row : run.measurements) {
    const std::vector<int> members = cluster.layout.members(row.task);
    const bool uses_it = cluster.layout.crosses_nodes(row.task) && std::count(members.begin(), members.end(), 3) > 0;
    EXPECT_EQ(row.status != Status::ok, uses_it) << row.reason;
  }
}

TEST(Quarantine, AGpuThatFailsInsideNcclIsFoundAndItsPartnersAreSpared) {
  constexpr int kFailed = 1;
  /// From its first NCCL task of one test on, all that it has a part in fails, and the rest of a ring waits for it.
  struct Failing : BrokenCluster {
    using BrokenCluster::BrokenCluster;
    std::vector<Measurement> execute(const Round& round) override {
      const Case& what = round.tasks.front().what;
      if (what.test == from && what.engine == Engine::nccl && round.tasks.front().round >= 0 && !failed) {
        failed = true;
        cut = [](int a, int /*b*/) { return a == kFailed; };
      }
      std::vector<Measurement> rows = BrokenCluster::execute(round);
      if (what.test != Kind::p2p || what.engine != Engine::nccl || !failed) return rows;
      for (Measurement& row : rows) {
        if (row.status == Status::ok && layout.node_of(row.task.src) == 0) row = {row.task, Status::timeout};
      }
      return rows;
    }
    Kind from = Kind::p2p;
    bool failed = false;
  };
  for (const Kind from : {Kind::p2p, Kind::net, Kind::collective}) {
    SCOPED_TRACE(name_of(from));
    fabricvet::Run run{.inventory = plan::cluster({4, 4})};
    Failing cluster(run.inventory);
    cluster.from = from;
    cluster.failure = Status::error;
    cluster.blamed = kFailed;
    std::vector<std::tuple<PartKind, std::vector<std::string>, std::vector<int>>> blamed;
    for (const Finding& finding : carry_out(run, {}, cluster).findings) {
      if (finding.severity == Severity::fail) blamed.emplace_back(finding.part, finding.nodes, finding.gpus);
    }
    EXPECT_EQ(blamed, (decltype(blamed){{PartKind::gpu, {"node0"}, {kFailed}}}));
    expect_one_row_each(run);
    for (const Measurement& row : run.measurements) {
      if (row.status != Status::skipped) continue;
      EXPECT_EQ(row.reason, "node0 GPU 1 was set aside");
    }
    const Task of_others{.what = {.test = Kind::p2p, .engine = Engine::ce}, .src = 2, .dst = 3};
    EXPECT_EQ(Quarantine(run).why_skipped(of_others), "");
  }
}

TEST(Quarantine, ARankThatFailsByItselfIsRetiredAtOnce) {
  for (const auto& [status, blamed] : {std::pair(Status::timeout, -1), std::pair(Status::error, 1)}) {
    fabricvet::Run run{.inventory = plan::cluster({3, 3})};
    BrokenCluster cluster(run.inventory);
    cluster.cut = [](int a, int /*b*/) { return a == 1; };
    cluster.failure = status;
    cluster.blamed = blamed;
    carry_out(run, {}, cluster);
    EXPECT_EQ(cluster.timeouts, 1);
    const Quarantine rebuilt(run);
    const auto why = [&](Engine engine, int src, int dst) {
      return rebuilt.why_skipped({.what = {.test = Kind::p2p, .engine = engine}, .src = src, .dst = dst});
    };
    EXPECT_EQ(why(Engine::ce, 0, 1), "node0 GPU 1 was set aside");
    EXPECT_EQ(why(Engine::nccl, 0, 2), "node0 GPU 1 was set aside");
    EXPECT_EQ(why(Engine::ce, 0, 2), "");
    EXPECT_EQ(why(Engine::nccl, 3, 4), "");
  }
}

TEST(Quarantine, WrongBytesSetNothingAside) {
  fabricvet::Run run{.inventory = plan::cluster({2, 2})};
  BrokenCluster cluster(run.inventory);
  cluster.blackhole(0, 1);
  cluster.failure = Status::corrupt;
  cluster.blamed = 0;
  EXPECT_EQ(carry_out(run, {}, cluster).coverage.skipped, 0);
}

TEST(Quarantine, ASoundRankThatMeetsTwoBadOnesStaysIn) {
  const fabricvet::Run run{.inventory = plan::cluster({1, 1, 1, 1, 1})};
  Quarantine quarantine(run);
  const auto between = [](int src, int dst) {
    return Task{.what = {.test = Kind::net, .engine = Engine::mpi}, .src = src, .dst = dst};
  };
  for (const Task& task : {between(0, 2), between(0, 3), between(1, 2)}) {
    quarantine.learn({.task = task, .status = Status::error, .fault_rank = task.dst});
  }
  EXPECT_EQ(quarantine.why_skipped(between(4, 0)), "the NIC of node0 GPU 0 was set aside");
  EXPECT_TRUE(quarantine.explains(between(2, 1)));
  EXPECT_FALSE(quarantine.explains(between(2, 4)));
}

TEST(Narrowing, FindsThePairOfNodesBehindAHungCollective) {
  fabricvet::Run run{.inventory = plan::cluster({2, 2, 2, 2, 2, 2})};
  BrokenCluster cluster(run.inventory);
  cluster.blackhole(1, 4);
  const Verdict verdict = carry_out(run, {.tests = {Kind::collective}, .sizes = {kMiB}}, cluster);
  EXPECT_EQ(cluster.timeouts, 2);
  EXPECT_THAT(failed_nodes(verdict), testing::ElementsAre("node1", "node4"));
  expect_one_row_each(run);
}

TEST(Narrowing, FindsTheGpuBehindAHungCollectiveWithinTheMemorySetAside) {
  fabricvet::Run run{.inventory = plan::cluster({4, 4})};
  BrokenCluster cluster(run.inventory);
  cluster.cut = [](int a, int b) { return a == 6 && b != 6 && b >= 4; };
  const Sizing sizing = fit_memory(run.inventory, {.tests = {Kind::collective}, .sizes = {kMiB}});
  const Verdict verdict = carry_out(run, sizing.request, cluster);
  EXPECT_EQ(cluster.timeouts, 3);
  EXPECT_THAT(failed_nodes(verdict), testing::ElementsAre("node1"));
  EXPECT_THAT(verdict.findings.at(0).gpus, testing::ElementsAre(2));
  EXPECT_LE(measure::footprint(cluster.rounds, cluster.layout, sizing.window).device, sizing.footprint.device);
}

TEST(Conductor, GoesOnFromTheEarlierDurationAndBoundsTheStalls) {
  fabricvet::Run run{.duration_s = 100, .inventory = plan::cluster({1})};
  BrokenCluster cluster(run.inventory);
  cluster.stalls.assign(kMostStalls + 1, {.at_s = -4, .seconds = 2});
  Conductor conductor(run, {}, cluster);
  const std::vector<Measurement> rows = conductor.run({{{.src = 0, .dst = 0}}});
  EXPECT_GE(rows.at(0).elapsed_s, 100);
  ASSERT_EQ(run.stalls.size(), kMostStalls);
  EXPECT_DOUBLE_EQ(run.stalls[0].at_s, run.duration_s - 4);
  EXPECT_TRUE(run.plan.empty() && run.measurements.empty());
}

TEST(Resume, AfterAStopAtAnyRoundEveryPlannedTaskHasOneRow) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (std::size_t trial = 0; trial < 24; ++trial) {
    fabricvet::Run run{.inventory = plan::cluster({2, 2, 2})};
    BrokenCluster cluster(run.inventory);
    if (trial % 2 == 1) cluster.blackhole(0, 2);
    cluster.stop_after = trial < 2 ? trial : random() % 30;
    EXPECT_NE(carry_out(run, {}, cluster).decision, Decision::pass);
    EXPECT_FALSE(run.complete);
    EXPECT_EQ(cluster.rounds.size(), cluster.stop_after);
    cluster.stop_after = SIZE_MAX;
    carry_out(run, {}, cluster);
    EXPECT_TRUE(run.complete);
    EXPECT_EQ(cluster.timeouts, trial % 2) << "both rails fail in one round, and that is remembered";
    expect_one_row_each(run);
  }
}

TEST(Resume, RefusesAnotherJobAndNamesTheNodes) {
  fabricvet::Run run = run_that_lost_node1({});
  const auto refused = [&](const Inventory& now, const std::string& why) {
    EXPECT_THAT([&] { require_resumable(run, now); }, testing::ThrowsMessage<UsageError>(HasSubstr(why)));
  };
  EXPECT_NO_THROW(require_resumable(run, survivors()));
  EXPECT_NO_THROW(require_resumable(run, run.inventory));
  refused(plan::cluster({2, 2, 2}), "lacks node3");
  refused(plan::cluster({2, 2, 2, 2, 2}), "did not have node4");
  refused(plan::cluster({2, 2, 1, 2}), "GPUs on node2");
}

TEST(Resume, TheSurvivorsAreAllMeasuredWithoutTheLostNode) {
  const plan::Request request{.suite = Suite::quick};
  fabricvet::Run run = run_that_lost_node1(request);
  BrokenCluster cluster(survivors());
  const Footprint room = footprint_to_resume(run, survivors(), kMiB);
  ResumedExecutor resumed(run, survivors(), cluster);
  carry_out(run, request, resumed);
  expect_one_row_each(run);
  EXPECT_LE(measure::footprint(cluster.rounds, cluster.layout, kMiB).device, room.device);
  std::set<int> senders;
  std::set<int> world_sizes;
  for (const Measurement& row : run.measurements) {
    EXPECT_EQ(row.reason, row.status == Status::ok ? "" : "node node1 was lost");
    if (row.status == Status::ok && row.task.what.test == Kind::net) senders.insert(row.task.src);
    if (row.task.what.scope == Scope::world) world_sizes.insert(row.ranks);
  }
  EXPECT_THAT(senders, testing::ElementsAre(0, 1, 4, 5, 6, 7));
  EXPECT_THAT(world_sizes, testing::ElementsAre(6));
}

TEST(Resume, ARunLostDuringSetUpLearnsItsLinksFromTheNextJob) {
  fabricvet::Run run = run_that_lost_node1({});
  run.inventory.links.clear();
  Inventory now = survivors();
  now.links = {{2, 3, true}};
  now.ranks.at(2).model = "found later";
  refresh_inventory(run, now);
  const int earlier = RankMap(run, now).earlier_rank(2);
  ASSERT_NE(earlier, 2);
  EXPECT_EQ(run.inventory.ranks.at(earlier).model, "found later");
  EXPECT_EQ(run.inventory.nodes.at(run.inventory.ranks.at(earlier).node).name, now.nodes.at(now.ranks[2].node).name);
  ASSERT_EQ(run.inventory.links.size(), 1U);
  EXPECT_EQ(run.inventory.links.front().from, earlier);
}

TEST(Resume, AnswersInTheEarlierRanks) {
  fabricvet::Run run = run_that_lost_node1({});
  run.inventory.ranks[7].pcie_replays.before = 5;
  Inventory now = survivors();
  now.ranks[3].pcie_replays.before = 9;     // node3 GPU 1
  now.ranks[2].fault = "fell off the bus";  // node2 GPU 0
  BrokenCluster cluster(now);
  cluster.cut = [](int a, int /*b*/) { return a == 3; };
  cluster.blamed = 3;
  cluster.stalls = {{.src = 3, .dst = 1}};
  ResumedExecutor resumed(run, now, cluster);
  const Case gather{.test = Kind::collective, .op = Op::all_gather, .scope = Scope::rail, .bytes = 1024};
  const std::vector<Measurement> rows =
      resumed.execute({{{.src = 7, .dst = 7}, {.src = 4, .dst = 4}, {.what = gather, .group = 1}}});
  EXPECT_EQ(rows.at(0).fault_rank, 7);
  EXPECT_EQ(rows.at(1).status, Status::error);
  EXPECT_EQ(rows.at(1).fault_rank, 4);
  EXPECT_EQ(rows.at(2).task.what.bytes, 1024);
  EXPECT_EQ(cluster.rounds.at(0).tasks.at(1).what.bytes, 1008);
  const Stall stall = resumed.take_stalls().at(0);
  EXPECT_EQ(std::pair(stall.src, stall.dst), std::pair(7, 0));
  resumed.inspect(run.inventory);
  EXPECT_EQ(run.inventory.ranks[7].pcie_replays.rise(), 4);
  EXPECT_EQ(run.inventory.ranks[4].fault, "fell off the bus");
}

}  // namespace fabricvet::campaign
