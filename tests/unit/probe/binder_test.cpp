#include "probe/binder.hpp"

#include <gtest/gtest.h>
#include <hwloc.h>
#include <sched.h>
#include <sys/mman.h>

#include <cstring>
#include <future>
#include <random>

#include "probe/bitmap.hpp"
#include "probe/placement.hpp"
#include "unit/probe/tree.hpp"

namespace fabricvet::probe {
namespace {

/// The machine of Tree::add_eight_gpus, as seen from a cgroup that allows these CPUs.
Binder two_sockets(const Tree& tree, const Environment& environment = {}, const std::string& allowed = "0-31") {
  const std::filesystem::path xml = tree.root() / "machine.xml";
  hwloc_topology_t machine = nullptr;
  hwloc_topology_init(&machine);
  EXPECT_EQ(hwloc_topology_set_synthetic(machine, "pack:2 [numa] core:8 pu:2(indexes=2*16:1*2)"), 0);
  hwloc_topology_load(machine);
  hwloc_topology_restrict(machine, Bitmap(parse_cpu_list(allowed)).get(), 0);
  EXPECT_EQ(hwloc_topology_export_xml(machine, xml.c_str(), 0), 0);
  hwloc_topology_destroy(machine);
  tree.write("sys/devices/system/cpu/online", "0-31");
  return {xml, tree.root(), environment};
}

TEST(Binder, EachRankGetsWholeCoresNearItsGpu) {
  const Tree tree;
  const auto gpus = tree.add_eight_gpus();
  const Binder topology = two_sockets(tree);
  for (int rank = 0; rank < 8; ++rank) {
    const Binding binding = topology.plan(gpus, rank);
    EXPECT_EQ(binding.cpus, fmt::format("{}-{},{}-{}", 2 * rank, 2 * rank + 1, 2 * rank + 16, 2 * rank + 17));
    EXPECT_EQ(binding.cpu_count, 4);
    EXPECT_EQ(binding.numa, rank / 4);
    EXPECT_EQ(binding.memory_numa, rank / 4);
  }
  EXPECT_EQ(topology.plan({gpus[7]}, 0).cpus, "8-15,24-31");
}

TEST(Binder, ACgroupOnOneSocketIsSharedByAll) {
  const Tree tree;
  const auto gpus = tree.add_eight_gpus();
  const Binding far = two_sockets(tree, {}, "0-7,16-23").plan(gpus, 7);
  EXPECT_EQ(far.cpus, "0-7,16-23");
  EXPECT_EQ(far.numa, 1);
}

TEST(Binder, UnknownLocalitySplitsWhatIsAllowed) {
  const Tree tree;
  const auto gpus = tree.add_eight_gpus(false);
  const Binding binding = two_sockets(tree).plan({gpus[0], gpus[1]}, 1);
  EXPECT_EQ(binding.cpus, "8-15,24-31");
  EXPECT_EQ(binding.numa, -1);
  EXPECT_EQ(binding.memory_numa, -1);
}

TEST(Binder, RanksWithoutGpusGoInBlocks) {
  const Tree tree;
  const Binder topology = two_sockets(tree);
  const auto plan = [&](int ranks, int rank) { return topology.plan(std::vector<std::string>(ranks), rank); };
  EXPECT_EQ(plan(4, 1).cpus, "4-7,20-23");
  EXPECT_EQ(plan(4, 2).numa, 1);
  EXPECT_EQ(plan(16, 8).cpus, "8-15,24-31");
  EXPECT_EQ(plan(17, 8).cpus, "0-31");
}

TEST(Binder, StaysInsideASlurmJobThatNoCgroupHolds) {
  const Tree tree;
  const std::vector<std::string> gpu{tree.add_eight_gpus()[7]};
  Environment job{{"SLURM_JOB_ID", "1"},
                  {"SLURM_STEP_ID", "0"},
                  {"SLURM_JOB_CPUS_PER_NODE", "32(x2),4"},
                  {"SLURM_CPU_BIND_TYPE", "mask_cpu:"},
                  {"SLURM_CPU_BIND_LIST", "0x00000003,0x00000300"}};
  EXPECT_EQ(two_sockets(tree, job).plan(gpu, 0).cpus, "8-9");
  EXPECT_EQ(two_sockets(tree, job, "0-11").plan(gpu, 0).cpus, "8-11");
  job["SLURM_JOB_CPUS_PER_NODE"] = "32(x3)";
  EXPECT_EQ(two_sockets(tree, job).plan(gpu, 0).cpus, "8-15,24-31");
  tree.add_step("0-1,12-13");
  EXPECT_EQ(two_sockets(tree, {{"SLURM_JOB_ID", "1"}, {"OMPI_COMM_WORLD_SIZE", "1"}}).plan(gpu, 0).cpus, "12-13");
}

TEST(Binder, ClaimsNoBindingOnAnotherOrUnreadableMachine) {
  const Tree tree;
  EXPECT_EQ(two_sockets(tree).bind({""}, 0).cpu_count, -1);
  EXPECT_EQ(Binder(tree.root() / "missing.xml", tree.root()).bind({""}, 0).cpus, "");
}

TEST(Binder, WidensEveryThreadOfAPinnedProcess) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  std::promise<void> bound;
  auto cpus_of_older_thread = std::async(std::launch::async, [&] {
    bound.get_future().wait();
    cpu_set_t own;
    return sched_getaffinity(0, sizeof own, &own) == 0 ? CPU_COUNT(&own) : -1;
  });
  Binder topology;
  const std::vector<std::string> absent_gpu{"ffff:ff:00.0"};
  const Binding binding = topology.bind(absent_gpu, 0);
  bound.set_value();
  EXPECT_EQ(binding.cpus, topology.plan(absent_gpu, 0).cpus);
  EXPECT_GE(binding.cpu_count, CPU_COUNT(&before));
  EXPECT_EQ(cpus_of_older_thread.get(), binding.cpu_count);
  sched_setaffinity(0, sizeof before, &before);
}

TEST(Binder, AnAreaLiesWhereItWasBound) {
  Binder topology;
  const int numa = topology.plan({""}, 0).memory_numa;
  constexpr std::size_t kBytes = 1 << 20;
  void* const area = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(area, MAP_FAILED);
  EXPECT_FALSE(topology.bind_area(area, kBytes, 1000));
  const bool bound = topology.bind_area(area, kBytes, numa);
  std::memset(area, 1, kBytes);
  const int found = topology.node_of_area(area, kBytes);
  munmap(area, kBytes);
  if (!bound || found < 0) GTEST_SKIP() << "this system does not let a process bind memory or ask where it lies";
  EXPECT_EQ(found, numa);
}

TEST(Placement, RanksHaveTheSameCoresOrNoneInCommon) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Core> cores;
    const int each = 1 + static_cast<int>(random() % 12);
    for (int core = 0; core < 3 * each; ++core) cores.push_back({{core, core + 100}, core / each});
    std::vector<Locality> gpus(1 + random() % 8);
    for (Locality& gpu : gpus) gpu.numa = static_cast<int>(random() % 3);
    std::map<int, CpuSet> owner;
    for (int rank = 0; rank < std::ssize(gpus); ++rank) {
      const CpuSet cpus = place_near(cores, gpus, rank).cpus;
      const bool whole_node = std::ssize(cpus) == 2 * each;
      ASSERT_TRUE(whole_node || cpus.size() >= 4);
      for (const int cpu : cpus) {
        ASSERT_EQ(cpu % 100 / each, gpus[rank].numa);
        ASSERT_TRUE(cpus.contains((cpu + 100) % 200));
        ASSERT_TRUE(owner.emplace(cpu, cpus).second || (whole_node && owner[cpu] == cpus));
      }
    }
  }
}

}  // namespace
}  // namespace fabricvet::probe
