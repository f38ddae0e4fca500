#include <random>

#include "unit/judge/runs.hpp"

namespace fabricvet::judge {
namespace {

using Rate = std::function<double(int, int)>;

constexpr const char* kModule = "NVIDIA A100-SXM4-80GB";
constexpr const char* kCard = "NVIDIA A100 80GB PCIe";
constexpr Case kWrite{.test = Family::p2p,
                      .initiator = Initiator::src,
                      .route = Route::direct,
                      .load = Load::alone,
                      .tool = Tool::p2p_sample,
                      .bytes = -1};

/// Nodes "n0", "n1" and so on, each with one log.
Record fleet(int nodes, int gpus, const char* model) {
  Record run{.source = Source::imported, .complete = true, .narrowed = true};
  for (int node = 0; node < nodes; ++node) {
    run.inventory.nodes.push_back({.name = "n" + std::to_string(node)});
    run.logs.push_back({.file = "log.txt", .tool = Tool::p2p_sample, .node = node});
    for (int gpu = 0; gpu < gpus; ++gpu) run.inventory.ranks.push_back({.node = node, .gpu = gpu, .model = model});
  }
  return run;
}

void add_matrix(Record& run, int log, const Rate& rate, const Case& what = kWrite) {
  const std::vector<int> ranks = Layout(run.inventory).on_node(run.logs[log].node);
  for (const int src : ranks) {
    for (const int dst : ranks) {
      if (src != dst)
        run.measurements.push_back({.task = {what, log, 0, src, dst}, .gbps = rate(src - ranks[0], dst - ranks[0])});
    }
  }
}

Record machine(int gpus, const char* model, const Rate& rate, const Case& what = kWrite) {
  Record run = fleet(1, gpus, model);
  add_matrix(run, 0, rate, what);
  return run;
}

/// Bridged pairs, PCIe switches of four, and two sockets.
double three_tiers(int a, int b) { return a / 2 == b / 2 ? 270 : a / 4 == b / 4 ? 25 : 17; }

Rate but_pair(const Rate& rate, int one, int other, double gbps) {
  return [=](int a, int b) { return std::minmax(a, b) == std::minmax(one, other) ? gbps : rate(a, b); };
}

Rate even(double gbps) {
  return [=](int, int) { return gbps; };
}

void add_job(Record& run, const std::vector<int>& nodes, double busbw) {
  const int group = run.inventory.members.empty() ? 0 : run.inventory.members.back().group + 1;
  for (const int node : nodes) run.inventory.members.push_back({group, node});
  const Case what{.test = Family::collective,
                  .op = Op::all_reduce,
                  .engine = Engine::nccl,
                  .scope = Scope::world,
                  .tool = Tool::nccl_tests,
                  .bytes = kGiB};
  run.measurements.push_back({.task = {what, static_cast<int>(run.logs.size()), 0, -1, -1, group},
                              .ranks = 16,
                              .gbps = busbw / 2,
                              .busbw_gbps = busbw,
                              .time_us = 2e6 / busbw});
  run.logs.push_back({.tool = Tool::nccl_tests, .group = group});
}

}  // namespace

TEST(HiddenTopology, TiersThatEveryGpuHasAreDesign) {
  EXPECT_THAT(told(machine(8, kCard, three_tiers)), IsEmpty());
  EXPECT_EQ(verdict_of(machine(8, kCard, three_tiers)).coverage.unjudged, 0);
}

TEST(HiddenTopology, TiersThatOnlySomeHaveAreNoSuspects) {
  EXPECT_THAT(told(machine(3, kCard, three_tiers)), IsEmpty());
  EXPECT_THAT(told(machine(4, kCard, but_pair(even(24), 0, 1, 270))), IsEmpty()) << "one bridge among four cards";
  const Rate mesh = [](int a, int b) { return a + b == 3 ? 9.0 : a + b == 2 ? 23.0 : 46.0; };
  EXPECT_THAT(told(machine(4, "", mesh)), IsEmpty());
  const Rate lopsided = [&](int a, int b) { return a == 2 && b == 3 ? 35 : mesh(a, b); };
  EXPECT_THAT(told(machine(4, "", lopsided)), ElementsAre("warn slow-pair n0 n0 2 3"));
}

TEST(HiddenTopology, ADeadBridgeIsNamedThoughItsPairLooksLikeOthers) {
  EXPECT_THAT(told(machine(8, kCard, but_pair(three_tiers, 4, 5, 25))), ElementsAre("warn slow-pair n0 n0 4 5"));
}

TEST(HiddenTopology, APairThatDropsBelowEveryTierIsNamedAlone) {
  for (const int other : {1, 2, 6}) {
    EXPECT_THAT(told(machine(8, kCard, but_pair(three_tiers, 0, other, 8))),
                ElementsAre("warn slow-pair n0 n0 0 " + std::to_string(other)));
  }
}

TEST(HiddenTopology, AGpuThatIsSlowInEveryTierTakesNoOtherWithIt) {
  for (const double factor : {0.8, 0.5}) {
    for (const bool both_ways : {false, true}) {
      const Rate rate = [=](int a, int b) {
        return three_tiers(a, b) * (a == 3 || (both_ways && b == 3) ? factor : 1);
      };
      EXPECT_THAT(told(machine(8, "", rate)), ElementsAre(testing::EndsWith(" n0 3"))) << factor << both_ways;
    }
  }
}

TEST(HiddenTopology, ALopsidedPatternIsDesignButScatterIsNot) {
  EXPECT_THAT(told(machine(8, kCard, [](int a, int b) { return a < 4 && b >= 4 ? 14 : three_tiers(a, b); })),
              IsEmpty());
  const Rate scatter = [](int a, int b) { return b == a + 2 && a % 4 < 2 ? 13.0 + a * 1.7 : three_tiers(a, b); };
  EXPECT_THAT(told(machine(8, kCard, scatter)), Contains("warn slow-pair n0 n0 0 2"));
}

TEST(Imports, ABridgeIsHeldAgainstItsModel) {
  EXPECT_THAT(told(machine(4, kCard, but_pair(three_tiers, 2, 3, 180))), ElementsAre("warn slow-pair n0 n0 2 3"));
  EXPECT_THAT(told(machine(4, "NVIDIA H200 NVL", even(130))), IsEmpty()) << "a bridge for four";
}

TEST(HiddenTopology, OneSlowPairAmongFourAndOneWayOfTwo) {
  EXPECT_THAT(told(machine(4, kCard, but_pair(even(24), 1, 3, 15))), ElementsAre("warn slow-pair n0 n0 1 3"));
  EXPECT_THAT(told(machine(2, kCard, [](int a, int) { return a == 1 ? 15 : 24; })),
              ElementsAre("warn slow-pair n0 n0 1 0"));
}

TEST(HiddenTopology, AnyOneSlowGpuIsNamedAloneAndNoiseNever) {
  std::mt19937 random(7);
  std::normal_distribution<double> noise(1, 0.008);
  for (int trial = 0; trial < 60; ++trial) {
    const int gpus = trial % 2 == 0 ? 8 : 4;
    const int slow = static_cast<int>(random() % gpus);
    const Rate design = trial % 3 == 0 ? Rate(three_tiers) : even(25);
    const Rate healthy = [&](int a, int b) { return design(a, b) * noise(random); };
    EXPECT_THAT(told(machine(gpus, kCard, healthy)), IsEmpty()) << trial;
    const Rate narrow = [&](int a, int b) {
      return (a == slow || b == slow) && design(a, b) < 100 ? 11 * noise(random) : healthy(a, b);
    };
    // Among four bridged cards, the two on the other bridge have one slow pair of two, which is no pattern.
    if (gpus == 4 && trial % 3 == 0) continue;
    EXPECT_THAT(told(machine(gpus, kCard, narrow)), ElementsAre("warn slow-pcie n0 " + std::to_string(slow))) << trial;
  }
}

TEST(HiddenTopology, ALiveRunIsJudgedByTheSameRules) {
  const auto live = [](const Rate& rate, int gpus) {
    Case what = kWrite;
    what.tool = Tool::none;
    what.bytes = 256 * kMiB;
    Record run = machine(gpus, kCard, rate, what);
    run.source = Source::cuda;
    run.logs.clear();
    for (Measurement& row : run.measurements) {
      row.time_us = 256 * kMiB / row.gbps / 1e3;
      run.plan.push_back(row.task);
    }
    return told(run);
  };
  EXPECT_THAT(live(three_tiers, 8), IsEmpty());
  EXPECT_THAT(live(three_tiers, 3), IsEmpty());
  EXPECT_THAT(live(but_pair(three_tiers, 6, 7, 25), 8), ElementsAre("fail slow-pair n0 n0 6 7"));
}

TEST(Imports, OnlyWhatDesignCannotExplainFails) {
  const Rate weak = [](int a, int b) { return a == 2 || b == 2 ? 120 : 272; };
  Record run = machine(8, kModule, weak);
  EXPECT_THAT(told(run), ElementsAre("fail slow-nvlink n0 2"));
  EXPECT_THAT(verdict_of(run).findings.front().action, HasSubstr("To confirm"));
  EXPECT_THAT(told(machine(8, "", weak)), ElementsAre("warn slow-nvlink n0 2"));

  run.logs.push_back(run.logs.front());
  add_matrix(run, 1, even(272));
  EXPECT_EQ(verdict_of(run).decision, Decision::pass) << "another run shows it healthy";
  EXPECT_THAT(told(run), ElementsAre("warn slow-nvlink n0 2"));
}

TEST(Imports, AFleetIsComparedByPosition) {
  Record run = fleet(4, 3, kCard);
  for (int node = 0; node < 4; ++node) add_matrix(run, node, node == 2 ? even(25) : Rate(three_tiers));
  EXPECT_THAT(told(run), ElementsAre("fail slow-pair n2 n2 0 1"));
}

TEST(Imports, OfTwoNodesTheOneThatIsSlowThroughoutIsNamed) {
  Record run = fleet(2, 8, "");
  add_matrix(run, 0, three_tiers);
  add_matrix(run, 1, [](int a, int b) { return three_tiers(a, b) / 2; });
  EXPECT_THAT(told(run), ElementsAre(testing::EndsWith(" n1 0 1 2 3 4 5 6 7")));
}

TEST(Imports, AMachineAmongUnlikeOnesIsStillHeldAgainstItself) {
  Record run = fleet(3, 4, kCard);
  for (int rank = 0; rank < 4; ++rank) run.inventory.ranks[rank].model = "NVIDIA L40S";
  for (int node = 0; node < 3; ++node) add_matrix(run, node, node == 0 ? but_pair(even(24), 0, 2, 12) : even(24));
  EXPECT_THAT(told(run), ElementsAre("warn slow-pair n0 n0 0 2"));
}

TEST(Imports, TwoLevelsInADuplexTableAreNoFault) {
  Case duplex = kWrite;
  duplex.duplex = true;
  EXPECT_THAT(told(machine(
                  8, kModule, [](int a, int b) { return std::min(a, b) < 3 ? 200 : 255; }, duplex)),
              IsEmpty());
}

TEST(Imports, ModulesWithoutNvlinkWarnOnce) {
  const Rate pcie = [](int a, int b) { return a / 4 == b / 4 ? 24 : 17; };
  EXPECT_THAT(told(machine(8, kModule, pcie)), ElementsAre(HasSubstr("warn slow-nvlink n0")));
  EXPECT_THAT(told(machine(4, kModule, even(92))), IsEmpty()) << "a board of four";
  EXPECT_THAT(told(machine(4, "Tesla V100-SXM2-16GB", even(10))), ElementsAre("warn slow-nvlink n0"));
  EXPECT_THAT(told(machine(2, "Tesla V100-SXM2-16GB", even(10))), IsEmpty());

  Record run = machine(2, kModule, even(92));
  run.inventory.links = {{.from = 0, .to = 1}, {.from = 1, .to = 0}};
  EXPECT_THAT(told(run), ElementsAre("warn no-peer-access n0 0 1"));
}

TEST(Imports, AHostLinkIsHeldAgainstItsModel) {
  const auto with = [](const char* model, double gbps) {
    Record run = fleet(1, 1, model);
    const Case what{
        .op = Op::h2d, .memory = Memory::pinned, .load = Load::alone, .tool = Tool::nvbandwidth, .bytes = -1};
    run.measurements.push_back({.task = {what, 0, 0, 0, 0}, .gbps = gbps});
    return told(run);
  };
  EXPECT_THAT(with(kCard, 24), IsEmpty());
  EXPECT_THAT(with(kCard, 6), ElementsAre("warn slow-pcie n0 0"));
  EXPECT_THAT(with("Unheard Of", 6), IsEmpty());
  EXPECT_THAT(with(kCard, 0), ElementsAre("fail standstill n0 0"));
}

TEST(Imports, WithoutPeerAccessAStagedPairIsTheOnlyPath) {
  const auto with = [](const char* model, const Rate& rate, bool access = false) {
    Case staged = kWrite;
    staged.route = Route::staged;
    Record run = machine(4, model, rate, staged);
    for (const Measurement& row : run.measurements) run.inventory.links.push_back({row.task.src, row.task.dst, access});
    return told(run);
  };
  const char* card = "NVIDIA GeForce RTX 4090";
  EXPECT_THAT(with(card, but_pair(even(22), 1, 3, 16.5)), ElementsAre("warn slow-pair n0 n0 1 3"));
  EXPECT_THAT(with(card, but_pair(even(22), 1, 3, 16.5), true), IsEmpty());
  EXPECT_THAT(with(card, [](int a, int b) { return a / 2 == b / 2 ? 16.5 : 22; }), IsEmpty()) << "every GPU has one";
  EXPECT_THAT(with(card, even(3)), ElementsAre("warn slow-pcie n0 0 1 2 3"));
  EXPECT_THAT(with("NVIDIA GeForce RTX 4060 Ti", even(3)), IsEmpty()) << "it has eight lanes";
}

TEST(Imports, CardsOfTwoModelsAreHeldAgainstTheSlowerOnesLink) {
  const auto with = [](double gbps) {
    Record run = machine(2, "NVIDIA GeForce RTX 5080", even(gbps));
    run.inventory.ranks[1].model = "NVIDIA GeForce RTX 5060";
    return told(run);
  };
  EXPECT_THAT(with(3), ElementsAre(HasSubstr("warn slow-")));
  EXPECT_THAT(with(7), IsEmpty());
}

TEST(Imports, DirectFarBelowStagedFailsInsideOneRun) {
  Case staged = kWrite;
  staged.route = Route::staged;
  Record run = machine(2, kCard, even(2));
  add_matrix(run, 0, even(20), staged);
  EXPECT_THAT(told(run), ElementsAre("fail p2p-below-staged n0 0 1"));
  run = machine(4, kCard, [](int a, int b) { return a == 1 || b == 1 ? 6 : 24; });
  add_matrix(run, 0, even(20), staged);
  EXPECT_THAT(told(run), ElementsAre("fail p2p-below-staged n0 1"));
  EXPECT_THAT(told(machine(2, kCard, even(1))), ElementsAre(HasSubstr("warn slow-"))) << "nothing staged to go by";
}

TEST(Imports, MovingClocksTakeTheBlameForScatterButNotForACollapse) {
  const auto with = [](double pair_gbps, double cold_gbps) {
    Record run = machine(8, kCard, but_pair(three_tiers, 1, 2, pair_gbps));
    const Case local{.test = Family::local, .load = Load::alone, .tool = Tool::p2p_sample, .bytes = -1};
    for (int gpu = 0; gpu < 8; ++gpu) {
      for (const double gbps : {700.0, gpu == 2 ? cold_gbps : 700.0})
        run.measurements.push_back({.task = {local, 0, 0, gpu, gpu}, .gbps = gbps});
    }
    return told(run);
  };
  EXPECT_THAT(with(21, 690), ElementsAre("warn slow-pair n0 n0 1 2"));
  EXPECT_THAT(with(21, 650), ElementsAre("warn clocks-unsteady n0 2"));
  EXPECT_THAT(with(25, 650), IsEmpty());
  EXPECT_THAT(with(5, 650), Contains("warn slow-pair n0 n0 1 2"));
}

TEST(Imports, EventsDecideTheVerdict) {
  for (const auto& [kind, decision] : {std::pair(EventKind::remark, Decision::pass),
                                       {EventKind::unread, Decision::incomplete},
                                       {EventKind::died, Decision::incomplete},
                                       {EventKind::wrong_data, Decision::fail}}) {
    Record run = machine(2, kCard, even(24));
    run.log_events = {{.line = 9, .kind = kind, .text = "So it says."}};
    const Verdict verdict = verdict_of(run);
    EXPECT_EQ(verdict.decision, decision) << name_of(kind);
    EXPECT_THAT(verdict.findings.at(0).evidence, ElementsAre("log.txt, line 9: So it says."));
  }
}

TEST(Imports, JobsOfTwoNodesNameTheNodeThatSpoilsTwo) {
  Record run = fleet(6, 8, kModule);
  for (int node = 0; node < 6; node += 2) add_job(run, {node, node + 1}, node == 2 ? 90 : 180);
  EXPECT_THAT(told(run), ElementsAre("warn slow-cluster n2 n3"));
  for (int node = 1; node < 6; node += 2) add_job(run, {node, (node + 1) % 6}, node == 3 ? 90 : 180);
  EXPECT_THAT(told(run), ElementsAre(HasSubstr("warn slow-node n3 ")));
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
}

TEST(Imports, ABaselineOfOneMachineMatchesWhateverItsFileWasCalled) {
  Record before = machine(2, kCard, even(270));
  before.inventory.nodes[0].name = "before";
  Record run = machine(2, kCard, even(24));
  run.baseline = baseline_of(before, "before.h5");
  EXPECT_EQ(verdict_of(run).decision, Decision::fail);
}

TEST(Imports, ABaselineOfAnotherModelAccusesNothingAndPassesNothing) {
  Record run = machine(2, kCard, even(24));
  run.baseline = baseline_of(machine(2, kModule, even(270)), "before.h5");
  EXPECT_THAT(told(run), ElementsAre("warn baseline-unused"));
  EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
  run.baseline = baseline_of(machine(2, "A100 80GB PCIe", even(24)), "before.h5");
  EXPECT_THAT(told(run, "", Severity::info), IsEmpty());
}

TEST(Imports, ANodeWithAGpuFewerWarns) {
  Record run = fleet(4, 8, kModule);
  run.inventory.ranks.pop_back();
  for (int node = 0; node < 4; ++node) add_matrix(run, node, even(272));
  EXPECT_THAT(told(run), ElementsAre("warn gpu-missing n3"));
}

TEST(Imports, WhatALogDoesNotShowIsNeitherMetNorUnmet) {
  const Record named = machine(2, kCard, even(24));
  EXPECT_EQ(verdict_of(named, "expect: {gpu_model: A100, gpus_per_node: 2}").decision, Decision::pass);
  EXPECT_EQ(verdict_of(named, "expect: {gpu_model: H100}").decision, Decision::fail);
  EXPECT_EQ(verdict_of(named, "expect: {nics_per_node: 8}").decision, Decision::incomplete);
  EXPECT_EQ(verdict_of(machine(2, "", even(24)), "expect: {gpu_model: H100}").decision, Decision::incomplete);
}

TEST(Imports, ALimitOnSizesPassesOverUnknownOnes) {
  const Record run = machine(2, kCard, even(24));
  EXPECT_EQ(verdict_of(run, "limits: [{test: p2p, min_gbps: 30}]").decision, Decision::fail);
  EXPECT_EQ(verdict_of(run, "limits: [{test: p2p, max_bytes: 1G, min_gbps: 30}]").decision, Decision::incomplete);
  EXPECT_THAT(verdict_of(run, "limits: [{test: p2p, min_bytes: 1M, min_gbps: 30}]").gaps,
              ElementsAre(HasSubstr("do not give the message size")));
}

}  // namespace fabricvet::judge
