#include "probe/node.hpp"

#include <gtest/gtest.h>

#include "unit/probe/tree.hpp"

namespace fabricvet::probe {
namespace {

TEST(Pci, SpellingsBecomeThatOfSysfs) {
  EXPECT_EQ(normal_pci("00000000:1B:00.0"), "0000:1b:00.0");
  EXPECT_EQ(normal_pci("0009:01:00.0"), "0009:01:00.0");
  EXPECT_EQ(normal_pci("1B:00.0"), "0000:1b:00.0");
  EXPECT_EQ(normal_pci("00010000:01:00.0"), "10000:01:00.0");
  for (const char* bad : {"", "N/A", "0000:1b:00", "0000:zz:00.0", "::."}) EXPECT_EQ(normal_pci(bad), "") << bad;
}

TEST(Pci, FindsOnlyNvidiaGpusAndTheirPaths) {
  const Tree tree;
  const std::vector<std::string> gpus = tree.add_eight_gpus();
  tree.add_device("0000:05:00.0", "pci0000:00", "0x10de", "0x068000");  // NVSwitch
  tree.add_device("0000:1b:00.1", "pci0000:18", "0x10de", "0x040300");  // sound
  tree.add_device("0000:03:00.0", "pci0000:00", "0x1a03", "0x030000");  // the board's own display
  EXPECT_EQ(pci_gpus(tree.root()), gpus);
  EXPECT_EQ(probe_node({}, tree.root()).pci_gpus, 8);
  EXPECT_EQ(pci_path("00000000:1B:00.0", tree.root()), "pci0000:18/0000:18:01.0");
  EXPECT_EQ(pci_path("0000:ff:00.0", tree.root()), "");
  EXPECT_EQ(pci_path("", tree.root()), "");
}

TEST(Pci, AHiddenBusDoesNotHideTheGpu) {
  const std::vector<std::vector<std::string>> sandboxes = {{"dev/nvidia3", "dev/nvidiactl", "dev/nvidia-uvm"},
                                                           {"proc/driver/nvidia/gpus/0000:1b:00.0/information"},
                                                           {"dev/dxg", "usr/lib/wsl/lib/libcuda.so.1"}};
  for (const auto& files : sandboxes) {
    const Tree tree;
    tree.add_device("0000:03:00.0", "pci0000:00", "0x1414", "0x030200");
    EXPECT_EQ(count_gpus(tree.root()), 0);
    for (const std::string& file : files) tree.write(file, "");
    EXPECT_EQ(count_gpus(tree.root()), 1) << files[0];
  }
}

TEST(Node, WhatCannotBeReadIsUnknown) {
  const Tree tree;
  create_directories(tree.root() / "proc/meminfo");
  const Node node = probe_node({}, tree.root());
  EXPECT_EQ(node.name, host_name());
  EXPECT_EQ(node.leaf + node.boot_id + node.kernel + node.memory_nodes, "");
  EXPECT_EQ(node.pci_gpus, -1);
  EXPECT_EQ(node.free_memory, -1);
  EXPECT_EQ(node.free_shared_memory, -1);
}

TEST(Node, ReadsTheKernelsFiles) {
  const Tree tree;
  tree.write("proc/sys/kernel/random/boot_id", "b00t");
  tree.write("proc/sys/kernel/osrelease", "6.8.0");
  tree.write("proc/self/status", "Mems_allowed:\t03\nMems_allowed_list:\t0-1");
  tree.write("dev/shm/file", "");
  const Node node = probe_node({}, tree.root());
  EXPECT_EQ(node.boot_id, "b00t");
  EXPECT_EQ(node.kernel, "6.8.0");
  EXPECT_EQ(node.memory_nodes, "0-1");
  EXPECT_GT(node.free_shared_memory, 0);
}

TEST(Node, AGpusOwnMemoryIsNoHostMemory) {
  const Tree tree;
  tree.write("proc/self/status", "Mems_allowed_list:\t0-2,10");
  tree.write("proc/driver/nvidia/gpus/0009:01:00.0/numa_status", "Node: 2\nStatus: online");
  tree.write("proc/driver/nvidia/gpus/0019:01:00.0/numa_status", "Node: 10\nStatus: online");
  tree.write("proc/driver/nvidia/gpus/0029:01:00.0/numa_status", "Node: 0\nStatus: disabled");
  EXPECT_EQ(probe_node({}, tree.root()).memory_nodes, "0-1");
}

TEST(Node, SlurmsAddressGivesALeafOrABlock) {
  const Tree tree;
  const auto leaf_and_block = [&](const char* name, const char* address, const char* pattern) {
    const Node node = probe_node(
        {{"SLURMD_NODENAME", name}, {"SLURM_TOPOLOGY_ADDR", address}, {"SLURM_TOPOLOGY_ADDR_PATTERN", pattern}},
        tree.root());
    return node.leaf + "|" + node.block;
  };
  EXPECT_EQ(leaf_and_block("n1", "spine.leaf0.n1", "switch.switch.node"), "leaf0|");
  EXPECT_EQ(leaf_and_block("n1.example.org", "spine.leaf0.n1.example.org", "switch.switch.node"), "leaf0|");
  EXPECT_EQ(leaf_and_block("n1", "sw.2.1.sw.1.7.n1", "switch.switch.node"), "sw.2.1.sw.1.7|");
  EXPECT_EQ(leaf_and_block("n1", ".leaf0.n1", "switch.switch.node"), "leaf0|");
  EXPECT_EQ(leaf_and_block("", "rack3.n1.example.org", "block.node"), "|rack3");
  EXPECT_EQ(leaf_and_block("n1", "ring0:5.n1", "ring.node"), "|");
  EXPECT_EQ(leaf_and_block("n1", "n1", "node"), "|");
}

TEST(Node, IgnoresANameThatMpirunBroughtFromAnotherNode) {
  const Tree tree;
  Environment environment{{"SLURMD_NODENAME", "first-node"},
                          {"SLURM_TOPOLOGY_ADDR", "leaf0.first-node"},
                          {"SLURM_TOPOLOGY_ADDR_PATTERN", "switch.node"}};
  EXPECT_EQ(probe_node(environment, tree.root()).name, "first-node");
  environment["OMPI_COMM_WORLD_SIZE"] = "2";
  EXPECT_EQ(probe_node(environment, tree.root()).name, host_name());
  EXPECT_EQ(probe_node(environment, tree.root()).leaf, "");
  tree.add_step("0-31",
                {"SLURMD_NODENAME=n2", "SLURM_TOPOLOGY_ADDR=leaf1.n2", "SLURM_TOPOLOGY_ADDR_PATTERN=switch.node"});
  EXPECT_EQ(probe_node(environment, tree.root()).name, "n2");
  EXPECT_EQ(probe_node(environment, tree.root()).leaf, "leaf1");
}

TEST(Node, FreeMemoryUnderCgroupV2) {
  const Tree tree;
  tree.write("proc/meminfo", "MemFree:  1 kB\nMemAvailable:   100 kB");
  tree.write("proc/self/cgroup", "0::/job/task");
  tree.write("sys/fs/cgroup/job/task/memory.max", "max");
  EXPECT_EQ(probe_node({}, tree.root()).free_memory, 102400);
  tree.write("sys/fs/cgroup/job/memory.max", "9000");
  tree.write("sys/fs/cgroup/job/memory.current", "8000");
  tree.write("sys/fs/cgroup/job/memory.stat", "file 7000\nshmem 2000\ninactive_file 3000\nactive_file 2000");
  EXPECT_EQ(probe_node({}, tree.root()).free_memory, 6000);
  tree.write("sys/fs/cgroup/job/memory.current", "20000");
  EXPECT_EQ(probe_node({}, tree.root()).free_memory, 0);
}

TEST(Node, FreeMemoryUnderCgroupV1InAContainer) {
  const Tree tree;
  tree.write("proc/self/cgroup", "5:cpuset:/\n4:memory:/path/on/the/host");
  tree.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(probe_node({}, tree.root()).free_memory, -1);
  tree.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000");
  tree.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "8000");
  tree.write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 3000");
  EXPECT_EQ(probe_node({}, tree.root()).free_memory, 4000);
}

TEST(Node, ListsItsImexChannels) {
  const Tree tree;
  EXPECT_EQ(probe_node({}, tree.root()).imex_channels, "");
  for (const char* name : {"channel0", "channel12", "other"})
    tree.write(std::string("dev/nvidia-caps-imex-channels/") + name, "");
  EXPECT_EQ(probe_node({}, tree.root()).imex_channels, "0,12");
}

}  // namespace
}  // namespace fabricvet::probe
