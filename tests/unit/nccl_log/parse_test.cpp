#include "nccl_log/parse.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "nccl_log/settings.hpp"
#include "nccl_log/wishes.hpp"

namespace fabricvet::nccl_log {
namespace {

TEST(Parse, Transports) {
  for (const auto& [via, transport] : std::vector<std::pair<std::string, std::string>>{
           {"via P2P/CUMEM/read", "P2P/CUMEM/read"},
           {"via P2P/indirect/4[4]", "P2P/indirect"},
           {"via SHM/direct/direct", "SHM"},
           {"[send] via NET/Socket/0/Shared", "NET/Socket"},
           {"[send] via NET/IB/3(5)/GDRDMA/Shared", "NET/IB/GDRDMA/PXN"},
           {"[receive] via NET/AWS Libfabric/2/GDRDMA(PCI)", "NET/AWS Libfabric/GDRDMA"}}) {
    const auto link = parse_link("Channel 09/1 : 12[4] -> 3[1b000] " + via).value_or(Connection{});
    EXPECT_EQ(std::tie(link.channel, link.index, link.from, link.to, link.transport),
              std::tuple(9, 1, 12, 3, transport));
  }
}

TEST(Parse, RingOrdersAndCutLinesAreNoLinks) {
  EXPECT_FALSE(parse_link("Channel 00/02 :    0   1"));
  const std::string line = "Channel 00/0 : 0[0] -> 1[1] [send] via NET/IB/3";
  for (std::size_t size = 0; size < line.size(); ++size) EXPECT_FALSE(parse_link(line.substr(0, size))) << size;
}

TEST(Parse, Devices) {
  const auto listed = [](std::string_view message) {
    std::string text;
    for (const auto& d : parse_devices(message))
      text += d.network + ' ' + std::to_string(d.number) + ' ' + d.name + ';';
    return text;
  };
  EXPECT_EQ(listed("NET/Socket : Using [0]lo:127.0.0.1<0> [1]eth0:fe80::1%eth0<0>"), "Socket 0 lo;Socket 1 eth0;");
  EXPECT_EQ(listed("NET/IB : Using [0]={[0] a:1/IB, [1] b:1/IB} [2]c:1/RoCE [RO]; OOB eth0:10.0.0.1<0>"),
            "IB 0 a+b;IB 1 c;");
  EXPECT_EQ(listed("NET/IB : Made virtual device [8] name=a+b speed=400000 ndevs=2"), "IB 8 a+b;");
  EXPECT_EQ(listed("NET/Libfabric : GPU Direct RDMA Enabled for HCA 2 'rdmap16s0'"), "Libfabric 2 rdmap16s0;");
  EXPECT_EQ(listed("NET/IB : No device found."), "");
}

TEST(Parse, TuningByNameOrNumber) {
  const auto named =
      parse_tuning("AllReduce: 4096 Bytes -> Algo RING proto LL128 channel{Lo..Hi}={2..5}").value_or(Tuning{});
  EXPECT_EQ(std::tie(named.algorithm, named.protocol, named.channels), std::tuple("RING", "LL128", 4));
  const auto old = parse_tuning("4096 Bytes -> Algo 0 proto 2 time 7.5").value_or(Tuning{});
  EXPECT_EQ(std::tie(old.algorithm, old.protocol, old.channels), std::tuple("TREE", "SIMPLE", -1));
}

TEST(Wishes, SubsystemsAreUnited) {
  EXPECT_EQ(Wishes("", "COLL").united_subsystems(), "INIT,NET,TUNING");
  EXPECT_EQ(Wishes("info", "").united_subsystems(), "BOOTSTRAP,ENV,INIT,NET,TUNING");
  EXPECT_EQ(Wishes("INFO", "coll").united_subsystems(), "COLL,INIT,NET,TUNING");
  EXPECT_EQ(Wishes("INFO", "^NET,COLL").united_subsystems(), "^COLL");
  EXPECT_EQ(Wishes("INFO", "ALL").united_subsystems(), "ALL");
  EXPECT_EQ(Wishes("INFO", "^ALL").united_subsystems(), "INIT,NET,TUNING");
  EXPECT_EQ(Wishes("WARN", "").united_level(), "INFO");
  EXPECT_EQ(Wishes("trace", "").united_level(), "TRACE");
}

TEST(Wishes, TheUserGetsTheirLevelAndSubsystems) {
  const auto wanted = [](Wishes wishes) {
    std::string marks;
    for (const char* line : {"n:1:1 [0] NCCL INFO NCCL version 2.28.3+cuda13.0", "n:1:1 [0] a.cc:9 NCCL WARN Trouble",
                             "and its second line", "n:1:1 [0] NCCL INFO Connected all rings",
                             "n:1:1 [0] NCCL INFO 8 Bytes -> Algo 1 proto 0 time 1.0"}) {
      marks += wishes.wants(line) ? 'y' : '-';
    }
    return marks;
  };
  EXPECT_EQ(wanted({"", ""}), "-----");
  EXPECT_EQ(wanted({"VERSION", ""}), "y----");
  EXPECT_EQ(wanted({"WARN", "ALL"}), "yyy--");
  EXPECT_EQ(wanted({"INFO", ""}), "yyyy-");
  EXPECT_EQ(wanted({"INFO", "INIT,TUNING"}), "yyyyy");
}

TEST(Wishes, FilesAreReadAndNamedAsNcclDoes) {
  EXPECT_EQ(configured_value("#NCCL_DEBUG=TRACE\nNCCL_DEBUG_FILE=x\nNCCL_DEBUG=WARN\r\n", "NCCL_DEBUG"), "WARN");
  EXPECT_EQ(expand_file_name("%h.%p.%%p.%x%", "node1.example", 42), "node1.42.%p.%x%");
}

}  // namespace
}  // namespace fabricvet::nccl_log
