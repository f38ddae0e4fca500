#include "judge/narrowing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/recorded_options.hpp"
#include "model/units.hpp"

namespace fabricvet::judge {
namespace {

std::string picked_by_options(const Run& run) {
  if (run.narrowed && !run.narrowing.empty()) return run.narrowing;
  // An older file has only its command, and was not marked for sizes, GPUs or pairs.
  if (run.narrowing.empty() && run.source != Source::imported) {
    if (std::string options = narrowing_options(recorded_words(run)); !options.empty()) return options;
  }
  if (!run.narrowed) return "";
  std::set<Test> tests;
  for (const Measurement& row : run.measurements) tests.insert(row.task.what.test);
  std::vector<std::string_view> names;
  names.reserve(tests.size());
  for (const Test test : tests) names.push_back(name_of(test));
  const char* source = run.source == Source::imported ? "what the logs hold" : "some cases";
  return names.empty() ? source : fmt::format("{} of {}", source, fmt::join(names, ", "));
}

/// Whether --nics or NCCL_IB_HCA took a GPU's port away, though it is up and of the kind that other GPUs use.
bool lacks_chosen_ports(const RunIndex& index) {
  const topology::Machine& machine = index.machine();
  const std::vector<Nic>& nics = index.inventory().nics;
  std::set<std::tuple<int, std::string_view, std::string_view, int>> kinds;
  const auto kind_of = [](const Nic& nic) {
    return decltype(kinds)::key_type(nic.node, nic.card, nic.link_layer, nic.rate_gbit);
  };
  std::set<std::pair<int, int>> served;
  for (const Nic& nic : nics) {
    if (machine.role_of(nic) != PortRole::fabric) continue;
    kinds.insert(kind_of(nic));
    served.emplace(nic.node, machine.gpu_of(nic));
  }
  return std::ranges::any_of(nics, [&](const Nic& nic) {
    return nic.rdma && nic.choice == PortChoice::excluded && nic.state == "up" && kinds.contains(kind_of(nic)) &&
           machine.role_of(nic) == PortRole::other && !served.contains({nic.node, machine.gpu_of(nic)});
  });
}

}  // namespace

std::vector<std::string> narrowing_of(const RunIndex& index) {
  const Run& run = index.run();
  std::vector<std::string> phrases;
  if (std::string options = picked_by_options(run); !options.empty()) phrases.push_back(std::move(options));
  if (run.source == Source::cuda && !run.share_gpu) {
    std::int64_t present = 0;
    for (int node = 0; node < index.layout().nodes(); ++node)
      present += std::max<std::int64_t>(run.inventory.nodes[node].pci_gpus, std::ssize(index.layout().on_node(node)));
    if (present > index.layout().ranks())
      phrases.push_back(fmt::format("{} of {}", index.layout().ranks(), counted(present, "GPU")));
  }
  if (lacks_chosen_ports(index)) phrases.emplace_back("the ports that --nics or NCCL_IB_HCA lists");
  return phrases;
}

}  // namespace fabricvet::judge
