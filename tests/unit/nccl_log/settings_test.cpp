#include "nccl_log/settings.hpp"

#include <gtest/gtest.h>

#include "nccl_log/patience.hpp"

namespace fabricvet::nccl_log {
namespace {

constexpr const char* kChannels = "NCCL_NCHANNELS_PER_NET_PEER";

std::string nothing_chosen(const char* /*variable*/) { return ""; }
std::string one_chosen(const char* /*variable*/) { return "1"; }

TEST(Settings, CommunicatorsNeverBlockWhateverTheUserChose) {
  EXPECT_EQ(needed_settings(23203, one_chosen).at("NCCL_COMM_BLOCKING"), "0");
}

TEST(Settings, OnlyAnOldNcclGetsItsChannelsFromTheEnvironment) {
  EXPECT_EQ(needed_settings(22707, nothing_chosen).at(kChannels), "4");
  EXPECT_FALSE(needed_settings(22800, nothing_chosen).contains(kChannels));
}

TEST(Settings, TheUsersChannelsStand) { EXPECT_FALSE(needed_settings(22707, one_chosen).contains(kChannels)); }

TEST(Settings, RanksOnOneGpuAreOneHostOnlyWhereNcclAllowsIt) {
  const auto host = [](int version, const char* process) {
    return shared_gpu_settings(version, "alpha", process, nothing_chosen).at("NCCL_HOSTID");
  };
  EXPECT_NE(host(22907, "1"), host(22907, "2"));
  EXPECT_EQ(host(23000, "1"), host(23000, "2"));
  EXPECT_EQ(shared_gpu_settings(23007, "alpha", "1", nothing_chosen).at("NCCL_MULTI_RANK_GPU_ENABLE"), "1");
  EXPECT_EQ(shared_gpu_settings(23007, "alpha", "1", nothing_chosen).at("NCCL_MAX_CTAS"), "8");
  EXPECT_FALSE(shared_gpu_settings(23007, "alpha", "1", one_chosen).contains("NCCL_MAX_CTAS"));
}

TEST(Settings, ACallThatTheyRuleOutIsKnownByItsMessage) {
  EXPECT_TRUE(is_ruled_out_by_settings("Error : no algorithm/protocol available"));
  EXPECT_TRUE(is_ruled_out_by_settings("No algorithm/protocol available for function AllGather"));
  EXPECT_FALSE(is_ruled_out_by_settings("Cuda failure 'out of memory'"));
}

/// How a wait ends in which the log grows every 10 s up to some moment, and after how long.
std::pair<Patience::Answer, int> end_of_wait(int ranks, int grows_until_s) {
  Patience patience(60, ranks);
  for (int seconds = 0;; ++seconds) {
    const Patience::Answer answer = patience.after(seconds, 5 + std::min(seconds, grows_until_s) / 10);
    if (answer != Patience::Answer::wait) return {answer, seconds};
  }
}

TEST(Patience, FollowsProgressAndTheSizeOfTheJob) {
  EXPECT_EQ(end_of_wait(2, 0), std::pair(Patience::Answer::stalled, 61));
  EXPECT_EQ(end_of_wait(2, 180), std::pair(Patience::Answer::stalled, 241));
  EXPECT_EQ(end_of_wait(2048, 0), std::pair(Patience::Answer::stalled, 181));
  EXPECT_EQ(end_of_wait(2, 9999), std::pair(Patience::Answer::too_slow, 602));
}

}  // namespace
}  // namespace fabricvet::nccl_log
