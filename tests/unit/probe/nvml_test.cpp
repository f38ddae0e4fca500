#include "probe/nvml.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <tuple>

namespace fabricvet::probe {
namespace {

TEST(Nvml, WithoutADriverAllIsUnknown) {
  const Nvml nvml("libfabricvet-no-such-library.so");
  EXPECT_EQ(nvml.driver_version(), "");
  EXPECT_TRUE(nvml.uuids().empty());
  EXPECT_FALSE(nvml.is_mig("GPU-a"));
  EXPECT_EQ(nvml.gauge("GPU-a")->clocks().sm_mhz, -1);
}

TEST(Nvml, ReadsAnOldDriverByUuid) {
#ifndef FABRICVET_FAKE_NVML
  GTEST_SKIP() << "built without nvml.h";
#else
  const Nvml nvml(FABRICVET_FAKE_NVML);
  EXPECT_EQ(nvml.driver_version(), "525.60");
  EXPECT_EQ(nvml.uuids(), (std::vector<std::string>{"GPU-a", "GPU-c"}));
  EXPECT_FALSE(nvml.is_mig("GPU-a"));
  EXPECT_TRUE(nvml.is_mig("GPU-c"));
  EXPECT_TRUE(nvml.is_mig("GPU-m"));

  const auto outlives_its_source = Nvml(FABRICVET_FAKE_NVML).gauge("GPU-a");
  const Clocks clocks = outlives_its_source->clocks();
  EXPECT_EQ(clocks.sm_mhz, 1980);
  EXPECT_EQ(clocks.mem_mhz, -1);
  EXPECT_EQ(clocks.throttle, 4);

  Rank rank{.uuid = "GPU-a"};
  nvml.describe(rank);
  EXPECT_EQ(std::tuple(rank.nvlinks, rank.pcie.device_gen, rank.vbios), std::tuple(-1, -1, ""));
  EXPECT_EQ(outlives_its_source->health().nvlink_errors, -1);
#endif
}

TEST(Nvml, ReadsTheIdentityAndEachXidOnce) {
#ifndef FABRICVET_FAKE_NVML
  GTEST_SKIP() << "built without nvml.h";
#else
  const Nvml nvml(FABRICVET_FAKE_NVML);
  const auto identity = [&](Rank rank) {
    nvml.describe(rank);
    return std::tuple(rank.serial, rank.part_number, rank.module_id);
  };
  EXPECT_EQ(identity({.uuid = "GPU-a"}), std::tuple("1654123012345", "692-2G520-0200-000", 6));
  EXPECT_EQ(identity({.uuid = "GPU-c"}), std::tuple("", "", -1));

  Inventory inventory{.ranks = {{}}};
  const auto gauge = nvml.gauge("GPU-a");
  gauge->clocks();
  for (int reading = 0; reading < 2; ++reading) record_health(gauge->health(), 0, inventory);
  EXPECT_TRUE(inventory.ranks[0].xids_watched);
  EXPECT_THAT(inventory.ranks[0].xids, testing::MatchesRegex("48 at 2[-0-9]+T[:0-9]+Z;63 at [^;]+"));
  EXPECT_FALSE(nvml.gauge("GPU-c")->health().xids_watched);
#endif
}

TEST(Nvml, FindsTheRackOfAGpuThatHasRegistered) {
#ifndef FABRICVET_FAKE_NVML_LINKS
  GTEST_SKIP() << "built without nvml.h";
#else
  const auto domain_of = [](const char* uuid) {
    Rank rank{.uuid = uuid};
    Nvml(FABRICVET_FAKE_NVML_LINKS).describe(rank);
    return rank.domain;
  };
  const NvlinkDomain tray = domain_of("GPU-blackwell");
  if (tray.state == FabricState::unsupported) GTEST_SKIP() << "this nvml.h is too old to describe a rack";
  EXPECT_EQ(std::tuple(tray.uuid, tray.clique, tray.health_mask, tray.health_summary),
            std::tuple("f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff", 4'000'000'000, 0xaa, 3));
  EXPECT_EQ(std::tuple(tray.chassis, tray.slot, tray.tray), std::tuple("1821025191021", 19, 9));
  const NvlinkDomain board = domain_of("GPU-hopper");
  EXPECT_EQ(std::tuple(board.uuid, board.state, board.health_mask), std::tuple("", FabricState::completed, 0xaa));
  EXPECT_TRUE(troubles_of(board).empty());
  const NvlinkDomain late = domain_of("GPU-lost");
  EXPECT_EQ(std::tuple(late.uuid, late.state, late.status), std::tuple("", FabricState::in_progress, -1));
  EXPECT_EQ(domain_of("GPU-card").state, FabricState::unsupported);
#endif
}

TEST(Nvml, DescribesEachKindOfGpu) {
#ifndef FABRICVET_FAKE_NVML_LINKS
  GTEST_SKIP() << "built without nvml.h";
#else
  const Nvml nvml(FABRICVET_FAKE_NVML_LINKS);
  const auto described = [&](Rank rank) {
    nvml.describe(rank);
    return std::tuple(rank.nvlinks, rank.nvswitch, rank.c2c, rank.pcie.device_gen);
  };
  EXPECT_EQ(described({.uuid = "GPU-hopper"}), std::tuple(17, true, false, 5));
  EXPECT_EQ(described({.uuid = "GPU-blackwell"}), std::tuple(18, true, true, 4));
  EXPECT_EQ(described({.uuid = "GPU-mesh"}), std::tuple(6, false, false, 4));
  EXPECT_EQ(described({.uuid = "GPU-lost"}), std::tuple(-1, false, false, 4));
  const auto unsupported_on = [&](const char* model, int chip) {
    return std::get<0>(described({.model = model, .uuid = "GPU-card", .compute_capability = chip}));
  };
  EXPECT_EQ(unsupported_on("NVIDIA L40S", 89), 0);
  EXPECT_EQ(unsupported_on("NVIDIA H100 PCIe", 90), 0);
  EXPECT_EQ(unsupported_on("NVIDIA H100 80GB HBM3", 90), -1);
  Rank grace{.uuid = "GPU-blackwell"};
  nvml.describe(grace);
  EXPECT_EQ(std::tuple(grace.c2c_links, grace.c2c_links_up, grace.c2c_link_mbps), std::tuple(5, 4, 44712));
  Rank mesh{.uuid = "GPU-mesh"};
  EXPECT_EQ(nvml.describe(mesh).at(3), "0000:1b:00.0");
  EXPECT_EQ(mesh.vbios, "96.00.74");

  const auto counted = [&](const char* uuid) {
    const auto gauge = nvml.gauge(uuid);
    const Health health = gauge->health();
    EXPECT_EQ(gauge->health().nvlink_errors, health.nvlink_errors);
    EXPECT_EQ(std::tuple(gauge->link().gen, gauge->link().width), std::tuple(4, 8));
    return std::tuple(health.nvlinks, health.pcie_replays, health.nvlink_errors, health.ecc_errors);
  };
  EXPECT_EQ(counted("GPU-hopper"), std::tuple(17, 3, 6, 1));
  EXPECT_EQ(nvml.gauge("GPU-hopper")->health().nvlink_recoveries, 4);
  EXPECT_EQ(nvml.gauge("GPU-blackwell")->health().nvlink_recoveries, 18);
  EXPECT_EQ(nvml.gauge("GPU-blackwell")->health().c2c_errors, 5);
  EXPECT_EQ(counted("GPU-blackwell"), std::tuple(18, 5, 18, -1));
  EXPECT_EQ(counted("GPU-mesh"), std::tuple(6, -1, 9, -1));
  EXPECT_EQ(counted("GPU-card"), std::tuple(-1, -1, -1, -1));
#endif
}

}  // namespace
}  // namespace fabricvet::probe
