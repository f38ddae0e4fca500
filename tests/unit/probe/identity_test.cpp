#include "probe/identity.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "probe/nics.hpp"
#include "probe/node.hpp"
#include "tree.hpp"

namespace fabricvet::probe {
namespace {

/// A name, then the read-only fields, then the end tag. The name holds what looks like a field.
std::string card_vpd() {
  const auto block = [](char tag, const std::string& body) {
    return std::string{tag, static_cast<char>(body.size()), '\0'} + body;
  };
  return block('\x82', "SN\x03NIC") + block('\x90', "PN\x11MCX75310AAS-NEAT SN\x0cMT2321X01234") + "\x78";
}

TEST(Identity, ANodeHasWhatItsMakerFilledIn) {
  const Tree tree;
  EXPECT_EQ(probe_node({}, tree.root()).product, "");
  tree.write("sys/class/dmi/id/sys_vendor", "Supermicro");
  tree.write("sys/class/dmi/id/product_name", "SYS-821GE-TNHR");
  tree.write("sys/class/dmi/id/product_serial", "To Be Filled By O.E.M.");
  tree.write("sys/class/dmi/id/chassis_serial", "C8010MK12A0042");
  tree.write("sys/class/dmi/id/chassis_asset_tag", "Default string");
  tree.write("sys/class/dmi/id/bios_version", "2.1");
  const Node node = probe_node({}, tree.root());
  EXPECT_EQ(std::tuple(node.product, node.serial, node.asset_tag, node.bios),
            std::tuple("Supermicro SYS-821GE-TNHR", "C8010MK12A0042", "", "2.1"));
}

TEST(Identity, TheSlotIsTheNearestAboveTheDevice) {
  const Tree tree;
  tree.add_device("0000:1b:00.0", "pci0000:15/0000:15:01.0/0000:16:00.0/0000:17:00.0", "0x10de", "0x030200");
  tree.write("sys/bus/pci/slots/9/address", "0000:2b:00");
  tree.write("sys/bus/pci/slots/empty/address", "");
  EXPECT_EQ(pci_slot("0000:1b:00.0", tree.root()), "");
  tree.write("sys/bus/pci/slots/1/address", "0000:16:00");
  EXPECT_EQ(pci_slot("0000:1b:00.0", tree.root()), "1");
  tree.write("sys/bus/pci/slots/4/address", "0000:1b:00");
  EXPECT_EQ(pci_slot("0000:1b:00.0", tree.root()), "4");
}

TEST(Identity, VitalProductDataIsReadByItsStructure) {
  const std::string vpd = card_vpd();
  EXPECT_EQ(vpd_field(vpd, "SN"), "MT2321X01234");
  EXPECT_EQ(vpd_field(vpd, "PN"), "MCX75310AAS-NEAT");
  EXPECT_EQ(vpd_field(vpd, "EC"), "");
  for (std::size_t length = 0; length < vpd.size(); ++length)
    EXPECT_TRUE(std::string("MT2321X01234").starts_with(vpd_field(vpd.substr(0, length), "SN"))) << length;
}

TEST(Identity, AnRdmaPortHasItsCards) {
  const Tree tree;
  tree.add_device("0000:1a:00.0", "pci0000:15/0000:15:01.0", "0x15b3", "0x020000");
  const std::string entry = "sys/class/infiniband/mlx5_0";
  tree.write(entry + "/ports/1/link_layer", "Ethernet");
  tree.write(entry + "/board_id", "MT_0000000838");
  tree.write(entry + "/node_guid", "a088:c203:0012:3456");
  create_directory_symlink(tree.root() / "sys/bus/pci/devices/0000:1a:00.0", tree.root() / entry / "device");
  tree.write(entry + "/device/vpd", card_vpd());
  tree.write(entry + "/device/net/eth2/address", "a0:88:c2:12:34:56");
  tree.write("sys/bus/pci/slots/3/address", "0000:1a:00");
  const Nic nic = probe_nics(tree.root()).at(0);
  EXPECT_EQ(
      std::tuple(nic.serial, nic.part_number, nic.board_id, nic.card_guid, nic.mac, nic.slot),
      std::tuple("MT2321X01234", "MCX75310AAS-NEAT", "MT_0000000838", "a088:c203:0012:3456", "a0:88:c2:12:34:56", "3"));
}

}  // namespace
}  // namespace fabricvet::probe
