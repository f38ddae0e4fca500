#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "import/common/hosts/node_names.hpp"
#include "import/common/hosts/pair_ends.hpp"
#include "import/import.hpp"
#include "import/measurements.hpp"
#include "model/error.hpp"
#include "model/hostlist.hpp"

namespace fabricvet::import {
namespace {

constexpr std::size_t kMostGpusOfMachine = 256;
constexpr std::size_t kMostMachinesOfName = 100;

using DevicesByHost = std::map<std::string, std::vector<Device*>>;

struct Machine {
  std::map<std::int32_t, Rank> gpus;
  std::int32_t node = 0;
  std::map<std::int32_t, std::int32_t> rank_of_gpu;
  std::map<std::string, std::int32_t> ports;  ///< By name, each with its index in Inventory::nics.
};

bool is_whole_address(std::string_view pci) { return std::count(pci.begin(), pci.end(), ':') == 2; }

void add_remark(Transcript& run, std::string text) {
  run.events.push_back({.line = run.line, .text = std::move(text)});
}

bool shares_gpu(const Transcript& run) {
  std::set<std::tuple<std::string_view, std::int32_t, std::string_view>> places;
  return std::any_of(run.devices.begin(), run.devices.end(), [&](const Device& device) {
    return is_whole_address(device.pci) && !places.emplace(device.host, device.number, device.pci).second;
  });
}

/// Whether ranks shared a GPU in every run that has figures, and in one at least.
bool all_share_gpus(const std::vector<LogFile>& files) {
  bool any = false;
  for (const LogFile& file : files) {
    for (const Transcript& run : file.runs) {
      if (run.figures.empty()) continue;
      if (!shares_gpu(run)) return false;
      any = true;
    }
  }
  return any;
}

/// Gives the ranks of a host numbers of their own where the log does not. Returns whether any needed one.
bool number_apart(const DevicesByHost& hosts) {
  bool renumbered = false;
  for (const auto& [host, devices] : hosts) {
    std::set<std::int32_t> numbers;
    for (const Device* device : devices) numbers.insert(device->number);
    if (numbers.size() == devices.size()) continue;
    renumbered = true;
    std::int32_t next = 0;
    for (Device* device : devices) device->number = next++;
  }
  return renumbered;
}

bool models_agree(const Machine& machine, const std::vector<Device*>& devices) {
  return std::all_of(devices.begin(), devices.end(), [&](const Device* device) {
    const auto known = machine.gpus.find(device->number);
    if (known == machine.gpus.end()) return true;
    // A model may be missing, or cut short.
    const std::string ours = model_key(known->second.model);
    const std::string theirs = model_key(device->model);
    return ours.starts_with(theirs) || theirs.starts_with(ours);
  });
}

class Assembly {
 public:
  explicit Assembly(bool share_gpu) { run_.share_gpu = share_gpu; }

  /// Enters the run's GPUs. Its hosts then name entries of machines_.
  void place(Transcript& run, const std::string& file) {
    DevicesByHost hosts;
    for (Device& device : run.devices) hosts[device.host].push_back(&device);
    if (!shares_gpu(run)) {
      if (!streams_messages(run.tool) && number_apart(hosts))
        add_remark(run, "Several ranks of a host show one device number, so its GPUs are numbered in rank order.");
    } else if (run_.share_gpu) {
      number_apart(hosts);
      add_remark(run, "Several ranks ran on one GPU, so these speeds do not reflect any link.");
    } else {
      // The numbers stay, or the node would gain GPUs that its other logs do not have.
      for (Figure& figure : run.figures) figure.gbps = figure.busbw_gbps = kUnknown;
      add_remark(run,
                 "Several ranks ran on one GPU, so its speeds do not reflect any link, and only its times are kept.");
    }
    if (hosts.empty()) machines_[run.host];
    for (const auto& [host, devices] : hosts) {
      const std::string name = machine_for(host, devices);
      if (name != host)
        add_remark(run,
                   fmt::format("An earlier run on {} had other GPU models, so this machine is called {}.", host, name));
      Machine& machine = machines_[name];
      for (Device* device : devices) {
        device->host = name;
        if (!device->port.empty()) machine.ports.try_emplace(device->port);
        Rank& rank = machine.gpus[device->number];
        if (rank.model.empty()) rank.model = device->model;
        if (rank.pci.empty() && is_whole_address(device->pci)) rank.pci = device->pci;
      }
      if (machine.gpus.size() > kMostGpusOfMachine) {
        throw UsageError(
            fmt::format("cannot import '{}': {} has more than the limit of {} GPUs.", file, name, kMostGpusOfMachine));
      }
    }
  }

  void make_inventory() {
    Inventory& inventory = run_.inventory;
    for (const auto& [name, machine] : machines_) inventory.nodes.push_back({.name = name});
    std::stable_sort(inventory.nodes.begin(), inventory.nodes.end(),
                     [](const Node& a, const Node& b) { return natural_less(a.name, b.name); });
    for (std::int32_t node = 0; node < std::ssize(inventory.nodes); ++node) {
      Machine& machine = machines_.at(inventory.nodes[node].name);
      machine.node = node;
      if (machine.gpus.empty()) machine.gpus[0] = {};
      for (auto& [gpu, rank] : machine.gpus) {
        rank.node = node;
        rank.gpu = gpu;
        machine.rank_of_gpu[gpu] = static_cast<std::int32_t>(inventory.ranks.size());
        inventory.ranks.push_back(std::move(rank));
      }
      machine.gpus.clear();
      for (auto& [name, index] : machine.ports) {
        index = static_cast<std::int32_t>(inventory.nics.size());
        inventory.nics.push_back({.node = node, .name = name, .state = "up", .rdma = true, .role = PortRole::fabric});
      }
    }
  }

  /// Takes the run's figures.
  void add(Transcript& run, const std::string& file) {
    PlacedFigures& placed = placed_->emplace_back(PlacedFigures{.figures = std::move(run.figures)});
    std::map<std::int32_t, std::string> nodes;  // With Member::pci.
    for (const Device& device : run.devices) {
      const Machine& machine = machines_.at(device.host);
      placed.ends.push_back(
          {machine.rank_of_gpu.at(device.number), device.port.empty() ? -1 : machine.ports.at(device.port)});
      placed.ports.push_back(device.port);
      const auto [member, is_first] = nodes.try_emplace(machine.node, device.pci);
      if (!is_first || run.unplaced > 0) member->second.clear();
    }
    if (nodes.empty()) nodes[machines_.at(run.host).node];
    Log log{
        .file = file, .line = run.line, .tool = run.tool, .version = run.version, .settings = std::move(run.settings)};
    // Without a list of devices, nothing says that a collective stayed on one node.
    if (nodes.size() > 1 || (run.devices.empty() && run.tool == Tool::nccl_tests)) {
      log.group = world_of(nodes, run.unplaced);
    } else {
      log.node = nodes.begin()->first;
    }
    if (std::ranges::any_of(placed.figures, [](const Figure& figure) { return figure.what.test == Test::rack; }))
      join_in_rack(nodes);
    placed.node = log.node;
    placed.group = log.group;
    for (const auto& [pair, access] : run.peer_access) {
      const std::pair ends(placed.ends.at(pair.first).rank, placed.ends.at(pair.second).rank);
      const auto& all = run_.inventory.ranks;
      if (ends.first != ends.second && all[ends.first].node == all[ends.second].node) peer_access_[ends] = access;
    }
    std::stable_sort(run.events.begin(), run.events.end(),
                     [](const LogEvent& a, const LogEvent& b) { return a.line < b.line; });
    for (LogEvent& event : run.events) {
      event.log = static_cast<std::int32_t>(run_.logs.size());
      run_.log_events.push_back(std::move(event));
    }
    run_.logs.push_back(std::move(log));
  }

  Results finish() && {
    for (const auto& [ends, access] : peer_access_) run_.inventory.links.push_back({ends.first, ends.second, access});
    for (Rank& rank : run_.inventory.ranks) {
      if (const auto rack = racks_.find(rank.node); rack != racks_.end())
        rank.domain.uuid = "of " + run_.inventory.nodes[rack->second].name;
    }
    std::vector<std::int64_t> figures;
    for (const PlacedFigures& each : *placed_) figures.push_back(std::ssize(each.figures));
    return {std::move(run_), batches_of(std::move(placed_)), std::move(figures)};
  }

 private:
  [[nodiscard]] std::string machine_for(const std::string& host, const std::vector<Device*>& devices) const {
    for (std::size_t nth = 1; nth <= kMostMachinesOfName; ++nth) {
      std::string name = nth == 1 ? host : fmt::format("{}~{}", host, nth);
      const auto found = machines_.find(name);
      if (found == machines_.end() || models_agree(found->second, devices)) return name;
    }
    throw UsageError(fmt::format("more than {} different machines are called {}. Give each a log of its own.",
                                 kMostMachinesOfName, host));
  }

  /// Nodes that have copied to each other by NVLink are of one rack, as are those that any of them did so with.
  void join_in_rack(const std::map<std::int32_t, std::string>& nodes) {
    std::set<std::int32_t> firsts;
    for (const auto& [node, pci] : nodes) firsts.insert(racks_.try_emplace(node, node).first->second);
    for (auto& [node, first] : racks_) first = firsts.contains(first) ? *firsts.begin() : first;
  }

  std::int32_t world_of(const std::map<std::int32_t, std::string>& nodes, std::int32_t unplaced) {
    const auto [world, is_new] = worlds_.emplace(std::pair(nodes, unplaced), static_cast<std::int32_t>(worlds_.size()));
    if (is_new) {
      for (const auto& [node, pci] : nodes) run_.inventory.members.push_back({world->second, node, pci});
    }
    return world->second;
  }

  Run run_{.source = Source::imported, .complete = true, .narrowed = true};
  std::map<std::string, Machine> machines_;
  std::map<std::int32_t, std::int32_t> racks_;  ///< By node: the first of its rack.
  std::map<std::pair<std::map<std::int32_t, std::string>, std::int32_t>, std::int32_t> worlds_;
  std::map<std::pair<std::int32_t, std::int32_t>, bool> peer_access_;
  std::shared_ptr<std::deque<PlacedFigures>> placed_ = std::make_shared<std::deque<PlacedFigures>>();
};

}  // namespace

Results results_of(std::vector<LogFile> files, const std::string& node) {
  name_pair_ends(files, node);
  name_hosts(files, node);
  Assembly assembly(all_share_gpus(files));
  for (LogFile& file : files) {
    for (Transcript& run : file.runs) assembly.place(run, file.name);
  }
  assembly.make_inventory();
  for (LogFile& file : files) {
    for (Transcript& run : file.runs) assembly.add(run, file.name);
    file.runs.clear();
  }
  return std::move(assembly).finish();
}

Run assemble(std::vector<LogFile> files, const std::string& node) {
  Results results = results_of(std::move(files), node);
  std::vector<Measurement>& all = results.run.measurements;
  results.measurements([&](std::span<const Measurement> rows) { all.insert(all.end(), rows.begin(), rows.end()); });
  return std::move(results.run);
}

}  // namespace fabricvet::import
