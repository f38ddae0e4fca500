// The rest of the node: its NVML and its PCI bus. C++ functions are wrapped under their mangled names, so one whose
// signature changes has to be renamed here, and the link fails until it is.

#include <dlfcn.h>

#include <string_view>

#include "gpu/stand_in/driver.hpp"
#include "measure/runner.hpp"
#include "probe/nics.hpp"
#include "probe/node.hpp"
#include "probe/pci.hpp"

using fabricvet::measure::run_order;
using fabricvet::probe::pci_gpus;
using fabricvet::probe::probe_nics;
using fabricvet::probe::probe_node;

namespace fabricvet::stand_in {

// clang-format off
STAND_IN_DECLARE(dlopen, "dlopen")
STAND_IN_DECLARE(pci_gpus, "_ZN9fabricvet5probe8pci_gpusERKNSt10filesystem7__cxx114pathE")
STAND_IN_DECLARE(probe_node, "_ZN9fabricvet5probe10probe_nodeERKSt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEES7_St4lessIS7_ESaISt4pairIKS7_S7_EEERKNSt10filesystem7__cxx114pathE")
STAND_IN_DECLARE(probe_nics, "_ZN9fabricvet5probe10probe_nicsERKNSt10filesystem7__cxx114pathE")
STAND_IN_DECLARE(run_order, "_ZN9fabricvet7measure9run_orderERKNS_5OrderERKNS0_5BenchE")
// clang-format on

/// Only this program's own calls come here, so NCCL gets the real NVML. With STAND_IN_NO_NVML the program gets none.
void* wrap::dlopen(const char* file, int flags) noexcept {
  if (file == nullptr || !std::string_view(file).starts_with("libnvidia-ml.")) return real::dlopen(file, flags);
  return process_settings().contains("NO_NVML") ? nullptr : real::dlopen(STAND_IN_NVML_FILE, flags);
}

std::vector<std::string> wrap::pci_gpus(const std::filesystem::path& root) {
  if (root != "/") return real::pci_gpus(root);
  std::vector<std::string> addresses;
  for (const int slot : Driver::get().machine().on_bus()) addresses.push_back(Machine::pci(slot));
  return addresses;
}

Node wrap::probe_node(const probe::Environment& environment, const std::filesystem::path& root) {
  Node node = real::probe_node(environment, root);
  node.pci_gpus = static_cast<std::int32_t>(Driver::get().machine().on_bus().size());
  return node;
}

/// With STAND_IN_NICS the node shows that many RDMA ports, all equally near every GPU. NCCL sees none of them.
std::vector<Nic> wrap::probe_nics(const std::filesystem::path& root) {
  const Settings settings = process_settings();
  if (!settings.contains("NICS")) return real::probe_nics(root);
  std::vector<Nic> nics;
  for (int nic = 0; nic < std::stoi(settings.at("NICS")); ++nic)
    nics.push_back({.name = "port" + std::to_string(nic), .state = "up", .rdma = true});
  return nics;
}

/// Ranks that take turns on one GPU never give a steady figure, so every round would use up its time for sampling.
/// With STAND_IN_FULL_EFFORT they do.
std::vector<measure::Outcome> wrap::run_order(const Order& order, const measure::Bench& bench) {
  measure::Bench brief = bench;
  if (!process_settings().contains("FULL_EFFORT")) brief.effort = measure::kFunctionalEffort;
  return real::run_order(order, brief);
}

}  // namespace fabricvet::stand_in
