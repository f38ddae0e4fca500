#include "nccl_log/mnnvl.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "nccl_log/connections.hpp"
#include "nccl_log/log.hpp"

namespace fabricvet::nccl_log {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
/// What NCCL goes by for a pair that tests NICs, then for a rack's communicator, then for a pair again. As NCCL does,
/// it keeps the first value that it has read unless its version has NCCL_NO_CACHE, and that names the variable.
std::string values_read(int version, const char* users, Mnnvl most = Mnnvl::switched) {
  setenv("NCCL_MNNVL_ENABLE", users, 1);
  setenv("NCCL_NO_CACHE", "NCCL_OTHER", 1);
  MnnvlSwitch mnnvl(version);
  mnnvl.use(std::min(most, mnnvl.possible()));
  const bool rereads = version >= 22907 && std::string(std::getenv("NCCL_NO_CACHE")) == "NCCL_OTHER,NCCL_MNNVL_ENABLE";
  std::string values;
  for (const bool tests_nics : {true, false, true}) {
    mnnvl.prepare(tests_nics);
    values += values.empty() || rereads ? *std::getenv("NCCL_MNNVL_ENABLE") : values.front();
  }
  unsetenv("NCCL_MNNVL_ENABLE");
  unsetenv("NCCL_NO_CACHE");
  return values;
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(MnnvlSwitch, ChangesOnlyWhatNcclReadsAgain) {
  EXPECT_EQ(values_read(22907, ""), "020");
  EXPECT_EQ(values_read(23007, "1"), "010");
  EXPECT_EQ(values_read(22903, ""), "222");
  EXPECT_EQ(values_read(23007, "", Mnnvl::on), "222");
}

TEST(MnnvlSwitch, IsOffOutsideRacksAndWhereTheUserSaysSo) {
  EXPECT_EQ(values_read(23007, "0"), "000");
  EXPECT_EQ(values_read(22809, "1", Mnnvl::none), "000");
  EXPECT_EQ(values_read(23007, "", Mnnvl::off), "000");
}

TEST(SymmetricKernels, ShowWhetherTheyUsedMulticast) {
  const auto row_for = [](const std::string& kernel) {
    Connections connections;
    NicNames names;
    connections.take("AllReduce [Symmetric]: 1048576 Bytes -> Kernel " + kernel + " nchannels 16 nthreads 512 nWorks 1",
                     names);
    Measurement row{.task = {.what = {.op = Op::all_reduce}}};
    annotate_collective(connections, row);
    return std::tuple(row.algorithm, row.protocol, row.channels, row.transport);
  };
  EXPECT_EQ(row_for("AllReduce_RSxLDMC_AGxSTMC"), std::tuple("SYMMETRIC", "AllReduce_RSxLDMC_AGxSTMC", 16, "NVLS"));
  EXPECT_EQ(row_for("AllReduce_RSxLD_AGxST"), std::tuple("SYMMETRIC", "AllReduce_RSxLD_AGxST", 16, ""));
}

}  // namespace
}  // namespace fabricvet::nccl_log
