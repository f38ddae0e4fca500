#pragma once

#include "unit/probe/tree.hpp"

namespace fabricvet::probe {

/// A healthy machine with two sockets and four PCIe 5 switches. Each switch holds two GPUs and two 400 Gb/s NICs.
class Server : public Tree {
 public:
  Server() {
    for (int index = 0; index < 8; ++index) {
      const int numa = index / 4;
      std::string above = fmt::format("pci0000:{:02x}", bus(index));
      for (const std::string& bridge : {root_port(index), uplink(index)}) {
        if (index % 2 == 0) add_linked(bridge, above, "0x1000", "0x060400", numa);
        above += "/" + bridge;
      }
      const std::string nic_port = address(index, 2, 2 + index % 2);
      for (const std::string& port : {slot(index), nic_port}) add_linked(port, above, "0x1000", "0x060400", numa);
      add_linked(gpu(index), above + "/" + slot(index), "0x10de", "0x030200", numa);
      add_linked(nic(index), above + "/" + nic_port, "0x15b3", "0x020700", numa);
      add_rdma(index);
    }
    add_linked("0000:01:00.0", "pci0000:00", "0x8086", "0x020000", 0);
    add_interface("eth0", "0000:01:00.0");
    for (const char* name : {"lo", "docker0"}) add_interface(name);
  }

  static std::string root_port(int index) { return address(index, 0, 1); }
  static std::string uplink(int index) { return address(index, 1, 0); }
  static std::string slot(int index) { return address(index, 2, index % 2); }
  static std::string gpu(int index) { return address(index, 3 + index % 2, 0); }
  static std::string nic(int index) { return address(index, 5 + index % 2, 0); }

  void set(const std::string& device, const std::string& file, const std::string& text) const {
    write(fmt::format("sys/bus/pci/devices/{}/{}", device, file), text);
  }

  void set_port(int index, const std::string& file, const std::string& text) const {
    write(fmt::format("sys/class/infiniband/mlx5_{}/ports/1/{}", index, file), text);
  }

 private:
  static int bus(int index) { return 0x18 + 0x20 * (index / 2); }
  static std::string address(int index, int offset, int device) {
    return fmt::format("0000:{:02x}:{:02x}.0", bus(index) + offset, device);
  }

  void add_linked(const std::string& device, const std::string& above, const char* vendor, const char* kind,
                  int numa) const {
    add_device(device, above, vendor, kind, numa, numa == 0 ? "0-7,16-23" : "8-15,24-31");
    for (const std::string which : {"current", "max"}) {
      set(device, which + "_link_speed", "32.0 GT/s PCIe");
      set(device, which + "_link_width", "16");
    }
  }

  void add_rdma(int index) const {
    const std::string entry = fmt::format("sys/class/infiniband/mlx5_{}", index);
    write(entry + "/fw_ver", "28.39.1002");
    create_directory_symlink(root() / "sys/bus/pci/devices" / nic(index), root() / entry / "device");
    set_port(index, "state", "4: ACTIVE");
    set_port(index, "rate", "400 Gb/sec (4X NDR)");
    for (const std::string counter :
         {"symbol_error", "port_rcv_errors", "local_link_integrity_errors", "link_downed"}) {
      set_port(index, "counters/" + counter, "1");
    }
    add_interface(fmt::format("ib{}", index), nic(index));
  }
};

}  // namespace fabricvet::probe
