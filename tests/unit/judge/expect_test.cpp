// What is found without a peer that does better, and what the verdict says it could have found.

#include "judge/expect/fabric.hpp"
#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

Record simulated(const sim::Cluster& cluster, const std::string& criteria = "", Suite suite = Suite::acceptance) {
  sim::Simulator simulator(cluster);
  Record run{.source = Source::simulated, .suite = suite, .inventory = simulator.inventory()};
  campaign::conduct(run, {.suite = suite, .backend = Source::cuda}, parse_criteria(criteria, "criteria"), simulator,
                    [](const campaign::Progress&) {});
  return run;
}

}  // namespace

TEST(LinksAlone, ShowWhatAllCollectivesOrAllLoadedRowsHaveLost) {
  for (const int nodes : {1, 2, 8}) {
    for (const double factor : {0.25, 0.4}) {
      for (const bool collectives : {true, false}) {
        Record run = accepted(nodes);
        for (Measurement& row : run.measurements) {
          const Case& what = row.task.what;
          if (collectives ? what.test == Family::collective : what.load == Load::together) slow_down(row, factor);
        }
        SCOPED_TRACE(testing::Message() << nodes << " nodes, " << factor << ", collectives: " << collectives);
        EXPECT_THAT(told(run), ElementsAre(testing::StartsWith(nodes > 1 ? "fail slow-cluster" : "fail slow-")));
        EXPECT_EQ(verdict_of(run).exclude.size(), nodes > 1 ? 0U : 1U);
      }
    }
  }
}

TEST(HealthyNodes, OfEveryTypePassAloneAndInPairs) {
  for (const sim::NodeType type : all_values<sim::NodeType>()) {
    for (const auto& [nodes, suite] :
         {std::pair(1, Suite::acceptance), {2, Suite::acceptance}, {2, Suite::quick}, {1, Suite::full}}) {
      const Record run = simulated({.node_type = type, .nodes = nodes}, "", suite);
      EXPECT_THAT(told(run), IsEmpty()) << name_of(type) << ", " << nodes << ", " << name_of(suite);
      EXPECT_EQ(verdict_of(run).decision, Decision::pass);
    }
  }
}

TEST(Limits, OneThatANarrowHostLinkBreaksSparesTheNic) {
  const std::string criteria = "limits: [{test: net, op: copy, engine: nccl, min_gbps: 40}]";
  const sim::Fault narrow{.part = sim::Site::pcie, .node = 1, .gpu = 3, .factor = 0.5, .visible = true};
  EXPECT_THAT(told(simulated({.nodes = 4, .faults = {narrow}}, criteria), criteria),
              ElementsAre("fail slow-pcie node0002 3"));
}

TEST(Limits, OneThatNoRepairWouldMeetIsNotPutOnASlowPart) {
  const Record run = simulated({.nodes = 4, .faults = {{.part = sim::Site::nic, .node = 0, .gpu = 3, .factor = 0.85}}});
  EXPECT_THAT(told(run, "limits: [{op: all_reduce, scope: world, min_bytes: 1G, min_busbw_gbps: 900}]"),
              testing::UnorderedElementsAre("fail slow-nic node0001 3", "fail slow-cluster"));
}

TEST(TwoLeaves, AUsualRatioOnlyWarnsUntilTheCriteriaStateAnother) {
  const Record run = simulated({.nodes = 8, .nodes_per_leaf = 4, .oversubscription = 4});
  EXPECT_THAT(told(run), ElementsAre("warn slow-switch"));
  EXPECT_THAT(told(run, "expect: {oversubscription: 4}"), IsEmpty());
  EXPECT_THAT(told(run, "expect: {oversubscription: 2}"), ElementsAre("fail slow-switch"));
  const sim::Fault uplink{.part = sim::Site::uplink, .leaf = 1, .factor = 0.4};
  EXPECT_THAT(told(simulated({.nodes = 8, .nodes_per_leaf = 4, .faults = {uplink}})), ElementsAre("fail slow-switch"));
}

TEST(Fabric, AWarningOfASpineDoesNotStandInForARatioThatIsNotMet) {
  const Record run = simulated({.nodes = 16, .nodes_per_leaf = 4, .oversubscription = 2});
  const Criteria criteria = parse_criteria("expect: {oversubscription: 1}", "criteria");
  const RunIndex index(run, criteria);
  const Readings of_peers = against_peers(index);
  for (const Severity severity : {Severity::warn, Severity::fail}) {
    Verdict verdict{.findings = {{.severity = severity, .code = "slow-spine"}}};
    FabricNorms(index, of_peers).report(verdict);
    EXPECT_EQ(verdict.findings.back().severity, Severity::fail);
    EXPECT_EQ(verdict.findings.back().code, severity == Severity::warn ? "oversubscribed" : "slow-spine");
  }
}

TEST(Tolerance, OfTheCriteriaHoldsOnTheCpuBackend) {
  Record run{.source = Source::cpu, .complete = true, .inventory = {.nodes = {{.name = "solo"}}}};
  const Case what{
      .test = Family::local, .op = Op::copy, .engine = Engine::cpu, .load = Load::alone, .bytes = 64 * kMiB};
  for (int rank = 0; rank < 8; ++rank) {
    run.inventory.ranks.push_back({.gpu = rank});
    for (int attempt = 0; attempt < 2; ++attempt) {
      const double gbps = rank == 5 ? 7.5 : 10;
      run.plan.push_back({.what = what, .attempt = attempt, .src = rank, .dst = rank});
      run.measurements.push_back({.task = run.plan.back(), .gbps = gbps, .time_us = 64 * kMiB / gbps / 1e3});
    }
  }
  EXPECT_THAT(told(run), IsEmpty());
  EXPECT_THAT(told(run, "tolerance: {warn: 10%, fail: 20%}"), ElementsAre("fail slow-host solo 5"));
  EXPECT_THAT(told(run, "tolerance: {warn: 20%, fail: 30%}"), ElementsAre("warn slow-host solo 5"));
}

TEST(Resolution, FollowsTheScatterAndWarnsOnlyWhenThatIsWide) {
  const auto of_nics = [](const Record& run) { return verdict_of(run).resolution.at(2).loss; };
  const Record even = simulated({.nodes = 8});
  EXPECT_THAT(of_nics(even), testing::AllOf(testing::Gt(0.1), testing::Lt(0.14)));
  EXPECT_THAT(told(even), IsEmpty());
  const Record uneven = simulated({.nodes = 8, .spread = 0.08});
  EXPECT_GT(verdict_of(uneven).resolution.at(0).loss, 0.2);
  EXPECT_THAT(told(uneven), Contains("warn coarse"));
  EXPECT_TRUE(std::isnan(of_nics(simulated({}))));
  const Record lone = one_gpu(50, {5, 16, 5, 16, 5, 16});
  EXPECT_GT(verdict_of(lone).resolution.at(0).loss, 0.3);
  EXPECT_THAT(told(lone), IsEmpty());
}

}  // namespace fabricvet::judge
