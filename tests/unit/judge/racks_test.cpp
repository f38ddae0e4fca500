#include <algorithm>

#include "runs.hpp"

namespace fabricvet::judge {
namespace {

/// The acceptance suite on three trays of a rack. Rank 4 * n + g is GPU g of node n.
Record trays(const std::function<void(Inventory&)>& change, Tamper tamper = {}) {
  Tampered simulator({.node_type = sim::NodeType::gb200_nvl72, .nodes = 3}, std::move(tamper));
  Record run{.source = Source::simulated, .inventory = simulator.inventory()};
  change(run.inventory);
  campaign::conduct(run, {}, {}, simulator, [](const campaign::Progress&) {});
  return run;
}

void set_mnnvl(Inventory& inventory, Mnnvl mnnvl) {
  for (Rank& rank : inventory.ranks) rank.domain.mnnvl = mnnvl;
}

TEST(NvlinkFabric, ReadsTheHealthMaskFieldByField) {
  Record run = trays([](Inventory&) {});
  const auto told_of = [&](std::int64_t mask) {
    run.inventory.ranks[6].domain.health_mask = mask;
    const Verdict verdict = verdict_of(run);
    const auto found = std::ranges::find(verdict.findings, "nvlink-fabric", &Finding::code);
    if (found == verdict.findings.end()) return std::string();
    return std::string(name_of(found->severity)) + " " + found->nodes.at(0) + " " + found->evidence.at(0);
  };
  for (const std::int64_t healthy : {-1, 0, 0xaa, 0x1aa, 0x11aa}) EXPECT_EQ(told_of(healthy), "") << healthy;
  EXPECT_EQ(told_of(0x11a9), "fail node0002 GPU 2: its bandwidth is degraded.");
  EXPECT_EQ(told_of(0x11a6), "warn node0002 GPU 2: a route is being recovered.");
  EXPECT_EQ(told_of(0x119a), "fail node0002 GPU 2: a route is unhealthy.");
  EXPECT_EQ(told_of(0x116a), "warn node0002 GPU 2: it is recovering from an access timeout.");
  EXPECT_EQ(told_of(0x15aa), "fail node0002 GPU 2: it is misconfigured (too few NVLinks).");
  EXPECT_EQ(told_of(0x21aa), "fail node0002 GPU 2: it has been given no partition.");
  for (Rank& rank : run.inventory.ranks) rank.domain.health_mask = 0x11a9;
  EXPECT_THAT(told(run), ElementsAre("fail nvlink-fabric node0001 node0002 node0003"));
  EXPECT_THAT(verdict_of(run).exclude, IsEmpty());
}

TEST(NvlinkFabric, NamesAGpuThatHasNotRegisteredOrIsOutsideTheClique) {
  EXPECT_THAT(
      told(trays([](Inventory& inventory) { inventory.ranks[5].domain = {.state = FabricState::in_progress}; })),
      ElementsAre("fail nvlink-fabric node0002 1"));
  EXPECT_THAT(told(trays([](Inventory& inventory) { inventory.ranks[5].domain.clique = 7; })),
              ElementsAre("fail nvlink-clique node0002 1"));
  const Record apart = trays([](Inventory& inventory) {
    for (int rank = 8; rank < 12; ++rank) inventory.ranks[rank].domain.clique = 7;
  });
  EXPECT_THAT(told(apart), ElementsAre("warn nvlink-clique node0003 0 1 2 3"));
  EXPECT_THAT(verdict_of(apart).gaps, ElementsAre("NVLink to other nodes was not tested on node0003"));
}

TEST(NvlinkFabric, NamesStrayGpusThatShareAClique) {
  Record run = trays([](Inventory&) {});
  for (const int rank : {1, 5}) run.inventory.ranks[rank].domain.clique = 7;
  std::erase_if(run.measurements, [](const Measurement& row) { return row.task.what.test != Family::host; });
  std::erase_if(run.plan, [](const Task& task) { return task.what.test != Family::host; });
  EXPECT_THAT(told(run), testing::IsSupersetOf({"fail nvlink-clique node0001 1", "fail nvlink-clique node0002 1"}));
}

TEST(NvlinkFabric, ThatCannotBeSeenIsAGap) {
  const Record run = trays([](Inventory& inventory) {
    for (Rank& rank : inventory.ranks) rank.domain = {};
  });
  EXPECT_THAT(verdict_of(run).gaps,
              ElementsAre(HasSubstr("not tested on node[0001-0003], where NVML shows no clique")));
  const Record without_switches = trays([](Inventory& inventory) {
    for (Rank& rank : inventory.ranks) {
      rank.domain = {};
      rank.nvswitch = false;
    }
  });
  EXPECT_THAT(verdict_of(without_switches).gaps, testing::IsEmpty());
}

TEST(Imex, MissingOnANodeIsAGapAndTheOthersAreTested) {
  const Record run = trays([](Inventory& inventory) {
    set_mnnvl(inventory, Mnnvl::off);
    for (int rank = 4; rank < 8; ++rank) inventory.ranks[rank].domain.no_imex = "the job has no IMEX channel";
  });
  const Verdict verdict = verdict_of(run);
  EXPECT_THAT(told(run), ElementsAre("warn imex node0002"));
  EXPECT_EQ(verdict.decision, Decision::incomplete);
  EXPECT_THAT(verdict.gaps,
              Contains(HasSubstr("of all_reduce could not be measured: on node0002, the job has no IMEX")));
  EXPECT_THAT(verdict.gaps, Contains("NVLink to other nodes was not tested on node0002"));
}

TEST(Mnnvl, LeavesAGapWhereNothingElseCanTestThePart) {
  const auto gaps_with = [](Mnnvl mnnvl, bool verbs) {
    return verdict_of(trays([&](Inventory& inventory) {
             set_mnnvl(inventory, mnnvl);
             for (Nic& nic : inventory.nics) nic.mtu = verbs ? nic.mtu : -1;
           }))
        .gaps;
  };
  EXPECT_THAT(gaps_with(Mnnvl::on, true), IsEmpty());
  EXPECT_THAT(gaps_with(Mnnvl::switched, false), IsEmpty());
  EXPECT_THAT(gaps_with(Mnnvl::on, false), Contains(HasSubstr("cannot be kept to the NICs")));
  EXPECT_THAT(gaps_with(Mnnvl::off, true), Contains(HasSubstr("NCCL_MNNVL_ENABLE is 0")));
}

TEST(Mnnvl, ThatNcclLeftUnusedIsToldAndNoLinkIsBlamed) {
  const Record run = trays([](Inventory&) {},
                           [](Measurement& row) {
                             const Case& what = row.task.what;
                             if (what.engine != Engine::nccl || (what.test != Family::rack && what.scope < Scope::rack))
                               return;
                             row.transport = "NET/IB/GDRDMA+P2P/CUMEM";
                             slow_down(row, what.test == Family::rack || what.op == Op::alltoall ? 0.08 : 0.25);
                           });
  EXPECT_THAT(told(run), ElementsAre("warn nccl-no-mnnvl node0001 node0002 node0003"));
  EXPECT_EQ(verdict_of(run).decision, Decision::incomplete);
}

TEST(Nvls, ThatIsSilentlyAbsentIsTheCauseOfASlowNode) {
  Record run = accepted(4, [](Measurement& row) {
    if (row.task.what.scope != Scope::node || row.task.group != 2 || row.algorithm != "NVLS") return;
    row.algorithm = "RING";
    row.transport = "P2P/CUMEM";
    slow_down(row, 0.85);
  });
  EXPECT_THAT(told(run), ElementsAre("warn no-nvls node0003"));
  for (Measurement& row : run.measurements) {
    if (row.algorithm == "NVLS") std::tie(row.algorithm, row.transport) = std::pair("RING", "P2P/CUMEM");
  }
  EXPECT_THAT(told(run), Contains("warn no-nvls"));
  run.provenance["env.NCCL_NVLS_ENABLE"] = "0";
  EXPECT_THAT(told(run, "", Severity::info), Contains("info no-nvls"));
}

}  // namespace
}  // namespace fabricvet::judge
