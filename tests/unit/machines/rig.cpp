#include "unit/machines/rig.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "campaign/campaign.hpp"
#include "model/collective.hpp"
#include "model/specs.hpp"
#include "probe/gpu_choice.hpp"
#include "probe/nic_list.hpp"
#include "probe/nics.hpp"
#include "probe/pci.hpp"
#include "probe/pcie_link.hpp"
#include "probe/text.hpp"
#include "sim/sharing.hpp"
#include "topology/ports.hpp"

namespace fabricvet::machines {
namespace {

std::string switch_above(const std::string& path) {
  const std::vector<std::string> bridges = probe::split(path, '/');
  return bridges.size() < 4 ? "" : bridges[1];
}

std::string device_of(const Nic& nic) { return nic.pci.substr(0, nic.pci.find('.')); }

class Links : public Executor {
 public:
  Links(const Job& job, const Inventory& inventory) : job_(&job), inventory_(inventory), layout_(inventory) {}

  std::vector<Measurement> execute(const Round& round) override {
    std::vector<Measurement> rows;
    std::vector<Needs> needs;
    for (const Task& task : round.tasks)
      needs.push_back(needs_of(rows.emplace_back(Measurement{.task = task, .wrong_bytes = 0})));
    const std::vector<double> rates = rates_of(needs);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Case& what = rows[i].task.what;
      const double factor = what.test == Test::collective ? busbw_factor(what.op, rows[i].ranks) : 1;
      const double time_us = 8 + static_cast<double>(what.bytes) * factor / rates[i] / 1e3;
      rows[i].samples_us.assign(5, static_cast<float>(time_us * std::normal_distribution(1.0, 0.003)(random_)));
      derive_figures(rows[i]);
    }
    return rows;
  }

  void inspect(Inventory& /*inventory*/) override {}

 private:
  struct Need {
    std::string link;
    double gbps;
    double share = 1;  ///< Of the transfer's bytes.
  };
  using Needs = std::vector<Need>;
  using Device = std::vector<const Nic*>;

  static std::vector<double> rates_of(const std::vector<Needs>& all) {
    std::map<std::string, int> links;
    std::vector<double> capacities;
    std::vector<sim::Flow> flows;
    for (const Needs& needs : all) {
      sim::Flow& flow = flows.emplace_back();
      for (const Need& need : needs) {
        const auto [link, is_new] = links.try_emplace(need.link, std::ssize(links));
        if (is_new) capacities.push_back(need.gbps);
        flow.uses.push_back({link->second, need.share});
      }
    }
    return sim::fair_rates(flows, capacities);
  }

  [[nodiscard]] const Rank& gpu(int rank) const { return inventory_.ranks[rank]; }
  [[nodiscard]] double host_gbps(int rank) const {
    return gpu(rank).c2c ? 0.8 * c2c_line_gbps(gpu(rank))
                         : 0.87 * pcie_line_gbps(gpu(rank).pcie.gen, gpu(rank).pcie.width);
  }
  [[nodiscard]] double nvlink_gbps() const {
    const GpuSpec* spec = spec_of(job_->gpu.model);
    return 0.85 * spec->nvlinks * spec->gbps_per_nvlink;
  }
  /// 2 inside a PCIe switch, 1 inside a socket.
  [[nodiscard]] int closeness(int rank, const Nic& nic) const {
    const std::string own = switch_above(gpu(rank).pci_path);
    return !own.empty() && own == switch_above(nic.pci_path) ? 2 : int{nic.numa == gpu(rank).numa};
  }

  /// The nearest and fastest of the devices that are up, with a card's ports merged.
  [[nodiscard]] std::vector<Device> nearest_devices(int rank) const {
    std::map<std::string, Device> cards;
    for (const Nic& nic : inventory_.nics) {
      const bool usable = nic.rdma && nic.state == "up" && nic.choice != PortChoice::excluded && nic.pcie.width > 4;
      if (nic.node == gpu(rank).node && usable) cards[device_of(nic)].push_back(&nic);
    }
    std::map<std::pair<int, int>, std::vector<Device>> by_merit;
    for (const auto& [address, ports] : cards)
      by_merit[{closeness(rank, *ports[0]), ports[0]->rate_gbit}].push_back(ports);
    return by_merit.rbegin()->second;
  }

  /// Its share of them among the communicator's GPUs. AWS's plugin shares them out among all of the node's.
  [[nodiscard]] Device ports_of(int rank, std::vector<int> members) const {
    const std::vector<Device> devices = nearest_devices(rank);
    if (devices[0][0]->link_layer == "EFA") members = layout_.on_node(gpu(rank).node);
    std::erase_if(members,
                  [&](int other) { return gpu(other).node != gpu(rank).node || nearest_devices(other) != devices; });
    const std::size_t each = (devices.size() + members.size() - 1) / members.size();
    const std::size_t first = (std::find(members.begin(), members.end(), rank) - members.begin()) * each;
    Device ports;
    for (std::size_t i = first; i < first + each; ++i)
      ports.insert(ports.end(), devices[i % devices.size()].begin(), devices[i % devices.size()].end());
    return ports;
  }

  /// Its cable, and then its card's PCIe link.
  void add_port(const Nic& nic, char way, double share, Needs& needs) const {
    const auto fault = job_->slow.find({nic.node, nic.name});
    needs.push_back({fmt::format("{} {} {}", nic.node, nic.name, way),
                     0.97 * nic.rate_gbit / 8 * (fault == job_->slow.end() ? 1 : fault->second), share});
    needs.push_back({fmt::format("{} {} {}", nic.node, device_of(nic), way),
                     0.88 * pcie_line_gbps(nic.pcie.gen, nic.pcie.width), share});
  }

  /// Returns the ports' names as NCCL logs them, and its transport.
  std::pair<std::string, std::string> add_end(int rank, const std::vector<int>& members, char way, Needs& needs) const {
    const Device ports = ports_of(rank, members);
    const int near = closeness(rank, *ports[0]);
    const bool direct = near == 2 || (near == 1 && (job_->gpudirect_anywhere || gpu(rank).c2c));
    const double share = 1 / static_cast<double>(ports.size());
    std::vector<std::string> names;
    for (const Nic* nic : ports) {
      const double gbps = 0.97 * nic->rate_gbit / 8;
      add_port(*nic, way, share, needs);
      if (!direct)
        needs.push_back({fmt::format("staging {} {}", rank, way), (near == 1 ? 0.75 : 0.45) * gbps / share, share});
      names.push_back(nic->name);
    }
    needs.push_back({fmt::format("host {} {}", rank, way), host_gbps(rank)});
    if (ports[0]->link_layer == "EFA") names = {names.back()};
    return {fmt::to_string(fmt::join(names, "+")), direct ? "NET/IB/GDRDMA" : "NET/IB"};
  }

  [[nodiscard]] double collective_gbps(Measurement& row) const {
    const std::vector<int> members = layout_.members(row.task);
    row.ranks = static_cast<int>(members.size());
    row.transport = "P2P/CUMEM";
    if (!layout_.crosses_nodes(row.task)) return 0.9 * nvlink_gbps();
    // All of a node's GPUs send at once, whether as one ring each or on a rail each.
    std::vector<Needs> all(layout_.ranks());
    for (int rank = 0; rank < layout_.ranks(); ++rank) add_end(rank, layout_.on_node(gpu(rank).node), '>', all[rank]);
    const std::vector<double> rates = rates_of(all);
    double slowest = HUGE_VAL;
    for (const int rank : members) slowest = std::min(slowest, rates[rank]);
    const double per_node = static_cast<double>(row.ranks) / layout_.nodes();
    const double ports = row.task.what.op == Op::alltoall ? (row.ranks - 1) / (row.ranks - per_node) : per_node;
    return 0.95 * std::min(nvlink_gbps(), ports * slowest);
  }

  Needs needs_of(Measurement& row) const {
    const Task& task = row.task;
    Needs needs;
    if (task.what.test == Test::collective) return {{fmt::format("group {}", task.group), collective_gbps(row)}};
    if (task.what.engine == Engine::verbs) {
      for (const bool source : {true, false}) {
        const Nic& nic = inventory_.nics[task.end(source).port];
        const char way = source ? '>' : '<';
        add_port(nic, way, 1, needs);
        if (task.what.route == Route::loopback) needs.erase(needs.end() - 2);
        if (task.what.memory == Memory::device)
          needs.push_back({fmt::format("host {} {}", task.end(source).rank, way), host_gbps(task.end(source).rank)});
      }
      return needs;
    }
    if (task.what.test == Test::net) {
      const std::vector<int> members = job_->lone_members ? layout_.members(task) : layout_.communicator_of(task);
      const auto from = add_end(task.src, members, '>', needs);
      const auto to = add_end(task.dst, members, '<', needs);
      if (task.what.engine != Engine::nccl) return needs;
      std::tie(row.src_nic, row.src_transport) = from;
      std::tie(row.dst_nic, row.dst_transport) = to;
      row.transport = from.second == to.second ? from.second : "NET/IB+NET/IB/GDRDMA";
      row.channels = 8;
      return needs;
    }
    if (task.what.engine == Engine::nccl) row.transport = "P2P/CUMEM";
    if (task.src != task.dst) return {{fmt::format("nvlink {}", task.src), nvlink_gbps()}};
    if (task.what.test != Test::host)
      return {{fmt::format("memory {}", task.src), 0.87 * local_copy_line_gbps(gpu(task.src))}};
    const std::string shared = switch_above(gpu(task.src).pci_path);
    return {{shared.empty() ? fmt::format("host {}", task.src) : fmt::format("{} {}", gpu(task.src).node, shared),
             host_gbps(task.src)}};
  }

  const Job* job_;
  Inventory inventory_;
  Layout layout_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same figures every time.
};

}  // namespace

Inventory probe_job(const Job& job) {
  Inventory inventory;
  for (const std::filesystem::path& root : job.roots) {
    const int node = static_cast<int>(inventory.nodes.size());
    const std::vector<std::string> on_bus = probe::pci_gpus(root);
    inventory.nodes.push_back(
        {.name = fmt::format("n{}", node + 1), .nccl = "2.28.3", .pci_gpus = static_cast<int>(on_bus.size())});
    const int first = static_cast<int>(inventory.ranks.size());
    for (int index = 0; index < std::ssize(on_bus); ++index) {
      if (!job.gpus.empty() && std::count(job.gpus.begin(), job.gpus.end(), index) == 0) continue;
      Rank& rank = inventory.ranks.emplace_back(job.gpu);
      rank.node = node;
      rank.gpu = index;
      rank.pci = on_bus[index];
      rank.pci_path = probe::pci_path(rank.pci, root);
      rank.numa = probe::int_of(probe::read_text(probe::pci_folder(rank.pci, root) / "numa_node"));
      rank.memory_numa = rank.numa;
      rank.pcie = probe::read_pcie_link(rank.pci, root);
    }
    for (int from = first; from < std::ssize(inventory.ranks); ++from) {
      for (int to = first; to < std::ssize(inventory.ranks); ++to) {
        if (from != to) inventory.links.push_back({from, to, true, job.gpu.nvlinks});
      }
    }
    std::vector<Nic> nics = probe::probe_nics(root);
    probe::choose_nics(std::array{job.nccl_ib_hca}, job.nics, nics);
    for (Nic& nic : nics) {
      const bool connects = nic.link_layer == "InfiniBand" || nic.link_layer == "Ethernet";
      if (job.verbs && nic.rdma && nic.state == "up" && connects) nic.mtu = 4096;
      if (job.verbs && !connects) nic.no_verbs = "no reliable connections";
      inventory.nics.emplace_back(nic).node = node;
    }
  }
  probe::require_listed_nics(job.nics, inventory.nics);
  probe::line_up_gpus(inventory);
  topology::record_port_ties(inventory);
  return inventory;
}

std::vector<std::string> Accepted::told() const {
  std::vector<std::string> lines;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::info) continue;
    std::string& line = lines.emplace_back(fmt::format("{} {}", name_of(finding.severity), finding.code));
    for (const std::vector<std::string>* names : {&finding.nodes, &finding.nics}) {
      for (const std::string& name : *names) line += " " + name;
    }
  }
  return lines;
}

Accepted accept(const Job& job) {
  Accepted accepted{.run = {.source = Source::simulated, .inventory = probe_job(job)}};
  Links links(job, accepted.run.inventory);
  accepted.verdict = campaign::conduct(accepted.run, {}, judge::parse_criteria(job.criteria, "criteria"), links,
                                       [](const campaign::Progress&) {});
  return accepted;
}

}  // namespace fabricvet::machines
