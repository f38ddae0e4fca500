#pragma once

// The verbs engine, which is the same for every backend.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/hardware.hpp"
#include "ports/backend.hpp"
#include "verbs/settings.hpp"

namespace fabricvet::verbs {

/// Gives each of this node's RDMA ports that is up and not excluded its Nic::mtu, or else its Nic::no_verbs.
void examine_ports(const Settings& settings, std::span<Nic> nics);

/// For Rank::no_gpudirect: tries to register a little of the backend's GPU memory with one of this node's ports.
std::string try_gpudirect(const Settings& settings, const std::string& port, Backend& backend);

/// What a rank needs to know of an entry of Inventory::nics.
struct PortName {
  std::string name;
  bool software = false;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name, "");
    visit("software", self.software, "");
  }
};

/// It loads libibverbs and opens ports as transfers need them. The backend owns the GPU memory.
std::unique_ptr<TransferFactory> make_engine(const Settings& settings, std::vector<PortName> ports, Comm& comm,
                                             Backend& backend);

/// Whether `examine_ports` is to look at it.
inline bool is_candidate(const Nic& nic) { return nic.rdma && nic.state == "up" && nic.choice != PortChoice::excluded; }

}  // namespace fabricvet::verbs
