#include "model/error.hpp"
#include "probe/nic_list.hpp"
#include "probe/nics.hpp"
#include "unit/machines/shapes.hpp"

namespace fabricvet::machines {

TEST(Ports, ThoseForStorageFailNoNode) {
  const Cluster cluster(kWithStorage, 2);
  cluster.nodes[0].set_rate(2, 0);
  cluster.nodes[0].set_rate(7, 100);
  cluster.nodes[1].set_rate(6, 25);
  cluster.nodes[1].set_card(6, "current_link_width", "4");
  cluster.nodes[1].set_port(2, "counters/link_downed", "255");
  const Accepted accepted = accept(cluster.job);
  EXPECT_THAT(accepted.told(), IsEmpty());
  EXPECT_THAT(accepted.verdict.not_covered, Contains("ports outside the fabric (port2, port3, port6, port7)"));
}

TEST(Ports, ASlowerCardOfTheFabricsKindIsForStorageIfTheRestSuffice) {
  const Cluster cluster({"", gpu_model("H100"), {{0, 2, {kFabric, {.gbit = {100}}, kFabric}}}}, 2);
  const Accepted accepted = accept(cluster.job);
  EXPECT_THAT(accepted.told(), IsEmpty());
  EXPECT_THAT(accepted.verdict.not_covered, Contains("ports outside the fabric (port1)"));
  EXPECT_EQ(accepted.run.inventory.ranks[0].nic + accepted.run.inventory.ranks[1].nic, "port0port2");
}

TEST(Ports, AreMatchedByPlaceAndNotByName) {
  const Cluster cluster(kWithStorage);
  cluster.nodes[1].set_port(2, "../../fw_ver", "22.1");
  for (const Box& node : cluster.nodes) node.set_port(0, "../../fw_ver", "28.1");
  cluster.nodes[1].swap_names(0, 2);
  EXPECT_THAT(cluster.told(), IsEmpty());
  cluster.nodes[1].set_rate(2, 0);
  cluster.nodes[1].set_rate(3, 100);
  EXPECT_THAT(cluster.told(), ElementsAre("fail port-down n2 port2")) << "a spare port that is up hides nothing";
}

TEST(Ports, OneThatIsGoneIsNamedByItsPlace) {
  for (const Shape& shape : {kWithStorage, kEfaGroups, kVirtual}) {
    const Cluster cluster(shape);
    cluster.nodes[2].remove_port(1);
    const Accepted accepted = accept(cluster.job);
    ASSERT_THAT(accepted.told(), ElementsAre("fail port-down n3")) << shape.name;
    EXPECT_THAT(accepted.verdict.findings[0].evidence[0], HasSubstr("as port1 is missing"));
  }
}

TEST(Ports, AtOtherAddressesAreComparedByTheirGpus) {
  const Shape other{
      "", gpu_model("H100"), {{0, 1, {kFabric}}, {0, 1, {kFabric}}, {1, 1, {kFabric}}, {1, 1, {kFabric}}}};
  for (const int nodes : {1, 3}) {
    Cluster cluster(kWithStorage, nodes);
    cluster.job.roots.push_back(cluster.nodes.emplace_back(other).root());
    EXPECT_THAT(cluster.told(), IsEmpty());
    cluster.nodes.back().set_rate(3, 0);
    EXPECT_THAT(cluster.told(), ElementsAre(fmt::format("fail port-down n{} port3", nodes + 1)));
  }
}

TEST(Ports, OfALoneNodeAreHeldAgainstEachOther) {
  const Cluster cluster(kWithStorage, 1);
  cluster.nodes[0].set_rate(4, 200);
  EXPECT_THAT(cluster.told(), ElementsAre("fail port-rate n1 port4"));
}

TEST(Ports, ADeadOneKeepsItsGpuWhereThereArePortsToSpare) {
  for (const Shape& shape : {kGraceTray, kVirtual}) {
    const Cluster cluster(shape, 1);
    const Inventory healthy = probe_job(cluster.job);
    cluster.nodes[0].set_rate(2, 0);
    const Inventory broken = probe_job(cluster.job);
    for (std::size_t i = 0; i < healthy.nics.size(); ++i)
      EXPECT_EQ(std::tie(healthy.nics[i].gpu, healthy.nics[i].role), std::tie(broken.nics[i].gpu, broken.nics[i].role));
    for (std::size_t i = 0; i < healthy.ranks.size(); ++i) EXPECT_EQ(healthy.ranks[i].nic, broken.ranks[i].nic);
  }
}

TEST(Ports, ThoseThatAreDownEverywhereAreUntestedUnlessTheyAreRequired) {
  for (const int nodes : {1, 3}) {
    Cluster cluster(kOnePortUp, nodes);
    EXPECT_THAT(accept(cluster.job).verdict.not_covered, Contains("fabric ports that are down (port1, port2, port3)"));
    cluster.job.nccl_ib_hca = "port0,port2";
    EXPECT_THAT(cluster.told(), IsEmpty()) << "a site's variable requires nothing";
    cluster.job.nics = "port0,port2";
    EXPECT_THAT(cluster.told(), ElementsAre(nodes == 1 ? "fail port-down n1 port2" : "fail port-down"));
    cluster.job.nics.clear();
    cluster.job.criteria = "expect: {nics_per_node: 2}";
    EXPECT_THAT(cluster.told(), ElementsAre(HasSubstr("fail unmet-expectation")));
  }
}

TEST(Ports, OnlyThoseOfTheFabricMeetTheCriteria) {
  for (const Shape& shape : {kWithStorage, kTwoByTwo}) {
    Cluster cluster(shape, 1);
    cluster.job.criteria = "expect: {nics_per_node: 4, nic_gbit: 400}";
    EXPECT_THAT(cluster.told(), IsEmpty());
    cluster.nodes[0].set_rate(1, 0);
    EXPECT_THAT(cluster.told(), ElementsAre("fail unmet-expectation n1"));
    cluster.job.criteria = "expect: {nic_gbit: 800}";
    EXPECT_THAT(cluster.told(), ElementsAre(HasSubstr("fail unmet-expectation n1 port0 ")));
  }
}

TEST(Ports, ThoseThatManageNvswitchesAreKnownByTheirLinkOrTheirOwnWord) {
  const auto roles = [](const Cluster& cluster) {
    std::string text;
    for (const Nic& nic : probe_job(cluster.job).nics) text += name_of(nic.role).front();
    return text;
  };
  EXPECT_EQ(roles(Cluster(kTwoByTwo, 1)), "ffffnn");
  const Cluster marked({"", gpu_model("NVIDIA B200"), {{0, 1, {{.gbit = {100, 100}}}}}}, 1);
  EXPECT_EQ(roles(marked), "ff");
  marked.nodes[0].set_card(1, "vpd", "PN x SMDL=SW_MNG");
  EXPECT_EQ(roles(marked), "nn");
}

TEST(Ports, AListChoosesAsNcclDoes) {
  const auto chosen = [](const std::string& variable, const std::string& option = "") {
    std::vector<Nic> nics;
    for (const char* name : {"mlx5_1", "mlx5_10", "mlx5_2:2"}) nics.push_back({.name = name, .rdma = true});
    probe::choose_nics(std::array{variable}, option, nics);
    std::string text;
    for (const Nic& nic : nics) text += name_of(nic.choice).front();
    return text;
  };
  EXPECT_EQ(chosen(""), "aaa");
  EXPECT_EQ(chosen("mlx5"), "aaa");
  EXPECT_EQ(chosen("mlx5_1"), "nae");
  EXPECT_EQ(chosen("=mlx5_1:1,mlx5_2:1"), "nee");
  EXPECT_EQ(chosen("^mlx5_1"), "eea");
  EXPECT_EQ(chosen("^=mlx5_1"), "eaa");
  EXPECT_EQ(chosen("mlx5_1", " mlx5_2:2:0 , "), "eer");
}

TEST(Ports, AListThatCannotBeMeantIsRefused) {
  for (const char* list : {"", "^", ",", "mlx5_0:x", "mlx5_0:0"})
    EXPECT_THROW(probe::require_nic_list(list), UsageError) << list;
  Cluster cluster(kWithStorage, 1);
  for (const char* list : {"port0,prot1", "=port", "port0:2", "^port"}) {
    cluster.job.nics = list;
    EXPECT_THROW(probe_job(cluster.job), UsageError) << list;
  }
}

TEST(Ports, AnExcludedOneIsNoPartOfTheFabric) {
  Cluster cluster(kTwoByTwo);
  cluster.job.nccl_ib_hca = "^port1";
  cluster.nodes[0].set_rate(1, 0);
  const Accepted accepted = accept(cluster.job);
  EXPECT_THAT(accepted.told(), IsEmpty());
  EXPECT_THAT(accepted.verdict.not_covered, Contains("ports outside the fabric (port1)"));
}

TEST(Ports, EachKindHasItsCountersRead) {
  const Box box({"", {}, {{0, 0, {kDualPort, kEfa, kCassini}}}});
  for (const char* name : {"local_ack_timeout_err", "packet_seq_err", "roce_adp_retrans"})
    box.set_port(1, std::string("hw_counters/") + name, "2");
  box.set_port(1, "counters/port_xmit_data", "25");
  box.set_card(1, "net/eth1/statistics/rx_crc_errors", "7");
  box.set_card(1, "net/eth1/carrier_down_count", "3");
  for (const char* name : {"retrans_timeout_events", "unresponsive_remote_events", "tx_bytes"})
    box.set_port(2, std::string("hw_counters/") + name, "4");
  box.write("sys/class/cxi/port3/device/telemetry/hni_pcs_uncorrected_cw", "12@1700000000.000000123");
  const std::vector<Nic> nics = probe::probe_nics(box.root());
  ASSERT_EQ(nics.size(), 4U) << "an RDMA port and its interface are one";
  EXPECT_EQ(std::tuple(nics[1].retransmits.after, nics[1].sent.after, nics[1].errors.after, nics[1].link_downs.after),
            std::tuple(6, 100, 7, 3));
  EXPECT_EQ(std::tuple(nics[2].link_layer, nics[2].retransmits.after, nics[2].sent.after), std::tuple("EFA", 8, 4));
  EXPECT_EQ(std::tuple(nics[3].link_layer, nics[3].rdma, nics[3].state, nics[3].rate_gbit, nics[3].errors.after),
            std::tuple("Slingshot", true, "up", 200, 12));
}

TEST(Ports, ACounterAtItsTopWarns) {
  const Cluster cluster(kWithStorage, 1);
  cluster.nodes[0].set_port(0, "counters/excessive_buffer_overrun_errors", "15");
  cluster.nodes[0].set_port(1, "counters/link_downed", "254");
  cluster.nodes[0].set_port(4, "counters/link_downed", "255");
  EXPECT_THAT(cluster.told(), ElementsAre("warn saturated-counter n1 port4"));
}

}  // namespace fabricvet::machines
