#pragma once

// Small machines, each with the layout of a family of real ones.

#include <gmock/gmock.h>

#include <deque>

#include "unit/machines/rig.hpp"
#include "unit/probe/tree.hpp"

namespace fabricvet::machines {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

struct Card {
  std::string id = "15b3:1021";
  std::string link_layer = "InfiniBand";
  std::vector<int> gbit{400};  ///< Of each function's port; 0 if it is down.
  int lanes = 16;
};

/// GPUs and cards that are near each other: on one PCIe switch, or else only on one NUMA node.
struct Bay {
  int numa = 0;
  int gpus = 0;
  std::vector<Card> cards;
  bool switched = true;
};

struct Shape {
  std::string name;
  Rank gpu;
  std::vector<Bay> bays;
  int fabric_ports = 0;
  bool gpudirect_anywhere = false;
  bool hidden = false;  ///< A virtual machine: no bridge shows.
};

inline std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.name; }

/// Its RDMA ports are named in PCI order: port0, port1 and so on.
class Box : public probe::Tree {
 public:
  explicit Box(const Shape& shape) : hidden_(shape.hidden) {
    for (const Bay& bay : shape.bays) {
      const std::string hub = bay.switched ? add_bridge(add_root_port()) : "";
      const auto slot = [&] { return bay.switched ? add_bridge(hub) : add_root_port(); };
      for (int gpu = 0; gpu < bay.gpus; ++gpu) {
        const std::string above = slot();
        add(gpus_.emplace_back(next_device() + ".0"), above, "10de:2330", "0x030200", bay.numa);
      }
      for (const Card& card : bay.cards) add_card(card, slot(), bay.numa);
    }
  }

  void set_port(int port, const std::string& file, const std::string& text) const {
    write(fmt::format("{}/ports/1/{}", entry_of(port), file), text);
  }
  void set_card(int port, const std::string& file, const std::string& text) const {
    write(fmt::format("{}/device/{}", entry_of(port), file), text);
  }

  void set_rate(int port, int gbit) const {
    if (exists(root() / "sys/class/cxi" / fmt::format("port{}", port))) {
      write(fmt::format("sys/class/cxi/port{}/device/port/link", port), gbit > 0 ? "up" : "down");
      return write(fmt::format("sys/class/cxi/port{}/device/port/speed", port), fmt::format("BS_{}G", gbit));
    }
    set_port(port, "state", gbit > 0 ? "4: ACTIVE" : "1: DOWN");
    set_port(port, "rate", fmt::format("{} Gb/sec (4X)", gbit > 0 ? gbit : 40));
  }

  void remove_port(int port) const { remove_all(root() / entry_of(port)); }
  void remove_gpu(int gpu) const { remove(root() / "sys/bus/pci/devices" / gpus_.at(gpu)); }
  void swap_names(int a, int b) const {
    rename(root() / entry_of(a), root() / "aside");
    rename(root() / entry_of(b), root() / entry_of(a));
    rename(root() / "aside", root() / entry_of(b));
  }

 private:
  static std::string entry_of(int port) { return fmt::format("sys/class/infiniband/port{}", port); }
  std::string next_device() { return fmt::format("0000:{:02x}:00", ++bus_); }

  void add(const std::string& address, const std::string& above, const std::string& id, const char* kind, int numa,
           int lanes = 16) const {
    add_device(address, above, "0x" + id.substr(0, 4), kind, numa);
    const std::string folder = "sys/bus/pci/devices/" + address;
    write(folder + "/device", "0x" + id.substr(5));
    for (const char* which : {"current", "max"}) {
      write(fmt::format("{}/{}_link_speed", folder, which), lanes < 4 ? "8.0 GT/s PCIe" : "32.0 GT/s PCIe");
      write(fmt::format("{}/{}_link_width", folder, which), std::to_string(lanes));
    }
  }

  std::string add_bridge(const std::string& above) {
    const std::string address = next_device() + ".0";
    add(address, above, "1000:c030", "0x060400", -1);
    return above + "/" + address;
  }

  std::string add_root_port() {
    const std::string root_complex = fmt::format("pci0000:{:02x}", ++bus_);
    return hidden_ ? root_complex : add_bridge(root_complex);
  }

  void add_card(const Card& card, const std::string& above, int numa) {
    const std::string device = next_device();
    for (std::size_t function = 0; function < card.gbit.size(); ++function) {
      const std::string address = fmt::format("{}.{}", device, function);
      add(address, above, card.id, "0x020700", numa, card.lanes);
      const bool slingshot = card.link_layer == "Slingshot";
      const std::string entry = slingshot ? fmt::format("sys/class/cxi/port{}", ports_) : entry_of(ports_);
      create_directories(root() / entry);
      create_directory_symlink(root() / "sys/bus/pci/devices" / address, root() / entry / "device");
      if (slingshot) add_interface(fmt::format("hsn{}", ports_), address);
      if (!slingshot) set_port(ports_, "link_layer", card.link_layer);
      set_rate(ports_++, card.gbit[function]);
    }
  }

  bool hidden_;
  int bus_ = 0;
  int ports_ = 0;
  std::vector<std::string> gpus_;
};

/// Like nodes, and a job on them.
struct Cluster {
  explicit Cluster(const Shape& shape, int count = 4)
      : job{.gpu = shape.gpu, .gpudirect_anywhere = shape.gpudirect_anywhere} {
    for (int node = 0; node < count; ++node) job.roots.push_back(nodes.emplace_back(shape).root());
  }

  [[nodiscard]] std::vector<std::string> told() const { return accept(job).told(); }

  std::deque<Box> nodes;
  Job job;
};

inline Rank gpu_model(const char* model, int c2c_links = -1) {
  return {.model = model,
          .compute_capability = 90,
          .c2c = c2c_links > 0,
          .nvlinks = 18,
          .nvswitch = true,
          .c2c_links = c2c_links,
          .c2c_links_up = c2c_links,
          .c2c_link_mbps = 44712,
          .memory_mhz = 2619,
          .memory_bus_bits = 5120};
}

inline const Card kFabric;
inline const Card kStorage{"15b3:101d", "Ethernet", {100, 0}};

/// Ports 0, 1, 4 and 5 are of the fabric.
inline const Shape kWithStorage{
    "storage_ports",
    gpu_model("H100"),
    {{0, 1, {kFabric}}, {0, 1, {kFabric}}, {0, 0, {kStorage}, false}, {1, 1, {kFabric}}, {1, 1, {kFabric, kStorage}}},
    4};
inline const Shape kFarGpus{
    "gpus_without_a_nic", gpu_model("H100"), {{0, 1, {kFabric}}, {0, 1, {}}, {1, 1, {kFabric}}, {2, 1, {}}}, 2};
inline const Shape kTwoByTwo{"two_gpus_and_two_nics_on_a_switch",
                             gpu_model("NVIDIA B200"),
                             {{0, 2, {kFabric, kFabric}}, {1, 2, {kFabric, kFabric, {.gbit = {100, 100}, .lanes = 2}}}},
                             4};
inline const Card kEfa{"1d0f:efa1", "Unspecified", {100}, 8};
inline const Shape kEfaGroups{
    "efa_groups", gpu_model("H100"), {{0, 1, {kEfa, kEfa, kEfa, kEfa}}, {1, 1, {kEfa, kEfa, kEfa, kEfa}}}, 8};
inline const Card kCassini{"17db:0501", "Slingshot", {200}};
inline const Shape kSlingshot{
    "slingshot",
    gpu_model("H100"),
    {{0, 2, {kCassini}}, {1, 2, {kCassini}}, {1, 0, {{.id = "15b3:1017", .gbit = {100}}}, false}},
    2};
inline const Card kDualPort{"15b3:1023", "Ethernet", {400, 400}};
inline const Shape kGraceTray{"grace_tray",
                              gpu_model("NVIDIA GB200", 5),
                              {{0, 2, {kDualPort, kDualPort}, false}, {1, 2, {kDualPort, kDualPort}, false}},
                              8};
inline const Shape kVirtual{"virtual_machine",
                            gpu_model("H100"),
                            {{0, 2, {kFabric, kFabric}, false},
                             {1, 2, {kFabric, kFabric}, false},
                             {0, 0, {{"15b3:101a", "Ethernet", {100}}}, false}},
                            4,
                            true,
                            true};
inline const Shape kOneCardEach{
    "a_card_for_each_socket",
    gpu_model("H100"),
    {{0, 2, {{.gbit = {100, 100}, .lanes = 8}}, false}, {8, 2, {{.gbit = {100, 100}, .lanes = 8}}, false}},
    4};
inline const Shape kOnePortUp{
    "one_port_up",
    gpu_model("H100"),
    {{3, 1, {{.gbit = {200, 0}}}}, {1, 1, {{.gbit = {0}}}}, {7, 1, {}}, {5, 1, {{.gbit = {0}}}}},
    4};

}  // namespace fabricvet::machines
