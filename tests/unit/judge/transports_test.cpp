#include "unit/judge/runs.hpp"

namespace fabricvet::judge {

/// Four nodes, whose transfers by NCCL between nodes are altered.
Record with_net(const Tamper& tamper) {
  return accepted(4, [&](Measurement& row) {
    if (row.task.what.test == Family::net && row.task.what.engine == Engine::nccl) tamper(row);
  });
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

TEST(Transports, WhatASitesSettingsCanCauseIsAGap) {
  Record run = accepted(4, [](Measurement& row) {
    if (row.task.what.test == Family::collective) slow_down(row, 0.2);
  });
  EXPECT_THAT(told(run), ElementsAre("fail slow-cluster"));
  run.provenance["env.NCCL_MAX_CTAS"] = "2";
  EXPECT_THAT(told(run), ElementsAre("warn slow-cluster"));
  EXPECT_THAT(verdict_of(run).findings[0].evidence[0], HasSubstr("NCCL_MAX_CTAS=2"));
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
