#include <gtest/gtest.h>
#include <sys/resource.h>

#include <tuple>

#include "probe/inspector.hpp"
#include "probe/isolation.hpp"
#include "probe/nics.hpp"
#include "probe/node.hpp"
#include "probe/wiring.hpp"
#include "topology/ports.hpp"
#include "unit/probe/server.hpp"

namespace fabricvet::probe {
namespace {

auto figures(const PcieLink& link) {
  return std::tuple(link.gen, link.width, link.device_gen, link.device_width, link.slot_gen, link.slot_width,
                    link.narrow_bridge);
}

/// A job on all of the tree's GPUs.
Inventory job_on(const Tree& tree) {
  Inventory job{.nodes = {Node{}}, .nics = probe_nics(tree.root())};
  for (const std::string& pci : pci_gpus(tree.root())) {
    const int gpu = static_cast<int>(job.ranks.size());
    job.ranks.push_back({.gpu = gpu, .pci = pci, .pci_path = pci_path(pci, tree.root()), .numa = gpu / 4});
  }
  topology::record_port_ties(job);
  return job;
}

Inspector inspector_of(const Tree& tree, const std::string& pci) {
  return {std::make_unique<GpuGauge>(), Rank{.pci = pci}, true, tree.root()};
}

TEST(Evidence, AHealthyServer) {
  const Server server;
  const Inventory job = job_on(server);
  ASSERT_EQ(job.nics.size(), 9U);
  EXPECT_EQ(std::tuple(job.nics[0].name, job.nics[0].rdma, job.nics[0].rate_gbit), std::tuple("eth0", false, 10));
  for (int gpu = 0; gpu < 8; ++gpu) {
    const Nic& nic = job.nics[gpu + 1];
    EXPECT_EQ(job.ranks[gpu].nic, fmt::format("mlx5_{}", gpu));
    EXPECT_EQ(std::tuple(nic.gpu, nic.pci, nic.numa, nic.state, nic.rate_gbit, nic.firmware, nic.rdma),
              std::tuple(gpu, Server::nic(gpu), gpu / 4, "up", 400, "28.39.1002", true));
    EXPECT_EQ(figures(nic.pcie), std::tuple(5, 16, 5, 16, 5, 16, ""));
    EXPECT_EQ(figures(read_pcie_link(Server::gpu(gpu), server.root())), figures(nic.pcie));
  }
}

TEST(Evidence, ALinkCountsOnlyUnderLoad) {
  const Server server;
  server.set(Server::gpu(2), "current_link_speed", "2.5 GT/s PCIe");
  server.set(Server::gpu(2), "current_link_width", "8");
  Inspector inspector = inspector_of(server, Server::gpu(2));
  EXPECT_EQ(figures(inspector.health().pcie), std::tuple(-1, -1, 5, 16, 5, 16, ""));
  for (const char* speed : {"2.5 GT/s PCIe", "16.0 GT/s PCIe", "2.5 GT/s PCIe"}) {
    server.set(Server::gpu(2), "current_link_speed", speed);
    inspector.note_load();
  }
  EXPECT_EQ(figures(inspector.health().pcie), std::tuple(4, 8, 5, 16, 5, 16, ""));
}

TEST(Evidence, ReadingsThinOutAndEndAtTheMaximum) {
  struct Counting : GpuGauge {
    LinkMode link() override { return ++readings < 100 ? LinkMode{4, 16} : LinkMode{5, 16}; }
    int readings = 0;
  };
  auto owned = std::make_unique<Counting>();
  const Counting& gauge = *owned;
  const Tree tree;
  Inspector inspector(std::move(owned), {.pci = "0000:1b:00.0", .pcie = {.device_gen = 5, .device_width = 16}}, false,
                      tree.root());
  for (int burst = 0; burst < 200; ++burst) inspector.note_load();
  EXPECT_LT(gauge.readings, 100);
  for (int burst = 0; burst < 2000; ++burst) inspector.note_load();
  EXPECT_EQ(gauge.readings, 100);
  EXPECT_EQ(inspector.pcie().gen, 5);
}

TEST(Evidence, ANarrowBridgeDiffersFromASlotThatIsNarrowByDesign) {
  const Server server;
  const auto link = [&](int gpu) { return figures(read_pcie_link(Server::gpu(gpu), server.root())); };
  server.set(Server::uplink(4), "current_link_width", "8");
  EXPECT_EQ(link(5), std::tuple(5, 16, 5, 16, 5, 16, Server::uplink(4)));
  EXPECT_EQ(link(6), std::tuple(5, 16, 5, 16, 5, 16, ""));
  server.set(Server::root_port(4), "max_link_width", "8");
  server.set(Server::root_port(4), "max_link_speed", "16 GT/s");
  EXPECT_EQ(link(5), std::tuple(5, 16, 5, 16, 4, 8, ""));
}

TEST(Evidence, MadeUpBridgesSayNothingOfTheSlot) {
  const Server server;
  server.set(Server::root_port(0), "vendor", "0x1b36");
  server.set(Server::slot(2), "max_link_width", "1");
  for (const std::string& device : {Server::gpu(0), Server::gpu(2), std::string("0000:01:00.0")}) {
    EXPECT_EQ(figures(read_pcie_link(device, server.root())), std::tuple(5, 16, 5, 16, -1, -1, ""));
  }
}

TEST(Evidence, ADeadPortStaysWithItsGpu) {
  const Server server;
  server.set_port(3, "state", "1: DOWN");
  server.set_port(4, "state", "2: INIT");
  const Inventory job = job_on(server);
  EXPECT_EQ(job.ranks[3].nic, "mlx5_3");
  EXPECT_EQ(std::tuple(job.nics[4].state, job.nics[4].rate_gbit, job.nics[4].gpu), std::tuple("down", -1, 3));
  EXPECT_EQ(job.nics[5].state, "init");
}

TEST(Evidence, CountersRiseFromTheirFirstReading) {
  const Server server;
  Inventory job = job_on(server);
  job.nics[2].leaf = "leaf1";
  Inspector inspector = inspector_of(server, Server::gpu(0));
  record_health(inspector.health(), 0, job);
  EXPECT_EQ(std::tuple(job.nics[2].errors.before, job.nics[2].errors.after), std::tuple(3, 3));
  server.set_port(1, "counters/symbol_error", "8");
  server.set_port(1, "counters/link_downed", "2");
  remove_all(server.root() / "sys/class/infiniband/mlx5_7");
  record_health(inspector.health(), 0, job);
  EXPECT_EQ(std::tuple(job.nics[2].errors.rise(), job.nics[2].link_downs.rise(), job.nics[2].leaf, job.nics[2].gpu),
            std::tuple(7, 1, "leaf1", 1));
  EXPECT_EQ(job.nics[3].errors.rise(), 0);
  EXPECT_EQ(job.nics[8].state, "down");
}

TEST(Evidence, ABareVirtualMachineIsUnknown) {
  const Tree tree;
  tree.add_device("0000:00:04.0", "pci0000:00", "0x10de", "0x030200");
  tree.add_interface("lo");
  Inspector inspector = inspector_of(tree, "0000:00:04.0");
  inspector.note_load();
  const Health health = inspector.health();
  EXPECT_EQ(figures(health.pcie), figures({}));
  EXPECT_TRUE(health.nics.empty());
  EXPECT_EQ(iommu_mode({"0000:00:04.0"}, tree.root()) + acs_state({"0000:00:04.0"}, tree.root()), "");

  for (const char* name : {"veth0", "of-the-host"}) tree.add_interface(name);
  tree.write("proc/self/net/dev", "Inter-|\n    lo: 0\n veth0: 0");
  const Inventory job = job_on(tree);
  ASSERT_EQ(job.nics.size(), 1U);
  EXPECT_EQ(std::tuple(job.ranks[0].nic, job.nics[0].rate_gbit), std::tuple("veth0", -1));
}

TEST(Evidence, IommuMode) {
  const Server server;
  const std::vector<std::string> gpus = pci_gpus(server.root());
  create_directories(server.root() / "sys/kernel/iommu_groups");
  EXPECT_EQ(iommu_mode(gpus, server.root()), "off");
  server.write("sys/kernel/iommu_groups/0/type", "DMA");
  EXPECT_EQ(iommu_mode(gpus, server.root()), "");
  EXPECT_EQ(iommu_mode({}, server.root()), "translated");
  for (const std::string& gpu : gpus) server.set(gpu, "iommu_group/type", "identity");
  EXPECT_EQ(iommu_mode(gpus, server.root()), "passthrough");
  server.set(gpus[6], "iommu_group/type", "DMA-FQ");
  EXPECT_EQ(iommu_mode(gpus, server.root()), "translated");
}

TEST(Evidence, AcsOnlyWhereConfigSpaceIsReadable) {
  const Server server;
  const std::vector<std::string> gpus{Server::gpu(0)};
  std::string config(4096, '\0');
  config.replace(0x100, 4, std::string("\x01\x00\x01\x14", 4));  // Error reporting, and then ACS at 0x140.
  config.replace(0x140, 8, std::string("\x0d\x00\x01\x00\x1f\x00\x01\x00", 8));
  for (const std::string& bridge : bridges_above(gpus[0], server.root())) server.set(bridge, "config", config);
  EXPECT_EQ(acs_state(gpus, server.root()), "off");
  server.set(Server::root_port(0), "config", config.substr(0, 64));
  EXPECT_EQ(acs_state(gpus, server.root()), "");
  config[0x146] = 0x1d;
  server.set(Server::slot(0), "config", config);
  EXPECT_EQ(acs_state(gpus, server.root()), "on");
}

TEST(Evidence, MemlockIsTheSoftLimit) {
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_MEMLOCK, &before), 0);
  const rlimit lowered{std::min<rlim_t>(4096, before.rlim_max), before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &lowered), 0);
  EXPECT_EQ(probe_node({}, Tree().root()).memlock, static_cast<std::int64_t>(lowered.rlim_cur));
  setrlimit(RLIMIT_MEMLOCK, &before);
}

TEST(Evidence, NvlinksBetweenTwoGpus) {
  const auto between = [](const Rank& from, const Rank& to, const std::vector<std::string>& ends) {
    Inventory job{.ranks = {from, to}, .links = {{0, 1}}};
    count_nvlinks({ends, {}}, job);
    return job.links[0].nvlinks;
  };
  EXPECT_EQ(between({.pci = "a", .nvlinks = 18, .nvswitch = true}, {.pci = "b", .nvlinks = 16, .nvswitch = true}, {}),
            16);
  const Rank meshed{.pci = "a", .nvlinks = 3};
  EXPECT_EQ(between(meshed, {.pci = "b", .nvlinks = 3}, {"b", "c", "b"}), 2);
  EXPECT_EQ(between(meshed, {.pci = "d", .nvlinks = 3}, {"b", "c", "b"}), 0);
  EXPECT_EQ(between(meshed, {.pci = "b", .nvlinks = 3}, {"b", "", "b"}), -1);
  EXPECT_EQ(between({.pci = "a"}, {.pci = "b", .nvlinks = 0}, {}), 0);
  EXPECT_EQ(between({.pci = "a"}, {.pci = "b"}, {}), -1);
}

}  // namespace
}  // namespace fabricvet::probe
