#include "probe/nics.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>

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
  nic.numa = int_of(read_text(pci_folder(nic.pci, root) / "numa_node"));
  nic.pcie = read_pcie_link(nic.pci, root);
  return nic;
}

/// Unknown if a counter that exists cannot be read: a sum without it would seem to rise later.
std::int64_t sum_of_counters(const std::filesystem::path& folder, std::initializer_list<const char*> names) {
  std::int64_t sum = -1;
  for (const char* name : names) {
    const std::string text = read_text(folder / name);
    const std::int64_t count = number_of(text);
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

void add_rdma_ports(const std::filesystem::path& entry, Nic nic, std::vector<Nic>& nics) {
  nic.rdma = true;
  nic.firmware = read_text(entry / "fw_ver");
  for (const std::string& number : names_in(entry / "ports")) {
    const std::filesystem::path port = entry / "ports" / number;
    nic.name = entry.filename().string() + (number == "1" ? "" : ":" + number);
    nic.state = rdma_state(read_text(port / "state"));
    const std::string rate = read_text(port / "rate");  // "400 Gb/sec (4X NDR)". A port that is down shows a default.
    const int gbit = int_of(rate.substr(0, rate.find_first_of(". ")));
    nic.rate_gbit = nic.state != "down" && gbit > 0 ? gbit : -1;
    nic.errors.after =
        sum_of_counters(port / "counters", {"symbol_error", "port_rcv_errors", "local_link_integrity_errors"});
    nic.link_downs.after = sum_of_counters(port / "counters", {"link_downed"});
    nics.push_back(nic);
  }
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
  // A virtual interface makes its speed up.
  const int mbit = physical && nic.state == "up" ? int_of(read_text(entry / "speed")) : -1;
  nic.rate_gbit = mbit >= 1000 ? mbit / 1000 : -1;
  // Not rx_errors, in which some drivers count the overruns of a healthy link under load.
  nic.errors.after = sum_of_counters(entry / "statistics", {"rx_crc_errors", "rx_frame_errors"});
  nic.link_downs.after = sum_of_counters(entry, {"carrier_down_count"});
  return nic;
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
    add_rdma_ports(entry, nic_on(hardware, root), nics);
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
