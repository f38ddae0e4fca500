#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "fabric/description.hpp"
#include "fabric/identity.hpp"
#include "input/encoding.hpp"
#include "input/file.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::fabric {
namespace {

using input::with_each_replaced;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string sample(const std::string& name) { return input::read_small_file(FABRICVET_TEST_DATA "/fabrics/" + name); }

Description parsed(const std::string& bytes) { return parse_description(input::plain_text(bytes, "f"), "f"); }

/// "node01/mlx5_0 *leaf01/1 200". A switch's name follows a star.
std::vector<std::string> listing(const std::string& bytes) {
  const auto name = [](const CableEnd& end) {
    return fmt::format("{}{}/{}", end.is_switch() ? "*" : "", end.device, port_key(end.port, end.kind));
  };
  std::vector<std::string> lines;
  for (Cable& cable : parsed(bytes).cables) {
    if (cable.a.is_switch() && cable.b.device < cable.a.device) std::swap(cable.a, cable.b);
    lines.push_back(fmt::format("{} {} {}", name(cable.a), name(cable.b), cable.rate_gbit));
  }
  return lines;
}

TEST(Formats, AllTellTheSameFabric) {
  for (const char* name : {"ibnetdiscover.txt", "ports.txt", "iblinkinfo.txt", "plan.topo", "plan.csv"}) {
    EXPECT_THAT(listing(sample(name)),
                testing::UnorderedElementsAre("node01/mlx5_0 *leaf01/1 200", "node02/mlx5_1 *leaf01/2 100",
                                              "*leaf01/21 *spine01/3 200"))
        << name;
  }
  EXPECT_THAT(listing(sample("switch-map.txt")),
              ElementsAre("node01/mlx5_0 *leaf01/1 -1", "node02/mlx5_1 *leaf01/2 -1", "*leaf01/21 *spine01/3 -1"));
  for (const char* name : {"topology.conf", "topology.yaml"}) {
    EXPECT_THAT(listing(sample(name)),
                ElementsAre("node01/ *leaf01/ -1", "node02/ *leaf01/ -1", "*leaf01/ *spine01/ -1"))
        << name;
  }
  EXPECT_EQ(parsed(sample("topology.yaml")).blocks.at(1).block, "rack1");
  EXPECT_EQ(parsed(sample("ibnetdiscover.txt")).aggregation_ports.at(0).port, "41");
  EXPECT_EQ(parsed(sample("iblinkinfo.txt")).cables.at(2).best_rate_gbit, 200);
  EXPECT_EQ(parsed(sample("plan.csv")).cables.at(1).a.place, "R2");
}

TEST(Formats, ACaptureOfATerminalReadsLikeTheFile) {
  for (const auto& file : std::filesystem::directory_iterator(FABRICVET_TEST_DATA "/fabrics")) {
    const std::string clean = sample(file.path().filename());
    const std::string saved =
        "\xEF\xBB\xBFScript started on 2026-01-01\n\x1b]0;head\a\x1b[32madmin@head\x1b[0m:~$ sudo cat a b c\n" +
        with_each_replaced(clean, "\t", "    ") + "[root@head ~]# exit\n$ \n";
    EXPECT_EQ(listing(with_each_replaced(saved, "\n", " \r\n")), listing(clean)) << file.path();
  }
}

TEST(Formats, ADumpThatIsCutAnywhereIsRefusedOrKnownForAnExcerpt) {
  for (const std::string name : {"ibnetdiscover.txt", "iblinkinfo.txt", "ports.txt"}) {
    const std::string whole = sample(name);
    EXPECT_EQ(parsed(whole).source(), CableSource::dump);
    for (std::size_t size = 0; size + 1 < whole.size(); ++size) {
      try {
        const Description cut = parsed(whole.substr(0, size));
        require_likely(cut);
        // The first lines of --ports can be those of a whole, smaller fabric.
        EXPECT_TRUE(name == "ports.txt" && (cut.source() == CableSource::excerpt || cut.cables.size() == 2))
            << name << size;
      } catch (const UsageError& refusal) {
        EXPECT_THAT(refusal.what(), HasSubstr("f, line "));
      }
    }
  }
}

TEST(Formats, NamesThatAreNoOnesAreDropped) {
  const std::string dump = sample("ibnetdiscover.txt");
  for (const char* name :
       {"MT4129 ConnectX7   Mellanox Technologies", "localhost.localdomain HCA-1", "node02 mlx5_1"}) {
    const CableEnd adapter = parsed(with_each_replaced(dump, "node01 HCA-1", name)).cables.at(0).a;
    EXPECT_EQ(name_of_end(adapter), "adapter 0x0000000000000a10") << name;
  }
  const Cable uplink = parsed(with_each_replaced(dump, "spine01", "leaf01")).cables.at(2);
  EXPECT_EQ(uplink.a.device + ", " + uplink.b.device, "leaf01 S-0000000000000100, leaf01 S-0000000000000200");
}

TEST(Formats, ColumnsAreFoundByTheirHeadings) {
  for (const char* text :
       {"src_device,src_port,dst_device,dst_port\nn1,mlx5_0,sw1,7", "Switch;Host;NIC;Switch Port\nsw1;n1;HCA-1;07",
        "Length\tTo port\tTo\tFrom\tFrom port\n3 m\tmlx5_0\tn1\tsw1\t7.0\n\t\t\tsw1\t8\n",
        "STARTDEVICE,STARTPORT,ENDDEVICE,ENDPORT,Note\nn1 IB Port 1,IB Port 1,sw1,Port 7,\"a,\nb\"\nTotal: 1\n",
        "node,nic,switch,port\nn1,mlx5_0,sw1,7\nnode,nic,switch,port\n"}) {
    EXPECT_THAT(listing(text), ElementsAre("n1/mlx5_0 *sw1/7 -1")) << text;
  }
}

TEST(Formats, ServersThatShareANameGoByTheirRacks) {
  EXPECT_THAT(
      listing(",Server,NIC,Switch,Port\nr1,s1,1,a,1\nr1,s1,2,a,2\nr2,s1,1,b,1\nr2,s1,2,b,2\n"),
      ElementsAre("r1 s1/mlx5_0 *a/1 -1", "r1 s1/mlx5_1 *a/2 -1", "r2 s1/mlx5_0 *b/1 -1", "r2 s1/mlx5_1 *b/2 -1"));
}

TEST(Formats, ARefusalNamesTheCauseAndTheLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {with_each_replaced(sample("ibnetdiscover.txt"), "[2]\t\"H", "[1]\t\"H"),
       "line 9: line 8 gives leaf01 port 1 another peer"},
      {"SwitchName=a Nodes=n[1-", "line 1: 'n[1-' is not a host list"},
      {"SwitchName=a Nodes=n[1-9999][1-9999]", "line 1: the host list has too many names"},
      {"\nSwitchName=a Switches=b", "line 2: the switch b is not defined"},
      {"SwitchName=a Nodes=n1\nInclude more.conf", "line 2: expected `SwitchName="},
      {"- topology: t\n  flat: true", "no tree or block topology"},
      {"SW a\n P1 -> SW b P1\n P2 -> SW", "line 3: expected `port -> TYPE name port`"},
      {"From,Port,To,Port\nn1,1,sw,1\n,2,sw,2\n", "line 3: the cell under 'From' is empty"},
      {"From,Port,To,Port\nn1,1,sw,1\nn2,1,s", "line 3: expected a cell for each heading"},
      {"n1 " + std::string(300, 'a'), "line 1: a name is longer than the limit of 255"}};
  for (const auto& each : cases)
    EXPECT_THAT([&] { parsed(each.first); }, ThrowsMessage<UsageError>(HasSubstr(each.second)));
}

TEST(HostList, ExpandingUndoesCompressing) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<std::string> names{"login"};
    for (int i = 0; i < 120; ++i) {
      if (random() % 3 > 0) names.push_back(fmt::format("r{}n{:0{}}", trial % 2 + i / 60, i, 1 + trial % 3));
    }
    EXPECT_EQ(expand_hostlist(compress_hostlist(names), names.size()), names);
  }
  EXPECT_THAT(expand_hostlist("r[1-2]n[08,10]x", 4), ElementsAre("r1n08x", "r1n10x", "r2n08x", "r2n10x"));
}

}  // namespace
}  // namespace fabricvet::fabric
