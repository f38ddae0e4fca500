#include "probe/nics.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <set>

#include "probe/identity.hpp"
#include "probe/pci.hpp"
#include "probe/pcie_link.hpp"
#include "probe/text.hpp"

namespace fabricvet::probe {
namespace {

/// The hardware behind an entry of /sys/class. Empty for a virtual one.
std::filesystem::path hardware_of(const std::filesystem::path& entry) {
  std::error_code error;
  return canonical(entry / "device", error);
}

Nic nic_on(const std::filesystem::path& hardware, const std::filesystem::path& root) {
  Nic nic;
  const bool virtio = hardware.filename().string().starts_with("virtio");
  nic.pci = normal_pci((virtio ? hardware.parent_path() : hardware).filename().string());
  if (nic.pci.empty()) return nic;
  nic.pci_path = pci_path(nic.pci, root);
  nic.slot = pci_slot(nic.pci, root);
  nic.numa = int_of(read_text(pci_folder(nic.pci, root) / "numa_node"));
  nic.pcie = read_pcie_link(nic.pci, root);
  const std::string vendor = read_text(pci_folder(nic.pci, root) / "vendor");
  const std::string device = read_text(pci_folder(nic.pci, root) / "device");
  if (vendor.starts_with("0x") && device.starts_with("0x")) nic.card = vendor.substr(2) + ":" + device.substr(2);
  return nic;
}

/// Unknown if a counter that exists cannot be read: a sum without it would seem to rise later.
std::int64_t sum_of_counters(const std::filesystem::path& folder, std::initializer_list<const char*> names) {
  std::int64_t sum = -1;
  for (const char* name : names) {
    const std::string text = read_text(folder / name);
    const std::int64_t count = number_of(text.substr(0, text.find('@')));  // Slingshot adds the time of the reading.
    std::error_code error;
    if (count >= 0) {
      sum = std::max<std::int64_t>(sum, 0) + std::min(count, INT64_MAX / 8);
    } else if (!text.starts_with("N/A") && exists(folder / name, error)) {
      return -1;
    }
  }
  return sum;
}

/// From "4: ACTIVE".
std::string rdma_state(const std::string& text) {
  if (text.ends_with("ACTIVE") || text.ends_with("ACTIVE_DEFER")) return "up";
  if (text.ends_with("INIT") || text.ends_with("ARMED")) return "init";
  return text.ends_with("DOWN") ? "down" : "";
}

std::string interface_state(const std::filesystem::path& entry) {
  std::string state = read_text(entry / "operstate");
  // Some drivers never set it.
  if (state == "unknown") return read_text(entry / "carrier") == "1" ? "up" : "";
  if (state.empty() || state == "up") return state;
  return "down";
}

Nic read_interface(const std::filesystem::path& entry, Nic nic, bool physical) {
  nic.name = entry.filename().string();
  nic.state = interface_state(entry);
  nic.link_layer = "Ethernet";
  nic.mac = read_text(entry / "address");
  // A virtual interface makes its speed up.
  const int mbit = physical && nic.state == "up" ? int_of(read_text(entry / "speed")) : -1;
  nic.rate_gbit = mbit >= 1000 ? mbit / 1000 : -1;
  // Not rx_errors, in which some drivers count the overruns of a healthy link under load.
  nic.errors.after = sum_of_counters(entry / "statistics", {"rx_crc_errors", "rx_frame_errors"});
  nic.link_downs.after = sum_of_counters(entry, {"carrier_down_count"});
  return nic;
}

/// The interface of an RDMA device's port, which is numbered from 1. Empty if it has none.
std::filesystem::path interface_of(const std::filesystem::path& entry, int port) {
  for (const std::string& name : names_in(entry / "device/net")) {
    std::filesystem::path interface = entry / "device/net" / name;
    if (std::max(0, int_of(read_text(interface / "dev_port"))) == port - 1) return interface;
  }
  return {};
}

std::int64_t sum_of_known(std::int64_t a, std::int64_t b) { return a < 0 || b < 0 ? std::max(a, b) : a + b; }

void read_verbs_counters(const std::filesystem::path& port, Nic& nic) {
  nic.errors.after =
      sum_of_counters(port / "counters", {"symbol_error", "port_rcv_errors", "local_link_integrity_errors"});
  nic.link_downs.after = sum_of_counters(port / "counters", {"link_downed"});
  nic.retransmits.after = sum_of_counters(
      port / "hw_counters", {"local_ack_timeout_err", "packet_seq_err", "roce_adp_retrans", "retrans_timeout_events",
                             "unresponsive_remote_events", "completer_retry_err"});
  const std::int64_t words = sum_of_counters(port / "counters", {"port_xmit_data"});
  nic.sent.after = words >= 0 ? 4 * words : sum_of_counters(port / "hw_counters", {"tx_bytes"});
  // InfiniBand gives these 16, 4 and 8 bits, and they stop at the top.
  constexpr std::array kTops{std::pair("symbol_error", 65535), std::pair("port_rcv_errors", 65535),
                             std::pair("local_link_integrity_errors", 15), std::pair("link_downed", 255)};
  for (const auto& [name, top] : kTops) {
    if (int_of(read_text(port / "counters" / name)) == top)
      nic.saturated += (nic.saturated.empty() ? "" : "+") + std::string(name);
  }
}

void add_verbs_ports(const std::filesystem::path& entry, const Nic& device, std::vector<Nic>& nics) {
  const std::string vpd = read_text(entry / "device/vpd");
  for (const std::string& number : names_in(entry / "ports")) {
    const std::filesystem::path port = entry / "ports" / number;
    Nic& nic = nics.emplace_back(device);
    nic.rdma = true;
    nic.firmware = read_text(entry / "fw_ver");
    nic.serial = vpd_field(vpd, "SN");
    nic.part_number = vpd_field(vpd, "PN");
    nic.board_id = read_text(entry / "board_id");
    nic.card_guid = read_text(entry / "node_guid");
    nic.name = entry.filename().string() + (number == "1" ? "" : ":" + number);
    nic.state = rdma_state(read_text(port / "state"));
    const std::string rate = read_text(port / "rate");  // "400 Gb/sec (4X NDR)". A port that is down shows a default.
    const int gbit = int_of(rate.substr(0, rate.find_first_of(". ")));
    // Soft-RoCE names the interface that it runs on. Such a device makes its rate up.
    nic.software = hardware_of(entry).empty() || !read_text(entry / "parent").empty();
    nic.rate_gbit = nic.state != "down" && gbit > 0 && !nic.software ? gbit : -1;
    nic.link_layer = nic.card.starts_with("1d0f:") ? "EFA" : read_text(port / "link_layer");
    read_verbs_counters(port, nic);
    if (nic.link_layer == "InfiniBand") {
      // The first GID is the subnet's prefix and the port's GUID, in eight groups of four digits.
      constexpr std::size_t kPrefix = 20;
      if (const std::string gid = read_text(port / "gids/0"); gid.size() > kPrefix) nic.guid = gid.substr(kPrefix);
    } else if (const std::filesystem::path interface = interface_of(entry, int_of(number)); !interface.empty()) {
      const Nic ethernet = read_interface(interface, {}, true);
      nic.mac = ethernet.mac;
      nic.errors.after = sum_of_known(nic.errors.after, ethernet.errors.after);
      nic.link_downs.after = std::max(nic.link_downs.after, ethernet.link_downs.after);  // Both count the same drops.
    }
    if (vpd.find("SW_MNG") != std::string::npos) nic.role = PortRole::nvswitch;
  }
}

/// A Cassini NIC has no verbs device.
Nic read_slingshot_port(const std::filesystem::path& entry, Nic nic) {
  if (const std::filesystem::path interface = interface_of(entry, 1); !interface.empty())
    nic = read_interface(interface, nic, true);
  nic.name = entry.filename().string();
  nic.rdma = true;
  nic.link_layer = "Slingshot";
  if (const std::string link = read_text(entry / "device/port/link"); !link.empty())
    nic.state = link == "up" ? "up" : "down";
  const std::string speed = read_text(entry / "device/port/speed");  // "BS_200G"
  if (const std::size_t digits = speed.find_first_of("123456789"); digits < speed.size() && speed.ends_with('G'))
    nic.rate_gbit = int_of(speed.substr(digits, speed.size() - digits - 1));
  if (nic.state != "up") nic.rate_gbit = -1;
  nic.errors.after = sum_of_counters(entry / "device/telemetry", {"hni_pcs_uncorrected_cw"});
  return nic;
}

/// Only some functions of such a card say so.
void spread_nvswitch_role(std::vector<Nic>& nics) {
  for (const Nic& marked : nics) {
    if (marked.role != PortRole::nvswitch || marked.pci.empty()) continue;
    for (Nic& nic : nics) {
      if (nic.pci.starts_with(marked.pci.substr(0, marked.pci.find('.')))) nic.role = PortRole::nvswitch;
    }
  }
}

/// Without those of another network namespace, which sysfs shows if it was mounted there.
std::vector<std::string> own_interfaces(const std::filesystem::path& root) {
  std::vector<std::string> names = names_in(root / "sys/class/net");
  const std::string table = read_text(root / "proc/self/net/dev");
  std::erase_if(names, [&](const std::string& name) {
    const auto listed_after = [&](char before) { return table.find(before + name + ':') != std::string::npos; };
    return name == "lo" || !(table.empty() || listed_after(' ') || listed_after('\n'));
  });
  return names;
}

}  // namespace

std::vector<Nic> probe_nics(const std::filesystem::path& root) {
  std::vector<Nic> nics;
  std::set<std::filesystem::path> rdma_hardware;
  for (const std::string& name : names_in(root / "sys/class/infiniband")) {
    const std::filesystem::path entry = root / "sys/class/infiniband" / name;
    const std::filesystem::path hardware = hardware_of(entry);
    rdma_hardware.insert(hardware);
    add_verbs_ports(entry, nic_on(hardware, root), nics);
  }
  spread_nvswitch_role(nics);
  for (const std::string& name : names_in(root / "sys/class/cxi")) {
    const std::filesystem::path entry = root / "sys/class/cxi" / name;
    rdma_hardware.insert(hardware_of(entry));
    nics.push_back(read_slingshot_port(entry, nic_on(hardware_of(entry), root)));
  }
  std::vector<std::filesystem::path> virtual_entries;
  for (const std::string& name : own_interfaces(root)) {
    const std::filesystem::path entry = root / "sys/class/net" / name;
    const std::filesystem::path hardware = hardware_of(entry);
    if (hardware.empty()) {
      virtual_entries.push_back(entry);
    } else if (!rdma_hardware.contains(hardware)) {
      nics.push_back(read_interface(entry, nic_on(hardware, root), true));
    }
  }
  if (nics.empty()) {
    for (const std::filesystem::path& entry : virtual_entries) {
      if (interface_state(entry) == "up") nics.push_back(read_interface(entry, {}, false));
    }
  }
  std::sort(nics.begin(), nics.end(),
            [](const Nic& a, const Nic& b) { return a.pci == b.pci ? a.name < b.name : pci_less(a.pci, b.pci); });
  return nics;
}

}  // namespace fabricvet::probe
