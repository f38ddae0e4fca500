#include "nccl_log/log.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <tuple>

namespace fabricvet::nccl_log {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): the tests have one thread.
/// Writes to the log as NCCL would.
class LogTest : public testing::Test {
 protected:
  void SetUp() override { start("NONE", ""); }

  void start(const char* level, const std::string& file) {
    setenv("NCCL_DEBUG", level, 1);
    setenv("NCCL_DEBUG_SUBSYS", "", 1);
    setenv("NCCL_DEBUG_FILE", file.c_str(), 1);
    log = std::make_unique<Log>();
    path = std::getenv("NCCL_DEBUG_FILE");
    nccl = std::ofstream(path);
  }

  void say(std::string_view message) { nccl << "node:1:1 [0] NCCL INFO " << message << '\n' << std::flush; }

  Measurement transfer(const Connections& connections, int from, int to) {
    log->read();
    Measurement row;
    annotate_transfer(connections, from, to, 0, row);
    return row;
  }

  Measurement collective(const Connections& connections, Op op) {
    log->read();
    Measurement row;
    row.task.what.op = op;
    annotate_collective(connections, row);
    return row;
  }

  std::unique_ptr<Log> log;
  std::string path;
  std::ofstream nccl;
};
// NOLINTEND(concurrency-mt-unsafe)

TEST_F(LogTest, EachKindOfOperationHasItsOwnConnections) {
  const auto comm = log->begin_communicator();
  say("NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [2]mlx5_2:1/IB [RO]; OOB eth0:10.0.0.1<0>");
  say("NET/IB : Made virtual device [3] name=mlx5_2+mlx5_1 speed=400000 ndevs=2");
  say("Channel 05/0 : 0[0] -> 2[0] [send] via NET/IB/0");
  say("Channel 05/0 : 0[0] -> 1[1] via P2P/CUMEM");
  say("AllReduce: 8 Bytes -> Algo TREE proto LL channel{Lo..Hi}={0..0}");
  say("Channel 00/1 : 0[0] -> 2[0] [send] via NET/IB/3/GDRDMA/Shared");
  say("Channel 01/1 : 0[0] -> 2[0] [send] via NET/IB/3/GDRDMA/Shared");
  say("Channel 00/1 : 2[0] -> 0[0] [receive] via NET/IB/1/GDRDMA/Shared");
  auto row = transfer(*comm, 0, 2);
  EXPECT_EQ(std::tie(row.transport, row.src_nic, row.dst_nic, row.channels),
            std::tuple("NET/IB/GDRDMA", "mlx5_1+mlx5_2", "", 2));
  row = transfer(*comm, 2, 0);
  EXPECT_EQ(std::tie(row.src_nic, row.dst_nic, row.channels), std::tuple("", "mlx5_1", 1));
  row = collective(*comm, Op::all_reduce);
  EXPECT_EQ(std::tie(row.transport, row.src_nic, row.algorithm, row.protocol, row.channels),
            std::tuple("NET/IB+P2P/CUMEM", "mlx5_0", "TREE", "LL", 1));
  row = collective(*comm, Op::alltoall);
  EXPECT_EQ(std::tie(row.transport, row.algorithm, row.protocol), std::tuple("NET/IB/GDRDMA", "P2P", ""));
  log->use(comm);
  EXPECT_EQ(collective(*comm, Op::all_reduce).algorithm, "");
}

TEST_F(LogTest, LinesBelongToTheCommunicatorInUse) {
  const auto first = log->begin_communicator();
  say("NET/Socket : Using [0]lo:127.0.0.1<0>");
  say("ncclCommInitRankConfig comm 0x1 rank 0 nranks 1 cudaDev 0 - Init START");
  const auto second = log->begin_communicator();
  log->use(first);
  log->use(second);
  nccl << "node:1:1 [0] NCCL INFO Channel 00/1 : 0[0] -> 1[0] [send] via " << std::flush;
  log->read();
  nccl << "NET/Socket/0\n" << std::flush;
  EXPECT_EQ(transfer(*second, 0, 1).src_nic, "lo");
  EXPECT_EQ(transfer(*first, 0, 1).transport, "");
  EXPECT_EQ(collective(*first, Op::all_reduce).transport, "local");
}

TEST_F(LogTest, SharedMemoryChannelsOfCollectivesAreNotCountedForATransfer) {
  const auto comm = log->begin_communicator();
  say("Channel 07 : 0[0] -> 1[1] via SHM/direct/direct");
  log->use(comm);
  say("Channel 00 : 0[0] -> 1[1] via SHM/direct/direct");
  say("Connected all rings, use ring PXN 0 GDR 1");
  EXPECT_EQ(transfer(*comm, 0, 1).channels, 1);
  EXPECT_EQ(collective(*comm, Op::all_reduce).transport, "SHM");
}

TEST_F(LogTest, WhatWasReadTakesNoMemory) {
  const int probe = memfd_create("probe", 0);
  const bool punches = fallocate(probe, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 1) == 0;
  close(probe);
  if (!punches) GTEST_SKIP() << "this kernel cannot punch holes in a file in memory";
  for (int line = 0; line < 10000; ++line) say("AllReduce: 8 Bytes -> Algo TREE proto LL channel{Lo..Hi}={0..0}");
  log->read();
  struct stat file {};
  ASSERT_EQ(stat(path.c_str(), &file), 0);
  EXPECT_LT(file.st_blocks * 512, file.st_size / 4);
}

TEST_F(LogTest, TheUsersFileGetsItsLinesByTheEnd) {
  const auto stem = testing::TempDir() + "fabricvet-nccl-log.";
  start("INFO", stem + "%p");
  say("8 Bytes -> Algo 1 proto 0 time 1.0");
  say("Connected all trees");
  log.reset();
  const auto name = stem + std::to_string(getpid());
  std::string text;
  std::getline(std::ifstream(name), text, '\0');
  std::remove(name.c_str());
  EXPECT_EQ(text, "node:1:1 [0] NCCL INFO Connected all trees\n");
}

}  // namespace
}  // namespace fabricvet::nccl_log
