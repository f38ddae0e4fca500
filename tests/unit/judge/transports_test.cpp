#include <map>
#include <random>
#include <utility>

#include "unit/judge/runs.hpp"

namespace fabricvet::judge {

/// Four nodes, whose transfers by NCCL between nodes are altered. As on EFA, only NCCL tests their ports by default.
Record with_net(const Tamper& tamper, bool with_verbs = false) {
  return accepted(
      4,
      [&](Measurement& row) {
        if (row.task.what.test == Family::net && row.task.what.engine == Engine::nccl) tamper(row);
      },
      with_verbs);
}

TEST(Transports, SocketsFailWhereThereIsRdmaAndElsewhereLeaveNoFloor) {
  Record run = with_net([](Measurement& row) {
    row.transport = "NET/Socket";
    row.src_nic = row.dst_nic = "eth0";
  });
  EXPECT_THAT(told(run), ElementsAre("fail nccl-sockets"));
  EXPECT_THAT(verdict_of(run).exclude, IsEmpty());
  for (Nic& nic : run.inventory.nics) nic.choice = PortChoice::excluded;
  EXPECT_THAT(told(run), ElementsAre("fail nccl-sockets")) << "NCCL_IB_HCA names no port";
  for (Nic& nic : run.inventory.nics) std::tie(nic.rdma, nic.choice) = std::pair(false, PortChoice{});
  EXPECT_THAT(told(run), IsEmpty());
  EXPECT_THAT(verdict_of(run).gaps, ElementsAre(HasSubstr("no floor")));
  EXPECT_EQ(verdict_of(run, "limits: [{test: net, op: copy, min_gbps: 10}]").decision, Decision::pass);
}

TEST(Transports, ThoseThatAvoidTheHardwareWarn) {
  const Record run = accepted(4, [](Measurement& row) {
    if (row.task.what.engine != Engine::nccl || row.task.src < 0) return;
    if (row.task.what.test == Family::net) row.transport = "NET/IB";
    if (row.task.what.test == Family::p2p && row.task.src / 8 == 2) row.transport = "SHM/direct";
  });
  EXPECT_THAT(told(run), testing::UnorderedElementsAre("warn no-gpudirect", "warn nccl-no-p2p node0003"));
}

TEST(Transports, OneNodeWithoutGpudirectIsNamedForThatAndNotForItsCables) {
  for (const auto& [factor, finding] :
       {std::pair(1.0, "warn no-gpudirect node0002"), {0.45, "fail no-gpudirect node0002"}}) {
    const Record run = with_net([factor = factor](Measurement& row) {
      if (row.task.src / 8 != 1 && row.task.dst / 8 != 1) return;
      row.transport = "NET/IB+NET/IB/GDRDMA";
      row.src_transport = row.dst_transport = "NET/IB/GDRDMA";
      (row.task.src / 8 == 1 ? row.src_transport : row.dst_transport) = "NET/IB";
      slow_down(row, factor);
    });
    EXPECT_THAT(told(run), ElementsAre(finding));
  }
}

TEST(Transports, ANicDoesNotHideBehindItsNeighbour) {
  const Record run = with_net([](Measurement& row) {
    if (row.task.src == 9) row.src_nic = "mlx5_0";
    if (row.task.dst == 9) row.dst_nic = "mlx5_0";
  });
  EXPECT_THAT(told(run), ElementsAre("warn nic-unused node0002 1"));
}

TEST(Transports, AnUnreadableLogIsAGap) {
  for (const Tamper& blank : {Tamper([](Measurement& row) { row.transport.clear(); }),
                              Tamper([](Measurement& row) { row.dst_nic.clear(); })}) {
    const Record run = with_net(blank);
    ASSERT_THAT(told(run), ElementsAre("warn nccl-log"));
    EXPECT_THAT(verdict_of(run).findings[0].evidence, ElementsAre(HasSubstr("NCCL 2.27.7")));
    EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
  }
}

TEST(Transports, TooFewChannelsAreAGapAndNoFaultOfTheNics) {
  for (const int channels : {1, 2}) {
    const Record run = with_net([&](Measurement& row) {
      row.channels = channels;
      slow_down(row, 14.0 * channels / 48);
    });
    EXPECT_THAT(told(run), ElementsAre("warn few-channels"));
    EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
  }
  EXPECT_THAT(told(with_net([](Measurement& row) { slow_down(row, 14.0 / 48); })), ElementsAre("fail slow-cluster"));
  EXPECT_THAT(told(with_net([](Measurement& row) { row.channels = 2; })), IsEmpty()) << "they were enough";
}

TEST(Transports, ChannelsThatAreEnoughForOtherNicsExcuseNone) {
  const Record run = with_net([](Measurement& row) {
    row.channels = 2;
    if (row.task.src == 11 || row.task.dst == 11) slow_down(row, 0.5);
  });
  EXPECT_THAT(told(run), ElementsAre("fail slow-nic node0002 3"));
}

TEST(Transports, WhereVerbsAreAtFullRateASlowNcclIsSoftwareAndNoGap) {
  const Record one =
      with_net([](Measurement& row) { slow_down(row, row.task.src == 11 || row.task.dst == 11 ? 0.5 : 1); }, true);
  EXPECT_THAT(told(one), ElementsAre("fail slow-software node0002 3"));
  EXPECT_THAT(verdict_of(one).exclude, IsEmpty());
  EXPECT_THAT(told(with_net([](Measurement& row) { slow_down(row, 0.3); }, true)), ElementsAre("fail slow-software"));
  const Record unread = with_net([](Measurement& row) { row.transport.clear(); }, true);
  EXPECT_THAT(told(unread), ElementsAre("warn nccl-log"));
  EXPECT_EQ(verdict_of(unread).decision, Decision::pass);
}

TEST(Transports, APortThatGoesBadAfterVerbsHaveRunIsNoSoftware) {
  bool nccl_has_begun = false;
  const Record run = accepted(4, [&](Measurement& row) {
    if (row.task.what.test != Family::net || row.task.src == row.task.dst || row.task.round < 0) return;
    nccl_has_begun = nccl_has_begun || row.task.what.engine == Engine::nccl;
    if (nccl_has_begun && (row.task.src == 11 || row.task.dst == 11)) slow_down(row, 0.5);
  });
  EXPECT_THAT(told(run), ElementsAre(testing::EndsWith("slow-nic node0002 3")));
}

TEST(Verbs, APortThatIsSlowOnceAndThenFailsTakesNoPartnerWithIt) {
  bool was_measured = false;
  const Record run = accepted(4, [&](Measurement& row) {
    if (row.task.what.engine != Engine::verbs || row.task.src != 11 || row.task.dst == 11 || row.task.round < 0) return;
    if (!std::exchange(was_measured, true)) return slow_down(row, 0.1);
    row = {.task = row.task, .status = Status::error, .reason = "no answer"};
  });
  EXPECT_THAT(told(run), ElementsAre("fail error node0002 3", "warn slow-nic node0002 3"));
  for (const Measurement& row : run.measurements)
    EXPECT_FALSE(row.task.attempt > 0 && row.status == Status::skipped) << "what is set aside cannot be retested";
}

TEST(Verbs, AFailureOnOneRouteIsThatOfTheEndWhichIsSlowWithOtherPartnersToo) {
  const auto with_port_at = [](double share) {
    int partner = -1;
    return accepted(4, [&](Measurement& row) {
      if (row.task.what.engine != Engine::verbs || row.task.src != 11 || row.task.dst == 11) return;
      if (partner < 0 && row.task.round >= 0) partner = row.task.dst;
      if (row.task.dst != partner) return slow_down(row, share);
      row = {.task = row.task, .status = Status::error, .reason = "no answer"};
    });
  };
  EXPECT_THAT(told(with_port_at(0.5)),
              testing::UnorderedElementsAre("fail error node0002 3", "fail slow-nic node0002 3"));
  const Verdict of_sound_ends = verdict_of(with_port_at(1));
  EXPECT_EQ(of_sound_ends.decision, Decision::fail);
  EXPECT_THAT(of_sound_ends.exclude, IsEmpty());
}

TEST(Verbs, WarnUnderTheirFloorAndAreHeldOnlyToLimitsThatNameThem) {
  const auto at_share = [](double share) {
    return accepted(1, [=](Measurement& row) { slow_down(row, row.task.what.engine == Engine::verbs ? share : 1); });
  };
  EXPECT_THAT(told(at_share(0.92)), IsEmpty());
  EXPECT_THAT(told(at_share(0.84)), ElementsAre(testing::StartsWith("warn slow-nic node0001")));
  const Record run =
      accepted(2, [](Measurement& row) { slow_down(row, row.task.what.engine == Engine::verbs ? 0.92 : 1); });
  EXPECT_THAT(told(run, "limits: [{test: net, op: copy, load: alone, min_gbps: 46}]"), IsEmpty());
  EXPECT_THAT(told(run, "limits: [{engine: verbs, op: copy, load: alone, min_gbps: 46}]"), testing::Not(IsEmpty()));
}

TEST(Verbs, FailNoFloorFromAGpuWhosePlaceIsHidden) {
  Record run = accepted(1, [](Measurement& row) {
    slow_down(row, row.task.what.engine == Engine::verbs && row.task.what.memory == Memory::device ? 0.43 : 1);
  });
  EXPECT_THAT(told(run), Contains(testing::StartsWith("fail")));
  for (Rank& rank : run.inventory.ranks) rank.pci_path.erase(0, rank.pci_path.rfind('/') + 1);
  EXPECT_THAT(told(run), testing::AllOf(testing::Not(IsEmpty()), testing::Each(testing::StartsWith("warn"))));
}

TEST(Verbs, FallBackToHostMemoryWhereTheGpusCannotBeRegistered) {
  sim::Simulator simulator({.nodes = 4});
  Record run{.source = Source::simulated, .inventory = simulator.inventory()};
  for (Rank& rank : run.inventory.ranks) rank.no_gpudirect = rank.node == 2 ? "nvidia-peermem is not loaded" : "";
  const Verdict verdict = campaign::conduct(run, {}, {}, simulator, [](const campaign::Progress&) {});
  ASSERT_THAT(told(run), ElementsAre("warn no-gpudirect node0003"));
  EXPECT_THAT(verdict.findings[0].evidence, Contains(HasSubstr("nvidia-peermem")));
  for (const Measurement& row : run.measurements) {
    if (row.task.what.engine != Engine::verbs || row.task.src / 8 != 2 || row.status == Status::skipped) continue;
    EXPECT_EQ(row.task.what.memory, Memory::pinned);
  }
}

TEST(Verbs, AreNoWitnessAgainstNcclWhereALimitAsksMoreThanEitherGives) {
  const Record run = with_net([](Measurement&) {}, true);
  const Verdict verdict = verdict_of(run, "limits: [{test: net, engine: nccl, op: copy, load: alone, min_gbps: 90}]");
  ASSERT_EQ(verdict.decision, Decision::fail);
  EXPECT_EQ(verdict.findings.at(0).code, "slow-cluster");
}

TEST(Uplinks, ABadCableIsOneFailureThoughConnectionsChangeTheirPaths) {
  for (int seed = 1; seed <= 6; ++seed) {
    // A third of the connections through the second leaf take it, and each draws its path anew for every third figure.
    std::map<std::pair<int, int>, int> figures;
    bool has_strayed = false;
    Tampered simulator({.nodes = 12, .nodes_per_leaf = 3}, [&](Measurement& row) {
      const Task& task = row.task;
      if (task.what.test != Family::net || task.src / 24 == task.dst / 24) return;
      // In the last fabric, collisions also leave all leaves less than half.
      if (seed == 6 && task.what.load == Load::together) slow_down(row, task.src % 4 == 0 ? 0.9 : 0.25);
      if (task.src / 24 != 1 && task.dst / 24 != 1) {
        // And one figure between two other leaves is slow by chance.
        if (task.attempt > 0 && task.what.load == Load::alone && !std::exchange(has_strayed, true))
          slow_down(row, 0.85);
        return;
      }
      const int draw = figures[{task.src, task.dst}]++ / 3;
      if (std::mt19937(seed + 7 * draw + 100 * task.src + 10000 * task.dst)() % 3 == 0) slow_down(row, 0.1);
    });
    Record run{.source = Source::simulated, .inventory = simulator.inventory()};
    for (Nic& nic : run.inventory.nics) nic.mtu = -1;
    const Verdict verdict = campaign::conduct(run, {}, {}, simulator, [](const campaign::Progress&) {});
    ASSERT_THAT(told(run), ElementsAre(testing::StartsWith("fail slow-switch"))) << seed;
    EXPECT_EQ(verdict.findings[0].leaf, "leaf02");
  }
}

TEST(Congestion, IsJudgedOnlyByALimitOnItsRatios) {
  Tampered simulator({.nodes = 8},
                     [](Measurement& row) { row.p99_us *= row.task.what.load == Load::congested ? 5 : 1; });
  Record run{.source = Source::simulated, .suite = Suite::full, .inventory = simulator.inventory()};
  campaign::conduct(run, {.suite = Suite::full, .only = {.loads = {Load::congested}}}, {}, simulator,
                    [](const campaign::Progress&) {});
  EXPECT_THAT(told(run), IsEmpty());
  ASSERT_THAT(run.measurements, Contains(testing::Field(&Measurement::p99_slowdown, testing::Gt(4))));
  EXPECT_EQ(verdict_of(run, "limits: [{load: congested, max_slowdown: 2}]").decision, Decision::pass);
  const Verdict verdict = verdict_of(run, "limits: [{load: congested, max_p99_slowdown: 3}]");
  EXPECT_EQ(verdict.decision, Decision::fail);
  EXPECT_THAT(verdict.exclude, IsEmpty());
}

TEST(Transports, WhatASitesSettingsCanCauseIsAGap) {
  Record run = accepted(4, [](Measurement& row) {
    if (row.task.what.test == Family::collective) slow_down(row, 0.2);
  });
  EXPECT_THAT(told(run), ElementsAre("fail slow-cluster"));
  run.provenance["env.NCCL_MAX_CTAS"] = "2";
  EXPECT_THAT(told(run), ElementsAre("warn slow-cluster"));
  EXPECT_THAT(verdict_of(run).findings[0].evidence.at(0), HasSubstr(" GB/s"));
  EXPECT_THAT(verdict_of(run).findings[0].evidence.at(1), HasSubstr("NCCL_MAX_CTAS=2"));
  EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
}

TEST(Transports, ACollectiveThatWasRuledOutIsAGap) {
  const Verdict verdict = verdict_of(accepted(2, [](Measurement& row) {
    if (row.task.what.op == Op::all_gather)
      row = {.task = row.task, .status = Status::skipped, .reason = kNotTested + std::string("NCCL_ALGO")};
  }));
  EXPECT_EQ(verdict.decision, Decision::incomplete);
  EXPECT_THAT(verdict.gaps, ElementsAre(testing::AllOf(HasSubstr("all_gather"), HasSubstr("NCCL_ALGO"))));
}

TEST(Transports, ARacksNvlinkNeverCountsForANic) {
  const Record run = with_net([](Measurement& row) {
    if (row.task.src / 16 != row.task.dst / 16) return;
    row.transport = "P2P/MNNVL";
    row.src_nic = row.dst_nic = "";
    slow_down(row, 7);
  });
  EXPECT_THAT(told(run), ElementsAre("warn nic-bypassed"));
  EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
}

}  // namespace fabricvet::judge
