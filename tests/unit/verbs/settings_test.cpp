#include "verbs/settings.hpp"

#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <map>
#include <vector>

namespace fabricvet::verbs {
namespace {

using Variables = std::map<std::string, std::string>;

Settings settings_of(Variables variables) {
  return read_settings([&](const char* name) { return variables[name]; });
}

Gid gid_of(const char* address, int version) {
  Gid gid{.roce_version = version};
  EXPECT_EQ(inet_pton(AF_INET6, address, gid.bytes.data()), 1);
  return gid;
}

int chosen(const Variables& variables, const std::vector<Gid>& table, bool roce = true) {
  return choose_gid(settings_of(variables), roce, static_cast<int>(table.size()),
                    [&](int index) { return table.at(index); });
}

TEST(Settings, FollowNcclsVariablesAndDefaults) {
  const Settings plain = settings_of({{"NCCL_IB_TC", "many"}, {"NCCL_IB_SL", "16"}, {"NCCL_IB_GID_INDEX", "-1"}});
  EXPECT_EQ(std::tuple(plain.traffic_class, plain.service_level, plain.gid_index, plain.queue_pairs),
            std::tuple(0, 0, -1, 1));
  const Settings site = settings_of({{"NCCL_IB_TC", "41"},
                                     {"NCCL_IB_SL", "0x3"},
                                     {"NCCL_IB_PKEY", "2"},
                                     {"NCCL_IB_QPS_PER_CONNECTION", "4"},
                                     {"NCCL_IB_PCI_RELAXED_ORDERING", "0"}});
  EXPECT_EQ(
      std::tuple(site.traffic_class, site.service_level, site.pkey_index, site.queue_pairs, site.relaxed_ordering),
      std::tuple(41, 3, 2, 4, false));
}

TEST(Gids, OnRoceAreChosenByFamilyRangeAndVersion) {
  const std::vector table{gid_of("fe80::1", 1),
                          gid_of("fe80::1", 2),
                          gid_of("::ffff:10.1.0.5", 1),
                          gid_of("::ffff:10.1.0.5", 2),
                          Gid{},
                          gid_of("::ffff:10.130.0.5", 2),
                          gid_of("fd00::5", 2)};
  EXPECT_EQ(chosen({}, table), 3);
  EXPECT_EQ(chosen({{"NCCL_IB_ROCE_VERSION_NUM", "1"}}, table), 2);
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_RANGE", "10.128.0.0/9"}}, table), 5);
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_RANGE", "10.128.0.0/33"}}, table), 3) << "a range that cannot be read is ignored";
  EXPECT_EQ(chosen({{"NCCL_IB_ADDR_FAMILY", "AF_INET6"}}, table), 6);
  EXPECT_EQ(chosen({{"NCCL_IB_GID_INDEX", "1"}}, table), 1);
  EXPECT_EQ(chosen({}, {table[0], table[1]}), 0);
  EXPECT_EQ(chosen({}, {table[0], table[2]}), 1) << "an address of the other version is better than none";
}

TEST(Gids, OnInfinibandAreTheFirstUnlessRoutersKnowAnother) {
  EXPECT_EQ(chosen({{"NCCL_IB_GID_INDEX", "1"}}, {gid_of("fe80::1", 0), Gid{}}, false), 0);
  EXPECT_EQ(chosen({}, {gid_of("fe80::1", 0), gid_of("fec0:0:7:2::1", 0)}, false), 1);
}

TEST(Pieces, AreSmallOnlyWhereTheLinkIsSlowOrUntried) {
  constexpr std::uint64_t kMega = 1 << 20;
  constexpr std::uint64_t kGiga = 1 << 30;
  EXPECT_EQ(pieces_for(32 * kMega, 1, kGiga, 0.0007), 4U);
  EXPECT_EQ(pieces_for(kMega, 1, kGiga, 0.00002), 1U);
  EXPECT_EQ(pieces_for(kMega, 1, 4096, 0.00002), 256U);
  EXPECT_EQ(pieces_for(4 * kMega, 1, kGiga, 0.06), 1U);
  EXPECT_EQ(pieces_for(kMega, 1, kGiga, 0.4), 32U);
  EXPECT_EQ(pieces_for(kMega, 4, kGiga, 0), 8U);
  EXPECT_EQ(pieces_for(3, 128, kGiga, 0), 1U);
}

TEST(DeadLinks, GiveUpWithinAnyTimeout) {
  for (const double timeout_s : {1.0, 2.0, 5.0, 10.0, 60.0, 3600.0})
    EXPECT_LE(seconds_to_give_up(ack_timeout_for(timeout_s)), timeout_s);
  EXPECT_EQ(ack_timeout_for(60), 18);
}

}  // namespace
}  // namespace fabricvet::verbs
