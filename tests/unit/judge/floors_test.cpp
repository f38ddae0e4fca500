#include "judge/expect/floors.hpp"

#include <cmath>

#include "unit/judge/runs.hpp"

namespace fabricvet::judge {

TEST(Floors, EachPcieGenerationPassesWarnsAndFails) {
  for (const auto& [gen, line] : {std::pair(2, 8.0), {3, 15.75}, {4, 31.5}, {5, 63.0}, {6, 121.0}}) {
    SCOPED_TRACE(gen);
    const PcieLink link{gen, 16, gen, 16, gen, 16};
    EXPECT_NEAR(pcie_line_gbps(gen, 16), line, 0.05);
    EXPECT_THAT(told(one_gpu(0.75 * line, link)), IsEmpty());
    EXPECT_EQ(verdict_of(one_gpu(0.75 * line, link)).decision, Decision::pass);
    EXPECT_THAT(told(one_gpu(0.6 * line, link)), ElementsAre("warn slow-pcie solo 0"));
    EXPECT_THAT(told(one_gpu(0.45 * line, link)), ElementsAre("fail slow-pcie solo 0"));
  }
  EXPECT_TRUE(std::isnan(pcie_line_gbps(7, 16)));
}

TEST(Floors, AnUnknownOrSlowerSlotOnlyWarns) {
  EXPECT_THAT(told(one_gpu(12, {5, 16, 5, 16})), ElementsAre("warn slow-pcie solo 0"));
  EXPECT_THAT(told(one_gpu(12, {3, 16, 5, 16, 3, 16})), IsEmpty());
  EXPECT_THAT(told(one_gpu(5, {3, 16, 5, 16, 3, 16})), ElementsAre("warn slow-pcie solo 0"));
}

TEST(Floors, UnknownHardwareIsUnjudgedAndKeepsAcceptanceIncomplete) {
  Record run = one_gpu(1, {});
  EXPECT_THAT(told(run), ElementsAre("warn slow-pcie solo 0")) << "the model alone gives a floor";
  run.inventory.ranks[0].model = "a model to come";
  const Verdict verdict = verdict_of(run);
  EXPECT_THAT(verdict.findings, IsEmpty());
  EXPECT_EQ(verdict.coverage.unjudged, 1);
  EXPECT_EQ(verdict.decision, Decision::incomplete);
  EXPECT_EQ(verdict_of(run, "limits: [{test: host, min_gbps: 0.5}]").decision, Decision::pass);
  run.suite = Suite::quick;
  EXPECT_EQ(verdict_of(run).decision, Decision::pass);
}

TEST(Floors, NvlinkFollowsTheModelAndTheWiring) {
  const auto warn_gbps = [](const char* model, int links, bool switched) {
    const Rank gpu{.model = model, .nvswitch = switched};
    const PeerLink link{.nvlinks = links};
    return nvlink_floor(spec_of(model), gpu, &link).value_or(Floor{-1, -1, -1}).warn_gbps;
  };
  EXPECT_DOUBLE_EQ(warn_gbps("Tesla V100-SXM2-32GB", 2, false), 0.7 * 50);
  EXPECT_DOUBLE_EQ(warn_gbps("NVIDIA A100-SXM4-80GB", 12, true), 0.7 * 300);
  EXPECT_DOUBLE_EQ(warn_gbps("NVIDIA H100 80GB HBM3", 12, true), 0.7 * 450) << "links that are down excuse nothing";
  EXPECT_DOUBLE_EQ(warn_gbps("NVIDIA H800", 8, true), 0.7 * 200);
  EXPECT_DOUBLE_EQ(warn_gbps("NVIDIA B200", 18, true), 0.7 * 900);
  EXPECT_DOUBLE_EQ(warn_gbps("NVIDIA H100 NVL", 12, false), 0.7 * 300);
  EXPECT_EQ(warn_gbps("NVIDIA H100 NVL", 0, false), -1) << "no bridge joins this pair";
  EXPECT_EQ(warn_gbps("NVIDIA H1000", 18, true), -1);
}

TEST(Floors, PortsAddUpWithinTheLinksOfTheirCardsAndOfTheGpu) {
  Nic nic{.pci = "0000:01:00.0", .rate_gbit = 400, .rdma = true, .pcie = {5, 16, 5, 16, 5, 16}};
  Rank gpu{.pcie = nic.pcie};
  topology::PortUse use{.nics = {&nic}, .gpudirect = true};
  const auto fail_gbps = [&](bool by_gpudirect = true) {
    return nic_floor(use, gpu, by_gpudirect).value_or(Floor{-1, -1, -1}).fail_gbps;
  };
  EXPECT_DOUBLE_EQ(fail_gbps(), 25);
  gpu.pcie = {4, 16, 4, 16, 4, 16};
  EXPECT_NEAR(fail_gbps(), 15.75, 0.01);
  gpu.pcie = {4, 16, 5, 16};
  EXPECT_NEAR(fail_gbps(), 15.75, 0.01) << "a hidden slot may be slower by design";
  gpu = {.c2c = true};
  Nic other = nic;
  other.pci = "0000:01:00.1";
  use.nics.push_back(&other);
  EXPECT_NEAR(fail_gbps(), 31.5, 0.01) << "two ports share their card's link";
  other.pci = "0000:02:00.0";
  EXPECT_DOUBLE_EQ(fail_gbps(), 50);
  use.gpudirect = false;
  EXPECT_EQ(fail_gbps(false), 0);
  use.far = true;
  EXPECT_EQ(fail_gbps(), 0);
  other.rdma = false;
  EXPECT_EQ(fail_gbps(), -1);
}

TEST(Floors, C2cIsTheProductOfItsLinks) {
  const auto grace = [](double gbps, int up = 10) {
    Record run = one_gpu(gbps, {});
    run.inventory.ranks[0] = {
        .model = "NVIDIA GH200 480GB", .c2c = true, .c2c_links = 10, .c2c_links_up = up, .c2c_link_mbps = 44712};
    return run;
  };
  EXPECT_EQ(verdict_of(grace(297)).decision, Decision::pass);
  EXPECT_THAT(told(grace(297)), IsEmpty());
  EXPECT_THAT(told(grace(220)), ElementsAre("warn slow-pcie solo 0"));
  EXPECT_THAT(verdict_of(grace(11)).findings.at(0).summary, HasSubstr("C2C link"));
  EXPECT_THAT(told(grace(11)), ElementsAre("fail slow-pcie solo 0"));
  EXPECT_THAT(told(grace(340, 9)), ElementsAre("warn c2c-down solo 0"));
}

TEST(Floors, AGpusOwnMemoryFollowsItsClockAndBus) {
  const auto local = [](double gbps) {
    Record run = one_gpu(gbps, {});
    run.plan[0].what =
        run.measurements[0].task.what = {.test = Family::local, .load = Load::alone, .bytes = 512 * kMiB};
    run.measurements[0].time_us *= 2;
    run.inventory.ranks[0].memory_mhz = 2619;
    run.inventory.ranks[0].memory_bus_bits = 5120;
    return run;
  };
  EXPECT_THAT(told(local(1300)), IsEmpty());
  EXPECT_EQ(verdict_of(local(1300)).coverage.unjudged, 0);
  EXPECT_THAT(told(local(900)), ElementsAre("warn slow-gpu solo 0"));
  EXPECT_THAT(told(local(600)), ElementsAre("fail slow-gpu solo 0"));
}

TEST(Floors, TheFourGpusOfARacksTrayAreSwitched) {
  EXPECT_EQ(presumed_nvlink_gbps(spec_of("NVIDIA GB200"), 4), 900);
  EXPECT_EQ(presumed_nvlink_gbps(spec_of("NVIDIA GB300"), 4), 900);
  EXPECT_EQ(presumed_nvlink_gbps(spec_of("NVIDIA H100 80GB HBM3"), 4), 150);
}

}  // namespace fabricvet::judge
